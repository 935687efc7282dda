"""CAIDA's AS relationships: serial-1 and serial-2 (`A|B|-1`), and SNAP's layout (`A B -1`).

The two disagree: -1 means that A is the provider in CAIDA's layout, and the customer in SNAP's.
A file has half a million lines, so none becomes a Python object: a pattern checks them all, and
NumPy does the rest.
"""

import io
import itertools
import re
from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from ..document import MAX_AS
from ..errors import LabError
from .files import read_text
from .model import CUSTOMER, PEER, SIBLING, Links, Topology

Array = Any  # NumPy is slow to load, so only the functions that use it import it
_BLANK = r"[^\S\n]"
_AS = r"[0-9]{1,10}"
_HEADER_BYTES = 4096


@dataclass(frozen=True)
class _Layout:
    separator: str | None
    row: str
    expected: str
    customer_first: int | None  # the code of a line that names the customer before its provider


_SERIAL = _Layout(
    "|",
    rf"{_AS}{_BLANK}*\|{_BLANK}*{_AS}{_BLANK}*\|{_BLANK}*(?:-1|0){_BLANK}*(?:\|[^|\n]*)?",
    "AS|AS|-1 or AS|AS|0",
    None,
)
_SNAP = _Layout(
    None,
    rf"{_AS}{_BLANK}+{_AS}{_BLANK}+(?:-1|0|1|2){_BLANK}*",
    "AS|AS|-1 or AS|AS|0, or SNAP's AS AS -1, 0, 1 or 2",
    -1,
)
_RELATIONS = (CUSTOMER + PEER + CUSTOMER + SIBLING).encode()  # by code, from -1


def _load(path: Path) -> tuple[str, str]:
    """The start of the file; and its lines, each after a newline, with all but the rows emptied."""
    text = "\n" + read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    header = text[:_HEADER_BYTES]
    if "<FromNodeId>" in text:  # one of SNAP's comments lacks its "#"
        text = re.sub(r"\n.*<FromNodeId>.*", "\n", text)
    return header, re.sub(rf"\n(?=[#\s]){_BLANK}*(?:#.*)?", "\n", text)


def _refuse_row(path: Path, faulty: Array, reason: str, ends: Array) -> None:
    """Fails at the first faulty row, if there is one. `reason` may name its ASes as {0} and {1}."""
    if faulty.any():
        row, (_, text) = int(faulty.argmax()), _load(path)
        start = next(itertools.islice(re.finditer(r"\n.", text), row, None)).end()
        _fail(path, text, start, reason.format(*ends[row]))


def _fail(path: Path, text: str, offset: int, reason: str) -> NoReturn:
    line = text.count("\n", 0, offset)
    raise LabError(f"{path}:{line}: {reason}")


def _check_lines(path: Path, text: str, layout: _Layout) -> None:
    # A download can stop where the rest of a serial-2 line still parses.
    *_, before, last = ["", *text[-200:].split("\n")]
    sources = ("bgp", "mlp")
    if last and before.rstrip().endswith(sources) and not last.rstrip().endswith(sources):
        _fail(path, text, len(text), "the file is cut off in the middle of a line")
    if bad := re.search(rf"\n(?!{layout.row}$)(.+)", text, re.MULTILINE):
        cut = "; the file may be cut off" if bad.end() == len(text) else ""
        _fail(path, text, bad.end(), f"expected {layout.expected}, not '{bad[1][:60]}'{cut}")


def _rows(path: Path) -> tuple[str, _Layout, Array]:
    """The start of the file, its layout, and two ASes and a code for each row."""
    import numpy

    header, text = _load(path)
    if not (first := re.search(".+", text)):
        raise LabError(f"{path}: the file has no links")
    layout = _SERIAL if "|" in first[0] else _SNAP
    _check_lines(path, text, layout)
    data, text = io.BytesIO(text.encode()), ""
    options: dict[str, Any] = {"delimiter": layout.separator, "comments": None, "encoding": "utf-8"}
    return header, layout, numpy.loadtxt(data, numpy.int64, usecols=(0, 1, 2), ndmin=2, **options)


def _check_snap(path: Path, header: str, rows: int, links: int) -> None:
    promised = re.search(r"^#.*Edges:\s*(\d{1,12})", header, re.MULTILINE)
    if promised and int(promised[1]) != rows:
        fault = "is cut off" if rows < int(promised[1]) else "does not match its header"
        raise LabError(f"{path}: the file {fault}: {promised[1]} edges promised, {rows} found")
    if rows != 2 * links and "FromNodeId" not in header:
        raise LabError(
            f"{path}: cannot tell which way -1 points. Write PROVIDER|CUSTOMER|-1, as CAIDA does, "
            "or give each link in both directions, as SNAP does"
        )


def _links(path: Path) -> tuple[str, _Layout, Array, Array]:
    """As _rows(), but as two ASes (the provider first, or else the lower) and a relation."""
    import numpy

    header, layout, rows = _rows(path)
    ends, codes = rows[:, :2], rows[:, 2]
    outside = ((ends < 1) | (ends > MAX_AS)).any(axis=1)
    _refuse_row(path, outside, f"AS numbers go from 1 to {MAX_AS}, not {{0}} and {{1}}", ends)
    _refuse_row(path, ends[:, 0] == ends[:, 1], "AS {0} is linked to itself", ends)
    relations = numpy.frombuffer(_RELATIONS, numpy.uint8)[codes + 1]
    turned = (relations != ord(CUSTOMER)) & (ends[:, 0] > ends[:, 1])
    if layout.customer_first is not None:
        turned |= codes == layout.customer_first
    ends = ends.astype(numpy.uint32)
    ends[turned] = ends[turned, ::-1]
    return header, layout, ends, relations


def _first_mentions(path: Path, ends: Array, relations: Array) -> Array:
    """Which rows are the first for their pair of ASes. Any later one must say the same."""
    import numpy

    a, b = ends.T
    pairs = numpy.minimum(a, b).astype(numpy.uint64) << 32 | numpy.maximum(a, b)
    order = pairs.argsort(kind="stable")
    repeats = (numpy.diff(pairs[order]) == 0).nonzero()[0]
    earlier, later = order[repeats], order[repeats + 1]
    marked = numpy.zeros(len(ends), bool)
    marked[later] = (a[earlier] != a[later]) | (relations[earlier] != relations[later])
    _refuse_row(path, marked, "an earlier line relates AS {0} and AS {1} otherwise", ends)
    marked[later] = True
    return ~marked


def read(path: Path) -> Topology:
    import numpy

    header, layout, ends, relations = _links(path)
    kept = _first_mentions(path, ends, relations)
    if layout is _SNAP:
        _check_snap(path, header, len(kept), int(kept.sum()))
    ases = numpy.unique(ends)
    first, second = (
        array("I", ases.searchsorted(column[kept]).astype(numpy.uintc).tobytes())
        for column in ends.T
    )
    links = Links(first, second, relations[kept].tobytes().decode())
    return Topology.numbered(ases.tolist(), links)
