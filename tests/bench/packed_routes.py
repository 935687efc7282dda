"""What routes cost packed routers: CPU and memory for each router and prefix.

Builds named with --beside (the folders that hold their sbin/) take turns with this one, and must
give the same routes, counts and times.
"""

import argparse
import hashlib
import os
import random
import re
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from rondolab import packed
from rondolab.lab import Lab
from rondolab.sandbox import Process
from rondolab.topology import caida
from rondolab.topology.model import Topology

GRAPH = "caida/as-caida20071105.txt.gz"
DELAY_US = 10_000
WAYS = {"together": "all at once", "apart": "one after another"}


class Cost(NamedTuple):
    seconds: float
    size: float


def spent(process: Process) -> Cost:
    """Its CPU time so far, and its peak resident size."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    assert peak
    return Cost(process.cpu_seconds(), int(peak[1]) * 1024)


def converge(control: packed.Control) -> tuple[int, int]:
    """The UPDATEs sent so far, and when the last came."""
    while not (status := control.run("converged"))["converged"]:
        pass
    return status["updates"], status["last_update_us"]


def measure(topology: Topology, origins: list[int], way: str, memory: bool) -> tuple[Cost, str]:
    """What the routes add to the established network, and a digest of the results."""
    with Lab() as lab:
        control = packed.launch(lab)
        routers = ((router.asn, False) for router in topology.routers)
        links = ((*link, DELAY_US) for link in topology.links)
        packed.load(lab, control, routers, links, clock="virtual", keepalive=60, hold=180)
        converge(control)
        before, statuses = spent(control.daemon.process), []
        for number, origin in enumerate(origins):
            prefix = f"20.{number >> 8}.{number & 255}.0/24"
            control.request("announce", router=origin, prefixes=[prefix], path=[])
            if way == "apart" or number == len(origins) - 1:
                statuses.append(converge(control))
        after = spent(control.daemon.process)
        if memory:
            print(control.request("command", router=0, text="show memory")["text"], statuses[-1])
        control.request("routes", path=str(lab.inner_dir / "routes.csv"))
        digest = hashlib.sha256((lab.dir / "routes.csv").read_bytes() + repr(statuses).encode())
        control.close()
    return Cost(after.seconds - before.seconds, after.size - before.size), digest.hexdigest()


def compare(topology: Topology, way: str, arguments: argparse.Namespace) -> bool:
    """Prints each build's medians. False if their results differ."""
    origins = random.Random(1).sample(range(len(topology.routers)), arguments.prefixes)
    routes = len(topology.routers) * len(origins)
    costs: dict[str, list[Cost]] = {build: [] for build in arguments.builds}
    digests = set()
    for _ in range(arguments.turns):
        for build, turns in costs.items():
            os.environ["RONDO_PREFIX"] = build
            cost, digest = measure(topology, origins, way, arguments.memory)
            turns.append(cost)
            digests.add(digest)
    medians = [Cost(*map(statistics.median, zip(*one, strict=True))) for one in costs.values()]
    print(f"{len(origins)} prefixes, {WAYS[way]}:")
    for build, cost in zip(costs, medians, strict=True):
        ours = medians[0]
        ratios = f"; ours {ours.seconds / cost.seconds:.2f}x and {ours.size / cost.size:.2f}x"
        print(
            f"  {cost.seconds / routes * 1e6:.2f} us and {cost.size / routes:.0f} bytes",
            "" if cost is ours else f" in {build}{ratios}",
            sep="",
            flush=True,
        )
    return len(digests) == 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--way", choices=WAYS, action="append")
    parser.add_argument("--beside", action="append", default=[], metavar="PREFIX")
    parser.add_argument("--prefixes", type=int, default=100)
    parser.add_argument("--turns", type=int, default=1)
    parser.add_argument("--memory", action="store_true", help="print `show memory` too")
    arguments = parser.parse_args()
    arguments.builds = [os.environ["RONDO_PREFIX"], *arguments.beside]
    graph = Path(os.environ.get("RONDO_TEST_DATA", "."), GRAPH)
    if not graph.exists():
        print(f"This needs CAIDA's graph as $RONDO_TEST_DATA/{GRAPH}.")
        return
    topology = caida.read(graph)
    for way in arguments.way or WAYS:
        if not compare(topology, way, arguments):
            sys.exit("The builds' results differ.")


if __name__ == "__main__":
    main()
