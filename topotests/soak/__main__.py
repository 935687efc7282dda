"""Rounds of abuse, each followed by a quiet point at which the routes are the same as ever."""

import argparse
import gzip
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from rondolab.daemons import VtyDaemon
from rondolab.errors import LabError
from rondolab.lab import Lab

from . import abuse, checks
from .checks import Failure, Usage
from .network import Network

_ROUND_S = 60
_FEWEST_ROUNDS = 2
_KEPT_COMMITS = 50


class Soak:
    def __init__(self, lab: Lab, prefixes: int, seed: int) -> None:
        self._began = time.monotonic()
        self._network = Network(lab, prefixes)
        self._random = {kind: random.Random(f"{seed} {kind.__name__}") for kind in abuse.KINDS}
        self._turns = Counter[str]()
        self._first: dict[str, Usage] = {}

    def say(self, text: str) -> None:
        print(f"{time.monotonic() - self._began:6.0f} s  {text}", flush=True)

    def run(self, duration: float) -> None:
        self._prepare()
        rounds = max(_FEWEST_ROUNDS, round(duration / _ROUND_S))
        start = time.monotonic()
        for number in range(1, rounds + 1):
            self._storm(start + duration * number / rounds)
            self._settle()
            self.say(f"round {number} of {rounds}: the tables are right")
            self._measure()
        self._finish()
        self.say("passed: " + ", ".join(f"{kind} {n}" for kind, n in sorted(self._turns.items())))

    def _prepare(self) -> None:
        """Makes the files to load, and fills the commit history, which grows up to its limit."""
        network, folder = self._network, self._network.lab.dir
        for router in network.routers[:2]:
            for number in range(_KEPT_COMMITS):
                router.configure(f"ip prefix-list WARM seq 5 permit 10.0.{number}.0/24")
            router.configure("no ip prefix-list WARM")
            router.cli("write memory")
            abuse.reload(router)
        for feeder in network.feeders:
            feeder.restore()
        checks.eventually(partial(checks.check_tables, network))
        network.routers[0].cli(f"bgp dump mrt {folder}/table.mrt")
        table = (folder / "table.mrt").read_bytes()
        (folder / "long.mrt").write_bytes(table * ((16 << 20) // len(table) + 1))

    def _storm(self, end: float) -> None:
        def repeat(kind: abuse.Abuse) -> None:
            rng, rest = self._random[kind], 0.0
            while not rest or time.monotonic() + rest < end:
                time.sleep(rest)
                kind(self._network, rng)
                self._turns[kind.__name__] += 1
                rest = 0.01 + rng.random() * abuse.KINDS[kind]

        with ThreadPoolExecutor(len(abuse.KINDS)) as pool:
            list(pool.map(repeat, abuse.KINDS))

    def _settle(self) -> None:
        """The tables are checked as the storm left them, and again with the usual routes."""
        network = self._network
        network.lab.check_alive()
        checks.eventually(partial(checks.check_tables, network))
        for feeder in network.feeders:
            feeder.restore()
        checks.eventually(partial(checks.check_tables, network))
        checks.check_steady_session(network)

    def _measure(self) -> None:
        def flat(daemon: VtyDaemon) -> None:
            latest[daemon.name] = now = Usage.of(daemon)
            now.check_against(daemon.name, self._first.setdefault(daemon.name, now))

        latest: dict[str, Usage] = {}
        for daemon in (*self._network.routers[:3], self._network.subagent):
            checks.eventually(partial(flat, daemon))
            self.say(f"  {daemon.name:10} {latest[daemon.name]}")

    def _finish(self) -> None:
        network = self._network
        with abuse.walking(network):
            for router in network.routers:
                with abuse.kept_busy(network, router):
                    abuse.stop_cleanly(router)
                if router is network.routers[0]:
                    abuse.stop_cleanly(network.subagent)
        for daemon in network.daemons:
            checks.require(not (report := daemon.sanitizer_report()), f"{daemon.name}: {report}")
        with gzip.open(network.routers[0].dir / "messages.gz") as log:
            checks.require(log.seek(0, 2) > 0, "r0's MRT log is empty")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--duration", type=float, default=1200, help="in seconds (%(default)s)")
    parser.add_argument("--prefixes", type=int, default=4000, help="in the table (%(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="of the random choices (%(default)s)")
    args = parser.parse_args()
    if not 0 < args.duration < 1e9 or not 100 <= args.prefixes <= 40_000:
        parser.error("the duration must be positive, and the prefixes from 100 to 40000")
    folder = Path(tempfile.mkdtemp(prefix="rondo-soak-", dir="/tmp"))
    try:
        with Lab(folder) as lab:
            Soak(lab, args.prefixes, args.seed).run(args.duration)
    except (Failure, LabError, OSError, EOFError, KeyboardInterrupt) as error:
        reason = traceback.format_exception_only(error)[-1].strip()
        print(f"FAILED: {reason}\nThe logs are in {folder}", file=sys.stderr)
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
