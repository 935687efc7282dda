"""The folder that a command leaves its results in."""

import contextlib
import csv
import itertools
import json
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from . import host
from .errors import LabError


def _claim_new_folder(name: str) -> Path:
    """Runs that start in the same second get a folder each."""
    stem = f"rondo-results/{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    Path(stem).parent.mkdir(exist_ok=True)
    for attempt in itertools.count(1):
        folder = Path(stem if attempt == 1 else f"{stem}-{attempt}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def make_folder(chosen: Path | None, name: str) -> Path:
    """Fails now, not after the run, if the folder cannot be written."""
    try:
        folder = chosen or _claim_new_folder(name)
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        place = chosen or Path("rondo-results").absolute()
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise LabError(f"cannot write results to {place}: {cause}; choose another --out") from None
    return folder.absolute()


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    """Replaces the file in one step, so that an interruption leaves the old one."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", newline="", encoding="utf-8", errors="replace") as file:
        yield file
    partial.replace(path)


def write_text(path: Path, text: str) -> None:
    with _replacing(path) as file:
        file.write(text)


def write_results(folder: Path, body: Mapping[str, object]) -> None:
    results = {"schema": 1, "host": host.describe(), **body}
    write_text(folder / "results.json", json.dumps(results, indent=1) + "\n")


def csv_cell(value: object) -> object:
    """Spreadsheets run text that starts like a formula, unless it is quoted."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value


def write_cells(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """As write_csv(), for many rows whose text has been through csv_cell() already."""
    with _replacing(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(rows)


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    write_cells(path, columns, (map(csv_cell, row) for row in rows))


def figure(value: object, digits: int = 0) -> str:
    """A number for a table."""
    return f"{value:,.{digits}f}" if isinstance(value, int | float) else "-"
