"""A report: headed sections of tables, plots and text. All but the plots is escaped."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from .. import host, output


@dataclass
class _Section:
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    left: int = 1
    plots: list[str] = field(default_factory=list)
    wide: bool = False
    texts: list[str] = field(default_factory=list)


class Page:
    def __init__(self, title: str, summary: str, warnings: Sequence[str] = ()) -> None:
        self._head = {"title": title, "summary": summary, "warnings": warnings}
        self._sections = defaultdict[str, _Section](_Section)

    def add_table(
        self, section: str, headings: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1
    ) -> None:
        target = self._sections[section]
        target.headings, target.rows, target.left = headings, rows, left

    def add_plot(self, section: str, svg: str, wide: bool = False) -> None:
        self._sections[section].plots.append(svg)
        self._sections[section].wide = wide

    def add_text(self, section: str, text: str) -> None:
        self._sections[section].texts.append(text)

    def write(self, folder: Path) -> None:
        source = Path(__file__).with_name("page.html").read_text("utf-8")
        template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
        text = template.render(**self._head, host=host.describe(), sections=self._sections)
        output.write_text(folder / "report.html", text)
