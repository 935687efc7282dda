"""A running scenario whose routers are all in one process, and what it can be asked."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import packed
from ..lab import Lab
from ..scenario.model import Action, Scenario, Watch

OUTCOMES = {"v": "victim", "a": "attacker", "l": "loop", "b": "blackhole"}
Samples = list[tuple[int, int]]  # microseconds, and routers captured


@dataclass(frozen=True)
class State:
    now_us: int
    converged: bool
    sessions: int
    established: int
    drops: int
    updates: int
    last_update_us: int
    suppressed: int = 0


def defence_files(lab: Lab, scenario: Scenario, tag: str = "") -> dict[str, list[Path]]:
    """The ROA and ASPA files, as the routers see them."""
    found = {}
    for name, defence in scenario.defences.items():
        paths = [lab.expose(path) for path in defence.files]
        if defence.records:
            (lab.dir / f"{tag}{name}.json").write_text(json.dumps(defence.records))
            paths.append(lab.inner_dir / f"{tag}{name}.json")
        if paths:
            found[name] = paths
    return found


class PackedNetwork:
    """This is all that a sweep's trial needs."""

    def __init__(self, lab: Lab, control: packed.Control | None, scenario: Scenario) -> None:
        self.lab = lab
        self.scenario = scenario
        self.control = control
        self.captured: list[Samples] = []
        self.loaded = ""  # what the routers have reported about injected files

    def _request(self, op: str, /, **arguments: object) -> dict[str, Any]:
        assert self.control
        return self.control.request(op, **arguments)

    def _is_packed(self, router: int) -> bool:
        return self.scenario.mode == "packed" and router not in self.scenario.topology.foreign

    def adopt_defences(self, files: dict[str, list[Path]]) -> None:
        for name, defence in self.scenario.defences.items():
            extra: dict[str, object] = {"limit": defence.limit} if defence.limit else {}
            if name in files:
                extra["files"] = list(map(str, files[name]))
            if routers := sorted(filter(self._is_packed, defence.adopters)):
                self._request("adopt", defence=name, routers=routers, **extra)

    def _state(self, status: packed.Status) -> State:
        for samples, new in zip(self.captured, status.pop("captured"), strict=False):
            samples += map(tuple, new)
        self.loaded += status["loaded"]
        return State(**{key: status[key] for key in State.__dataclass_fields__})

    def state(self) -> State:
        return self._state(self._request("status"))

    def step(self, until_us: int | None, converge: bool) -> State:
        """Runs for a moment of wall time, and no further than `until_us` or than convergence."""
        assert self.control
        return self._state(self.control.run("converged" if converge else "time", until_us))

    def apply(self, actions: list[Action]) -> None:
        """Does these at the present time, in order."""
        for action in actions:
            self._apply(action)

    def _apply(self, action: Action) -> None:
        arguments = action.arguments
        if action.op == "inject":
            arguments = arguments | {"path": str(self.lab.expose(arguments["path"]))}
        self._request(action.op, **arguments)

    def watch(self, watches: list[Watch]) -> None:
        """Starts `captured` afresh, with a list of samples for each watch."""
        self.captured = [[] for _ in watches]
        listed = [{"address": one.address, "attackers": one.suspects} for one in watches]
        self._request("watch", watches=listed)

    def _trace(
        self, watch: Watch, path: str | None, external: list[tuple[int, int]]
    ) -> Counter[str]:
        ends = {"attackers": watch.attackers, "victims": watch.victims}
        reply = self._request("trace", address=watch.address, **ends, external=external, path=path)
        return Counter({name: reply[name] for name in OUTCOMES.values()})

    def trace(self, watch: Watch) -> tuple[Counter[str], str]:
        """How many routers' traffic has each outcome; and, if known, a letter for each router."""
        return self._trace(watch, None, []), ""

    def unsettled_sessions(self) -> list[str]:
        return []
