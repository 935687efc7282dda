"""What a daemon holds: descriptors, pages and counted allocations."""

import contextlib
import os
from collections import Counter
from pathlib import Path

from ..daemons import Daemon, VtyDaemon

CLEAN_EXIT = "stopped; 0 counted allocations remain"


def descriptors(daemon: Daemon) -> int:
    """Leaves out its one io_uring, which it opens whenever four keepalives first fall due."""
    opened = []
    for link in list(Path(f"/proc/{daemon.process.pid}/fd").iterdir()):
        with contextlib.suppress(FileNotFoundError):  # closed since the listing
            opened.append(os.readlink(link))
    return len(opened) - ("anon_inode:[io_uring]" in opened)


def status_bytes(daemon: Daemon, field: str) -> int:
    """A size in /proc/PID/status, such as VmRSS."""
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.partition(f"\n{field}:")[2].split(maxsplit=1)[0]) * 1024


def is_sanitized(daemon: Daemon) -> bool:
    """ASan holds freed memory back, so the size of the process then says little."""
    return "libasan" in Path(f"/proc/{daemon.process.pid}/maps").read_text()


def allocations(daemon: VtyDaemon, key: str = "currentAllocations") -> Counter[str]:
    """One figure of `show memory json` for each type."""
    totals = Counter[str]()
    for types in daemon.json("show memory").values():
        for entry in types:
            totals[entry["name"]] += entry[key]
    return totals
