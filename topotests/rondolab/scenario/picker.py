"""Turns a scenario's names for routers, and for sets of them, into indexes."""

import itertools
import random
from collections.abc import Collection

from ..document import Field
from ..topology.model import MAX_ROUTERS, Topology

ROLES = ("victim", "attacker")


class Picker:
    """`attacker` and `victim` are drawn from the seed, unless routers have those names."""

    def __init__(self, topology: Topology, seed: int, pools: dict[str, Field]) -> None:
        self.topology = topology
        self.roles: dict[str, int] = {}
        self._seed = seed
        self._pools = pools

    def _random(self, purpose: str) -> random.Random:
        return random.Random(f"{self._seed}/{purpose}")

    def _pool(self, role: str) -> list[int]:
        if role in self._pools:
            return self.many(self._pools[role], role, roles=False)
        return self.topology.groups["all"]

    def _draw_roles(self, asker: Field) -> dict[str, int]:
        pools = {role: self._pool(role) for role in ROLES}
        drawn: dict[str, int] = {}
        for role in sorted(ROLES, key=lambda role: len(pools[role])):
            free = pools[role].copy()
            for router in drawn.values():
                if router in free:
                    free.remove(router)
            if not free:
                self._pools.get(role, asker).fail(f"no router is left to be the {role}")
            drawn[role] = self._random(role).choice(free)
        return drawn

    def _is_role(self, name: Field) -> bool:
        return name.text() in ROLES and name.text() not in self.topology.by_name

    def one(self, name: Field) -> int:
        if not self._is_role(name):
            return self.topology.find(name)
        role = name.text()
        if role not in self.roles:
            self.roles[role] = self._draw_roles(name)[role]
        return self.roles[role]

    def _named(self, name: Field, roles: bool) -> list[int]:
        text, topology = name.text(), self.topology
        if roles and self._is_role(name):
            return [self.one(name)]
        if found := topology.matching(text):
            return found
        if text not in topology.groups:
            name.fail(f"{topology.why_not_one(text)} (the groups are {', '.join(topology.groups)})")
        return topology.groups[text]

    def _listed(self, names: Field, roles: bool) -> list[int]:
        found = [self._named(name, roles) for name in names.one_or_more()]
        return found[0].copy() if len(found) == 1 else list(dict.fromkeys(itertools.chain(*found)))

    def many(
        self, field: Field, purpose: str, spared: Collection[int] = (), roles: bool = True
    ) -> list[int]:
        """A sample never includes `spared`, and a larger one includes every smaller one."""
        if not field.is_mapping:
            return self._listed(field, roles)
        keys = field.mapping((), ["share", "count", "top", "of", "except"])
        left_out = set(self._listed(keys["except"], roles) if "except" in keys else ())
        pool = self._listed(keys["of"], roles) if "of" in keys else self.topology.groups["all"][:]
        if not keys.keys() & {"share", "count", "top"}:
            return [one for one in pool if one not in left_out]
        how = field.only_one(keys, ["share", "count", "top"])
        if how == "top":
            pool.sort(key=lambda one: -self.topology.customer_counts[one])
        else:
            self._random(purpose).shuffle(pool)
        left_out.update(spared)
        pool = [one for one in pool if one not in left_out]
        if how == "share":
            return pool[: round(len(pool) * keys[how].share())]
        if (count := keys[how].integer(0, MAX_ROUTERS)) > len(pool):
            keys[how].fail(f"there are only {len(pool)} routers to choose from")
        return pool[:count]
