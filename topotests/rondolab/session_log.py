"""Follows sessions through the daemons' logs, which costs the routers nothing while all is well."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Mapping, Set

from . import addressing
from .daemons import Daemon

_CHANGE = re.compile(
    rb"%ADJCHANGE: neighbor ([\w.:]+).*? (Up|Down)\b|peer_(\w+): State changed to (up|\w+)"
)


class SessionLog:
    """`up` has, for each router, the peers that it last said were up."""

    def __init__(self, daemons: Mapping[int, Daemon], numbered: bool = True) -> None:
        """Unless the routers are `numbered`, a peer's address does not say which router it is."""
        self._numbered = numbered
        self._logs = {i: os.open(one.log_path, os.O_RDONLY) for i, one in daemons.items()}
        self._unread = dict.fromkeys(daemons, b"")
        self._indexes: dict[bytes, int] = {}
        self.up: dict[int, set[int]] = {index: set() for index in daemons}
        self._losses = Counter[tuple[int, int]]()

    def close(self) -> None:
        while self._logs:
            os.close(self._logs.popitem()[1])

    def _index(self, name: bytes) -> int:
        if name not in self._indexes:
            self._indexes[name] = -len(self._indexes) - 1
            if self._numbered:
                with contextlib.suppress(ValueError):  # an interface's name
                    self._indexes[name] = addressing.index_of(name.decode().replace("_", "."))
        return self._indexes[name]

    def update(self) -> None:
        for router, log in self._logs.items():
            while chunk := os.read(log, 1 << 16):
                lines, _, self._unread[router] = (self._unread[router] + chunk).rpartition(b"\n")
                for address, state, protocol, bird_state in _CHANGE.findall(lines):
                    is_up = (state or bird_state).lower() == b"up"
                    self.record(router, self._index(address or protocol), is_up)

    def record(self, router: int, peer: int, is_up: bool) -> None:
        if is_up:
            self.up[router].add(peer)
        elif peer in self.up[router]:
            self.up[router].remove(peer)
            self._losses[router, peer] += 1

    def ends_up(self) -> int:
        return sum(map(len, self.up.values()))

    def established(self) -> int:
        """Sessions between two of these daemons that are up at both ends."""
        ends = ((a, b) for a, peers in self.up.items() for b in peers if a < b)
        return sum(a in self.up.get(b, ()) for a, b in ends)

    def drops(self, among: Set[int] | None = None) -> int:
        """Sessions lost so far; both ends usually report the same loss."""
        pairs = {
            (min(ends), max(ends)) for ends in self._losses if among is None or among >= set(ends)
        }
        return sum(max(self._losses[a, b], self._losses[b, a]) for a, b in pairs)
