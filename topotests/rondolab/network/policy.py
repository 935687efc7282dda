"""Gao-Rexford policy, as the lab writes it for routers that are separate processes.

A route is tagged with a community on the way in, and the tag decides where it may go. The tags
are removed on the way out, except towards siblings.
"""

from dataclasses import dataclass, field
from pathlib import Path

from ..scenario.model import Scenario
from ..topology.model import CUSTOMER, PEER, PLAIN, PROVIDER, SIBLING

TAG_AS = 65534


@dataclass(frozen=True)
class Relation:
    name: str
    tag: int = 0
    preference: int = 0
    upstream: bool = False  # we pay it or trade with it: it gets only our customers' routes
    role: str = ""  # ours, in RFC 9234
    aspa: str = ""
    limited: bool = True  # by maximum-prefix


RELATIONS = {
    CUSTOMER: Relation("CUSTOMER", 1, 300, role="provider", aspa="upstream"),
    PEER: Relation("PEER", 2, 200, upstream=True, role="peer", aspa="upstream"),
    PROVIDER: Relation("PROVIDER", 3, 100, True, "customer", "downstream", limited=False),
    PLAIN: Relation("NEIGHBOR", 4, 100),
    SIBLING: Relation("SIBLING", limited=False),
}
TAGGED = [relation for relation in RELATIONS.values() if relation.tag]


@dataclass(frozen=True)
class Seat:
    """Everything that one router's configuration is made from."""

    scenario: Scenario
    index: int
    neighbours: dict[int, str]
    ipv6: bool
    files: dict[str, list[Path]] = field(default_factory=dict)  # of each defence

    def asn(self, router: int | None = None) -> int:
        return self.scenario.topology.routers[self.index if router is None else router].asn

    def adopts(self, defence: str) -> bool:
        defences = self.scenario.defences
        return defence in defences and self.index in defences[defence].adopters

    def relations(self) -> list[Relation]:
        present = set(self.neighbours.values())
        return [relation for code, relation in RELATIONS.items() if code in present]

    def prefix_limit(self, relation: Relation) -> int:
        limited = relation.limited and self.adopts("max_prefix")
        return self.scenario.defences["max_prefix"].limit if limited else 0
