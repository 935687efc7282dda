"""Topologies that need no file: a full mesh, and a seeded graph shaped like the Internet."""

import itertools
import random

from ..document import AS_TRANS
from .model import CUSTOMER, PEER, PLAIN, Links, Topology

_TRANSIT_SHARE = 0.15
_PROVIDER_COUNTS = (1, 1, 1, 1, 2, 2, 2, 2, 3, 4)  # about 1.9 on average, as on the Internet
_PEERINGS_PER_AS = 1.0


def nth_as(position: int) -> int:
    """1, 2, 3, ... without the number that stands for a 4-byte AS."""
    return position + (1 if position + 1 < AS_TRANS else 2)


def mesh(count: int) -> Topology:
    links = Links.of((a, b, PLAIN) for a, b in itertools.combinations(range(count), 2))
    return Topology.numbered(map(nth_as, range(count)), links)


def internet(count: int, seed: int) -> Topology:
    """A clique, then transit ASes, then stubs. Each buys from earlier ones, the big more often."""
    generator = random.Random(seed)
    ases = [nth_as(position) for position in range(count)]
    clique = min(16, max(2, round(count**0.25)))
    transit = max(clique, round(count * _TRANSIT_SHARE))
    relations = dict.fromkeys(itertools.combinations(ases[:clique], 2), PEER)
    tickets = ases[:clique]  # an AS holds one more for each customer
    for position, asn in enumerate(ases[clique:], clique):
        drawn = generator.choices(tickets, k=generator.choice(_PROVIDER_COUNTS))
        for provider in dict.fromkeys(drawn):
            relations[provider, asn] = CUSTOMER
            tickets.append(provider)
        if position < transit:
            tickets += [asn] * 2
    for _ in range(round(count * _PEERINGS_PER_AS) if transit > clique else 0):
        others = transit if generator.random() < 0.3 else count
        a, b = sorted(ases[generator.randrange(clique, end)] for end in (transit, others))
        if a != b:
            relations.setdefault((a, b), PEER)
    return Topology.of_ases(relations)
