"""What must hold once the network is quiet."""

import json
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from rondolab import snmp
from rondolab.daemons import VtyDaemon
from rondolab.testing import usage

from .model import FED, AsPath, as_of, neighbors, stable_paths
from .network import Network, address

_PATIENCE_S = 40
# How far any quiet point may be above the first, however long the run.
_SPARE_BLOCKS = 4
_SPARE_BYTES = 64 << 10
_SPARE_RSS = 2 << 20
# With the same routes, these may be so many times larger. Churn leaves tree nodes and hash tables
# as little as a third full, and one prefix with a high id keeps the ids of a table twice as big.
# It also scatters the same advertisements over more columns, each of which is a block.
_ELASTIC = {"B-tree node": 3, "Hash index": 3, "Prefixes": 3, "Advertisements": 3}


class Failure(Exception):
    pass


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def eventually(check: Callable[[], None]) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline:
        try:
            return check()
        except Failure:
            time.sleep(0.25)
    check()


def _require_equal(what: str, found: dict[str, object], wanted: dict[str, object]) -> None:
    wrong = sorted(key for key in found.keys() | wanted.keys() if found.get(key) != wanted.get(key))
    if wrong:
        first = f"{wrong[0]} is {found.get(wrong[0])}, not {wanted.get(wrong[0])}"
        raise Failure(f"{what}: {len(wrong)} are wrong; {first}")


def _expected(network: Network, router: int) -> dict[str, list[AsPath]]:
    prefixes = {prefix for feeder in network.feeders for prefix in feeder.routes}
    offers = {p: tuple(feeder.routes.get(p, ()) for feeder in network.feeders) for p in prefixes}
    return {prefix: stable_paths(offer)[router] for prefix, offer in offers.items() if any(offer)}


def _check_table(network: Network, number: int) -> None:
    router = network.routers[number]
    found: dict[str, object] = {}
    for prefix, paths in (router.routes("ipv4") | router.routes("ipv6")).items():
        found[prefix] = {tuple(map(int, p["path"].split())): "bestpath" in p for p in paths}
    expected = _expected(network, number)
    wanted = {prefix: {p: p == paths[0] for p in paths} for prefix, paths in expected.items()}
    _require_equal(f"{router.name}'s paths", found, dict(wanted))

    gateways = {as_of(other): address(other, number) for other in neighbors(number)}
    feeder = network.feeders[number].address if number in FED else ""
    kernel = json.loads(router.netns.run("ip", "-json", "route", "show", "proto", "bgp").stdout)
    _require_equal(
        f"{router.name}'s kernel routes",
        {route["dst"]: route.get("gateway") for route in kernel},
        {p: gateways.get(paths[0][0], feeder) for p, paths in expected.items() if ":" not in p},
    )


def _check_snmp(network: Network) -> None:
    for daemon in (network.routers[0], network.subagent):
        snmp.wait_registered(daemon)
    ipv4 = [paths for prefix, paths in _expected(network, 0).items() if ":" not in prefix]
    routes = network.master.walk(f"{snmp.ROUTE_IF_INDEX}.1.4.20")
    paths = network.master.walk(snmp.BGP_PATH_ORIGIN)
    found, wanted = (len(routes), len(paths)), (len(ipv4), sum(map(len, ipv4)))
    require(found == wanted, f"SNMP has {found} routes and paths, not {wanted}")


def check_tables(network: Network) -> None:
    """Every path of every router, its kernel's IPv4 routes, and the rows that SNMP serves."""
    for number, router in enumerate(network.routers):
        down = {address(other, number) for other in neighbors(number)} - router.established()
        require(not down, f"{router.name} has no session with {down}")
    for number in range(len(network.routers)):
        _check_table(network, number)
    _check_snmp(network)


def check_steady_session(network: Network) -> None:
    drops = network.routers[0].peers()[address(1, 0)]["connectionsDropped"]
    require(not drops, f"the session of r0 and r1, which nothing touches, dropped {drops} times")


@dataclass
class Usage:
    descriptors: int
    rss: int  # 0 under ASan
    blocks: Counter[str]
    bytes: Counter[str]

    @classmethod
    def of(cls, daemon: VtyDaemon) -> Self:
        rss = 0 if usage.is_sanitized(daemon) else usage.status_bytes(daemon, "VmRSS")
        blocks, sizes = usage.allocations(daemon), usage.allocations(daemon, "totalBytes")
        # By its answer to a new client, it has noticed that the earlier ones have left.
        with daemon.vty():
            return cls(usage.descriptors(daemon), rss, blocks, sizes)

    def __str__(self) -> str:
        rss = f"{self.rss / 2**20:5.1f} MiB RSS" if self.rss else "no RSS under ASan"
        counted = f"{self.blocks.total():6} blocks, {self.bytes.total() >> 10:5} KiB"
        rigid = f"{self._rigid_bytes() >> 10} rigid"
        return f"{self.descriptors:3} descriptors, {counted} ({rigid}), {rss}"

    def check_against(self, name: str, first: Self) -> None:
        def at_most(what: str, now: int, then: int, allowance: float) -> None:
            require(now <= then + allowance, f"{name}'s {what} grew from {then} to {now}")

        at_most("descriptors", self.descriptors, first.descriptors, 0)
        for kind, count in self.blocks.items():
            if kind in _ELASTIC:
                then = first.bytes[kind]
                at_most(f"bytes of {kind}", self.bytes[kind], then, (_ELASTIC[kind] - 1) * then)
            else:
                at_most(f"blocks of {kind}", count, first.blocks[kind], _SPARE_BLOCKS)
        at_most("other counted bytes", self._rigid_bytes(), first._rigid_bytes(), _SPARE_BYTES)
        at_most("resident bytes", self.rss, first.rss, _SPARE_RSS + first.rss / 10)

    def _rigid_bytes(self) -> int:
        return sum(size for kind, size in self.bytes.items() if kind not in _ELASTIC)
