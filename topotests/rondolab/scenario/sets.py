"""Sets of routers, described rather than listed, so that the solver can draw a trial's itself."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

_BITS_64 = 2**64 - 1


class Role(int):
    """The index, or the AS, of the router that this trial has drawn as its victim or attacker."""

    name: str

    def __new__(cls, number: int, name: str) -> Self:
        role = super().__new__(cls, number)
        role.name = name
        return role


def _key(state: int) -> int:
    """SplitMix64."""
    value = (state + 0x9E3779B97F4A7C15) & _BITS_64
    value = ((value ^ value >> 30) * 0xBF58476D1CE4E5B9) & _BITS_64
    value = ((value ^ value >> 27) * 0x94D049BB133111EB) & _BITS_64
    return value ^ value >> 31


def _lowest_tickets(routers: list[int], count: int, key: int) -> list[int]:
    """The draw of bgpd-sim/solver/vectors.def, for the modes that have no solver to ask."""
    import numpy

    word, indexes = numpy.uint32, numpy.array(routers, numpy.uint32)
    tickets = (indexes ^ word(key & 0xFFFFFFFF)) * word(0x9E3779B1)
    tickets = ((tickets ^ tickets >> word(16)) + word(key >> 32)) * word(0x85EBCA6B)
    tickets = (tickets ^ tickets >> word(13)) * word(0xC2B2AE35)
    return sorted(indexes[(tickets ^ tickets >> word(16)).argsort()[:count]].tolist())


@dataclass(frozen=True)
class RouterSet:
    pool: Sequence[int]
    group: str = ""  # the word for the pool, if it is all, stubs or transit
    left_out: tuple[int, ...] = ()
    share: float | None = None
    count: int | None = None
    purpose: str = ""  # of a sample; without one, `count` takes the pool's first
    seed: int = 0

    @property
    def salt(self) -> int:
        """Makes a seed's samples for different purposes independent."""
        return int.from_bytes(hashlib.sha256(self.purpose.encode()).digest()[:7])

    def eligible(self) -> list[int]:
        left_out = set(self.left_out)
        return [one for one in dict.fromkeys(self.pool) if one not in left_out]

    def size(self, eligible: int) -> int:
        if self.share is not None:
            return round(eligible * self.share)
        return eligible if self.count is None else self.count

    def members(self) -> list[int]:
        """A larger sample includes every smaller one."""
        eligible = self.eligible()
        if self.purpose and 0 < (size := self.size(len(eligible))) < len(eligible):
            return _lowest_tickets(eligible, size, _key(self.seed ^ self.salt))
        return eligible[: self.size(len(eligible))]
