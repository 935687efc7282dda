"""Packed mode at the size of the Internet: a hijack, further trials, and how cost grows."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rondolab import programs

GRAPH = "caida/20250901.as-rel2.txt.bz2"
EVENTS = [
    {"announce": {"as": "victim", "prefix": "198.51.100.0/24"}},
    {"hijack": {"as": "attacker", "prefix": "198.51.100.0/24"}},
]
ROLES = {"victim": "stubs", "attacker": "stubs"}


def peak_mib(pid: int) -> dict[int, float]:
    """The peak resident memory of a process and of each of its descendants."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        children = "".join(
            path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")
        )
    except OSError:
        return {}
    found = re.search(r"VmHWM:\s*(\d+)", status)
    peaks = {pid: int(found[1]) / 1024} if found else {}
    for child in children.split():
        peaks |= peak_mib(int(child))
    return peaks


def lab(command: str, document: dict[str, object], *flags: str) -> tuple[float, float, float]:
    """Wall seconds, the largest process's peak MiB, and the sum of all processes' peaks."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.yaml")
        path.write_text(json.dumps(document))
        argv = [programs.find("rondo-lab"), command, str(path), "--out", f"{folder}/out", *flags]
        started, peaks = time.monotonic(), {}
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            while process.poll() is None:
                peaks |= peak_mib(process.pid)
                time.sleep(0.05)
            if process.returncode:
                assert process.stderr
                sys.exit(process.stderr.read().decode())
        return time.monotonic() - started, max(peaks.values()), sum(peaks.values())


def scenario(topology: dict[str, object]) -> dict[str, object]:
    return {"topology": topology, "clock": "virtual", "events": EVENTS, **ROLES}


def hijack(name: str, topology: dict[str, object]) -> None:
    seconds, largest, total = lab("run", scenario(topology))
    print(f"{name}: {seconds:.1f} s; bgpd-sim {largest:.0f} MiB, with the lab {total:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=["hijack", "trials", "growth"])
    work = parser.parse_args().work
    graph = Path(os.environ.get("RONDO_TEST_DATA", "."), GRAPH).absolute()
    if "growth" in work:
        for routers in (10_000, 100_000):
            hijack(f"{routers:,} generated routers", {"generate": routers})
    if not graph.exists():
        print(f"The rest needs CAIDA's graph as $RONDO_TEST_DATA/{GRAPH}.")
        return
    if "hijack" in work:
        hijack("the 2025 Internet", {"caida": str(graph)})
    if "trials" in work:
        sweep = {"scenario": scenario({"caida": str(graph)})}
        few = lab("sweep", sweep | {"trials": 1})[0]
        for jobs in sorted({1, os.cpu_count() or 1}):
            many = lab("sweep", sweep | {"trials": 8}, "--jobs", str(jobs))[0]
            print(f"each further trial, {jobs} at a time: {(many - few) / 7:.2f} s")


if __name__ == "__main__":
    main()
