"""Means and confidence intervals for each point of a sweep, as a table and a report."""

import math
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .plan import Sweep
from .trials import Row

# Each measure's title, and the unit and scale that it is shown in.
MEASURES = {
    "captured_share": ("Captured", "% of routers", 100),
    "attacker_share": ("Traffic to the attacker", "% of routers", 100),
    "victim_share": ("Traffic to the victim", "% of routers", 100),
    "convergence_s": ("Convergence time", "seconds", 1),
    "updates": ("UPDATEs sent", "messages", 1),
}


def half_width(values: Sequence[float]) -> float | None:
    """Of the 95% confidence interval of their mean."""
    from scipy.special import stdtrit  # scipy.stats takes several times as long to load

    if len(values) < 2:
        return None
    t = float(stdtrit(len(values) - 1, 0.975))
    return t * statistics.stdev(values) / math.sqrt(len(values))


def _value(row: Row, measure: str) -> Any:
    if measure in row:
        return row[measure]
    count = row[measure.removesuffix("_share")]
    return None if count is None else count / row["routers"]


def summarize(sweep: Sweep, rows: Sequence[Row]) -> list[Row]:
    by_point: dict[int, list[Row]] = {}
    for row in rows:
        by_point.setdefault(row["point"], []).append(row)
    points = []
    for point, trials in by_point.items():
        summary: Row = {**sweep.labels(point), "trials": len(trials)}
        summary["not_converged"] = sum(not row["converged"] for row in trials)
        for measure in MEASURES:
            values = [value for row in trials if (value := _value(row, measure)) is not None]
            summary[f"{measure}_mean"] = statistics.fmean(values) if values else None
            summary[f"{measure}_ci95"] = half_width(values)
        points.append(summary)
    return points


def _cell(point: Row, measure: str) -> str:
    mean, width, scale = point[f"{measure}_mean"], point[f"{measure}_ci95"], MEASURES[measure][2]
    digits = {"convergence_s": 3, "updates": 0}.get(measure, 1)
    if mean is None:
        return "-"
    return f"{mean * scale:,.{digits}f}" + (
        "" if width is None else f" ± {width * scale:,.{digits}f}"
    )


def table(sweep: Sweep, points: Sequence[Row]) -> tuple[list[str], list[list[str]]]:
    headings = [
        "captured\n(%)",
        "to attacker\n(%)",
        "to victim\n(%)",
        "converged\nin (s)",
        "\nupdates",
    ]
    names = [*sweep.parameters, "trials"]
    rows = [[*(str(p[name]) for name in names), *(_cell(p, m) for m in MEASURES)] for p in points]
    return [*(f"\n{name}" for name in names), *headings], rows


def _positions(labels: list[str]) -> Sequence[float | str]:
    """Numbers go on a scale, and anything else in the order given."""
    try:
        numbers = [float(text.rstrip("%")) / (100 if "%" in text else 1) for text in labels]
    except ValueError:
        return labels
    if all(map(math.isfinite, numbers)):
        return numbers
    return labels


def write_report(folder: Path, sweep: Sweep, points: Sequence[Row], warnings: list[str]) -> None:
    from ..report import Page, Series, line_plot  # matplotlib is slow to load

    summary = f"{sweep.trials} trials at each of {len(sweep.points)} points, with seed {sweep.seed}"
    page = Page(sweep.name, summary, warnings)
    across, *others = list(sweep.parameters) or [""]
    positions = _positions([point.get(across, "all trials") for point in points])
    placed = list(zip(positions, points, strict=True))
    if isinstance(positions[0], float):
        placed.sort(key=lambda pair: pair[0])
    for measure, (title, unit, scale) in MEASURES.items():
        lines: dict[str, Series] = {}
        for x, point in placed:
            name = ", ".join(f"{key.rpartition('.')[2]} {point[key]}" for key in others)
            if (mean := point[f"{measure}_mean"]) is not None:
                error = scale * (point[f"{measure}_ci95"] or 0)
                lines.setdefault(name, Series(name)).add(x, scale * mean, error)
        page.add_plot("The last event", line_plot(title, across, unit, lines.values()))
    page.add_text(
        "The last event", "Means over the trials, with 95% confidence intervals (Student's t)."
    )
    page.add_table("Points", *table(sweep, points), left=len(sweep.parameters))
    page.write(folder)
