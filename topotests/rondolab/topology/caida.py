"""CAIDA's AS relationships: serial-1 and serial-2 (`A|B|-1`), and SNAP's layout (`A B -1`).

The two disagree: -1 means that A is the provider in CAIDA's layout, and the customer in SNAP's.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from ..document import AS_TRANS, MAX_AS
from ..errors import LabError
from .files import read_text
from .model import CUSTOMER, PEER, SIBLING, Topology

# The relation, and whether the line names the two ASes the other way round.
_SERIAL_CODES = {"-1": (CUSTOMER, False), "0": (PEER, False)}
_SNAP_CODES = {
    "1": (CUSTOMER, False),
    "-1": (CUSTOMER, True),
    "0": (PEER, False),
    "2": (SIBLING, False),
}


def _rows(lines: list[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        line = line.strip()
        if line and line[0] != "#" and "<FromNodeId>" not in line:
            yield number, line


def _check_last_line(path: Path, lines: list[str]) -> None:
    """A download can stop where the rest of a serial-2 line still parses."""
    last = list(_rows(lines[-2:]))
    if (
        len(last) == 2
        and last[0][1].endswith(("bgp", "mlp"))
        and not last[1][1].endswith(("bgp", "mlp"))
    ):
        raise LabError(f"{path}:{len(lines)}: the file is cut off in the middle of a line")


def _check_snap(path: Path, text: str, rows: int, links: int) -> None:
    promised = re.search(r"^#.*Edges:\s*(\d{1,12})", text[:4096], re.MULTILINE)
    if promised and int(promised[1]) != rows:
        fault = "is cut off" if rows < int(promised[1]) else "does not match its header"
        raise LabError(f"{path}: the file {fault}: {promised[1]} edges promised, {rows} found")
    if rows != 2 * links and "FromNodeId" not in text[:4096]:
        raise LabError(
            f"{path}: cannot tell which way -1 points. Write PROVIDER|CUSTOMER|-1, as CAIDA does, "
            "or give each link in both directions, as SNAP does"
        )


def read(path: Path) -> Topology:
    text = read_text(path)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    _check_last_line(path, lines)
    serial = "|" in next((line for _, line in _rows(lines)), "")
    separator, codes = ("|", _SERIAL_CODES) if serial else (None, _SNAP_CODES)
    relations: dict[tuple[int, int], str] = {}
    rows = 0
    for number, line in _rows(lines):
        fields = line.split(separator)
        try:
            a, b, (relation, reverse) = int(fields[0]), int(fields[1]), codes[fields[2].strip()]
            if len(fields) > 3 + serial or not (0 < a <= MAX_AS and 0 < b <= MAX_AS):
                raise ValueError
        except (ValueError, LookupError):
            layout = "AS|AS|-1 or AS|AS|0" + ("" if serial else ", or SNAP's AS AS -1, 0, 1 or 2")
            cut = "; the file may be cut off" if number == len(lines) else ""
            raise LabError(f"{path}:{number}: expected {layout}, not '{line[:60]}'{cut}") from None
        if a == b:
            raise LabError(f"{path}:{number}: AS {a} is linked to itself")
        if reverse or (relation != CUSTOMER and a > b):
            a, b = b, a
        if (b, a) in relations or relations.setdefault((a, b), relation) != relation:
            raise LabError(f"{path}:{number}: an earlier line relates AS {a} and AS {b} otherwise")
        rows += 1
    if not relations:
        raise LabError(f"{path}: the file has no links")
    if not serial:
        _check_snap(path, text, rows, len(relations))
    placeholders = [pair for pair in relations if AS_TRANS in pair]
    for pair in placeholders:
        del relations[pair]
    topology = Topology.of_ases(
        relations, {asn for pair in placeholders for asn in pair} - {AS_TRANS}
    )
    if placeholders:
        topology.notes.append(f"{path}: AS {AS_TRANS} (AS_TRANS) is no real AS, and is left out")
    return topology
