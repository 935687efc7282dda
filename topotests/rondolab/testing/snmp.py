"""A trap receiver, and a check of GETNEXT against a sorted list."""

import bisect
import random

from ..snmp import Master
from ..wait import wait_until

_TRAP_OID = "1.3.6.1.6.3.1.1.4.1.0"
_ENTERPRISE = "1.3.6.1.6.3.1.1.4.3.0"  # snmpd adds it


class TrapSink:
    """snmptrapd, where the master sends its notifications."""

    def __init__(self, master: Master) -> None:
        flags = ["-f", "-C", "-Lo", "-n", "-Oqnt", "-F", "trap\t%v\n", "--disableAuthorization=yes"]
        self._daemon = master.lab.start(
            "snmptrapd",
            "snmptrapd",
            *flags,
            "-X",
            "udp:127.0.0.1:162",
            netns=master.netns,
            env=master.env,
        )
        wait_until(lambda: "NET-SNMP version" in self._daemon.log(), 20, "snmptrapd to start")

    def traps(self, kind: str) -> list[dict[str, str]]:
        """The objects of each notification of this kind so far."""
        found = []
        for line in self._daemon.log().splitlines():
            if line.startswith("trap\t"):
                parts = (part[1:].partition(" ") for part in line.split("\t")[2:])
                objects = {name: value for name, _, value in parts}
                objects.pop(_ENTERPRISE, None)
                if objects.pop(_TRAP_OID, None) == f".{kind}":
                    found.append(objects)
        return found


def _ids(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split("."))


def _near(row: tuple[int, ...], rng: random.Random) -> tuple[int, ...]:
    """The index cut short, made too long, or with one number changed."""
    at = rng.randrange(len(row))
    changed = rng.choice([0, max(row[at] - 1, 0), row[at] + 1, 255, 256, 2**32 - 1])
    return rng.choice(
        [row[:at], (*row, changed), (*row[:at], changed), (*row[:at], changed, *row[at + 1 :])]
    )


def assert_successors(master: Master, column: str) -> None:
    """From indexes near the column's own, GETNEXT gives the next row, and GET only exact ones."""
    rows = [_ids(index) for index in master.walk(column)]
    assert len(rows) > 1
    rng = random.Random(1)
    probes = rows + [_near(rng.choice(rows), rng) for _ in range(400)]
    for start in range(0, len(probes), 100):
        portion = probes[start : start + 100]
        names = [".".join([column, *map(str, probe)]) for probe in portion]
        following = master.run("snmpgetnext", *names).splitlines()
        exact = master.run("snmpget", *names).splitlines()
        for probe, next_line, line in zip(portion, following, exact, strict=True):
            name = next_line.split()[0]
            inside = name.startswith(f".{column}.") and "No more variables" not in next_line
            position = bisect.bisect_right(rows, probe)
            expected = rows[position] if position < len(rows) else None
            assert (_ids(name[len(column) + 2 :]) if inside else None) == expected, probe
            assert ("No Such" not in line) == (probe in rows), probe
