"""Plots, as SVG to put inside a page."""

import io
import logging
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# Without this, a user who has no home folder gets a complaint about matplotlib's font cache.
logging.getLogger("matplotlib").setLevel(logging.ERROR)

import matplotlib  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402
from matplotlib.ticker import MaxNLocator  # noqa: E402

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#e69f00", "#555555", "#009e73", "#cc79a7", "#56b4e9")
_MARKERS = "osD^vP"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rondo",
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}


@dataclass
class Series:
    name: str
    x: list[float | str] = field(default_factory=list)
    y: list[float] = field(default_factory=list)
    below: list[float] = field(default_factory=list)
    above: list[float] = field(default_factory=list)
    hollow: list[bool] = field(default_factory=list)

    def add(
        self,
        x: float | str,
        y: float,
        interval: tuple[float, float] | None = None,
        hollow: bool = False,
    ) -> None:
        low, high = interval or (y, y)
        self.x.append(x)
        self.y.append(y)
        self.below.append(y - low)
        self.above.append(high - y)
        self.hollow.append(hollow)


def _axes(title: str, x_label: str, y_label: str, size: tuple[float, float]) -> Any:
    matplotlib.rcParams.update(_STYLE)
    axes = Figure(figsize=size, layout="constrained").subplots()
    axes.set(title=title, xlabel=x_label, ylabel=y_label, axisbelow=True)
    return axes


def _svg(axes: Any) -> str:
    text = io.StringIO()
    with warnings.catch_warnings(action="ignore"):  # the browser has the glyphs that we lack
        axes.figure.savefig(text, format="svg")
    svg = text.getvalue()
    return re.sub(r"<metadata>.*?</metadata>", "", svg[svg.index("<svg") :], flags=re.DOTALL)


def line_plot(
    title: str, x_label: str, y_label: str, series: Iterable[Series], steps: bool = False
) -> str:
    axes = _axes(title, x_label, y_label, (4.6, 3.3))
    axes.grid(color="#e6e9ed")
    drawn = [(number, one) for number, one in enumerate(series) if one.x]
    for number, one in drawn:
        colour, marker = _COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)]
        style = {"drawstyle": "steps-post"} if steps else {"marker": marker}
        axes.plot(one.x, one.y, color=colour, label=one.name, clip_on=False, **style)
        if any(one.below + one.above):
            axes.errorbar(one.x, one.y, (one.below, one.above), fmt="none", color=colour, capsize=3)
        for x, y, hollow in zip(one.x, one.y, one.hollow, strict=True):
            if hollow:
                axes.plot(x, y, marker=marker, color=colour, mfc="white", ms=8, clip_on=False)
    if not drawn:
        axes.set(xticks=[], yticks=[])
        axes.text(0.5, 0.5, "not measured", ha="center", color="#566070")
        return _svg(axes)
    if any(one.name for _, one in drawn):
        axes.legend(fontsize=8.5)
    if all(isinstance(x, int) for _, one in drawn for x in one.x):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    top = max(y + above for _, one in drawn for y, above in zip(one.y, one.above, strict=True))
    axes.set_ylim(0, top * 1.1 or 1)
    return _svg(axes)


def bar_plot(title: str, labels: Sequence[str], shares: Mapping[str, Sequence[float]]) -> str:
    """One bar for each label, split into percentages."""
    axes = _axes(title, "% of routers", "", (4.6, 3.3))
    starts = [0.0] * len(labels)
    for colour, (name, values) in zip(_COLOURS, shares.items(), strict=False):
        axes.barh(range(len(labels)), values, left=starts, color=colour, label=name, height=0.6)
        starts = [start + value for start, value in zip(starts, values, strict=True)]
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlim=(0, 100), ylim=(len(labels) - 0.5, -0.5))
    axes.figure.legend(ncol=len(shares), fontsize=8.5, loc="lower center", columnspacing=1)
    axes.figure.get_layout_engine().set(rect=(0, 0.08, 1, 0.92))
    return _svg(axes)
