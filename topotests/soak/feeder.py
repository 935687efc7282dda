"""A peer that announces and withdraws routes, and remembers which are in force."""

import random
from collections import defaultdict
from collections.abc import Mapping

from rondolab import snmp
from rondolab.sandbox import HAS_IPV6, Namespace
from rondolab.testing import Speaker, wire

from .model import FEEDER_AS, AsPath

_PER_UPDATE = 100


class Feeder:
    def __init__(self, netns: Namespace, number: int, prefixes: int) -> None:
        self.address, self.ipv6 = f"10.9.{number}.2", f"2001:db8:9:{number}::2"
        self.routes: dict[str, AsPath] = {}
        self._router = f"10.9.{number}.1"
        self._speaker = Speaker(netns, self.address, FEEDER_AS + number, f"10.254.0.{number + 1}")
        self._all = self._pool(2 * prefixes)
        rng = random.Random(number)
        self._usual = {prefix: self._path(rng, 20) for prefix in self._pool(prefixes)}

    @staticmethod
    def _pool(count: int) -> list[str]:
        ipv6 = [f"2001:db8:{0x1000 + (n >> 8):x}:{1 + n % 256:x}::/64" for n in range(count // 4)]
        return [*snmp.networks(count - len(ipv6)), *(ipv6 if HAS_IPV6 else [])]

    def _path(self, rng: random.Random, origins: int) -> AsPath:
        return (self._speaker.asn, *[100 + rng.randrange(origins)] * rng.randrange(4))

    def connect(self) -> None:
        """Hangs up first, if it is connected. No keepalives are due, and nothing is sent to it."""
        self._speaker.close()
        self.routes.clear()
        offers = [
            wire.multiprotocol(1),
            wire.multiprotocol(2),
            wire.four_byte_as(self._speaker.asn),
        ]
        self._speaker.connect(self._router).establish(0, offers)

    def _send(self, changes: Mapping[str, AsPath]) -> None:
        groups = defaultdict[tuple[AsPath, bool], list[str]](list)
        for prefix, path in changes.items():
            groups[path, ":" in prefix].append(prefix)
        for (path, ipv6), prefixes in groups.items():
            for start in range(0, len(prefixes), _PER_UPDATE):
                self._speaker.send(self._update(prefixes[start : start + _PER_UPDATE], path, ipv6))
        self.routes.update(changes)

    def _update(self, prefixes: list[str], path: AsPath, ipv6: bool) -> bytes:
        if path:
            return wire.announcement(prefixes, path, self.ipv6 if ipv6 else self.address)
        return (
            wire.update((), [wire.mp_unreach(prefixes)]) if ipv6 else wire.update((), (), prefixes)
        )

    def churn(self, rng: random.Random, count: int) -> None:
        """Half of the prefixes are not among the usual ones, and few paths are ever repeated."""
        paths = [(), *(self._path(rng, 60_000) for _ in range(3))]
        self._send({prefix: rng.choice(paths) for prefix in rng.sample(self._all, count)})

    def restore(self) -> None:
        """Goes back to the usual routes, by sending only what differs."""
        wanted: dict[str, AsPath] = dict.fromkeys(self.routes, ())
        wanted |= self._usual
        self._send({p: path for p, path in wanted.items() if self.routes.get(p, ()) != path})
