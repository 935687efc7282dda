"""A sweep file: the points of its grid, and the scenario of each trial."""

import hashlib
import itertools
import math
import os
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..document import Field
from ..scenario.model import Scenario
from ..scenario.picker import ROLES
from ..scenario.reader import MAX_SEED, ScenarioReader

_MAX_TRIALS = 1_000_000
_MAX_POINTS = 10_000
MODES = ("packed", "solver")


class Trial(NamedTuple):
    point: int
    number: int


class Batch(NamedTuple):
    point: int
    numbers: list[int]


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()


def _steps(parameter: str) -> list[str]:
    return re.sub(r"\[(\d+)]", r".\1", parameter).split(".")


def _texts(field: Field) -> Iterator[Field]:
    if field.is_mapping or field.is_list:
        for child in field.items() if field.is_list else field.entries().values():
            yield from _texts(child)
    elif field.node.value:
        yield field


class Sweep:
    def __init__(self, path: Path, mode: str | None = None) -> None:
        self.path = path.absolute()
        self._document = Field.load(path)
        if self._document.entries().keys() & {"topology", "scenario"} == {"topology"}:
            self._document.fail(
                f"this is a scenario, not a sweep: name it in one, as 'scenario: {path.name}'"
            )
        keys = self._document.mapping(
            ["scenario"], ["name", "trials", "seed", "parameters", "mode", "verify", *ROLES]
        )
        self.name = keys["name"].text() if "name" in keys else path.stem
        self.seed = keys["seed"].integer(0, MAX_SEED) if "seed" in keys else 1
        self._scenario_key = base = keys["scenario"]
        self._base = base if base.is_mapping else Field.load(base.file())
        self._base.pairs()
        for role in ROLES:
            if role in keys:
                self._base = self._base.replaced([role], keys[role])
        self.parameters: dict[str, list[Field]] = {}
        for key, values in keys["parameters"].pairs() if "parameters" in keys else ():
            if key.text() == "seed":
                key.fail("each trial has its own seed: set 'trials' instead")
            if key.text() == "mode":
                key.fail("a sweep has one mode: run it twice, with --mode")
            steps = _steps(key.text())
            for earlier in (one for one in self.parameters if _steps(one)[: len(steps)] == steps):
                key.fail(f"this would undo the parameter '{earlier}': put it first")
            self.parameters[key.text()] = values.items() or values.fail("the list is empty")
        if math.prod(map(len, self.parameters.values())) > _MAX_POINTS:
            keys["parameters"].fail(f"more than {_MAX_POINTS:,} combinations")
        self.points = list(itertools.product(*self.parameters.values()))
        most = _MAX_TRIALS // len(self.points)
        self.trials = keys["trials"].integer(1, most) if "trials" in keys else 10
        self.verify = keys["verify"].integer(0, _MAX_TRIALS) if "verify" in keys else 3
        self._chosen_mode = mode or (keys["mode"].choice(MODES) if "mode" in keys else None)
        self._reader, self._reading = ScenarioReader(), threading.Lock()
        self.mode = self.scenario(Trial(0, 0)).mode
        self.solved = self.mode == "solver"
        self._uses_ipv6: dict[int, bool] = {}

    def _scenario_document(self, point: int) -> Field:
        document = self._base
        for key, value in zip(self.parameters, self.points[point], strict=True):
            document = document.replaced(_steps(key), value)
        return document

    def trial_seed(self, number: int) -> int:
        """A trial's seed depends only on its number, so every point sees the same pairs."""
        return int.from_bytes(_digest(self.seed, number)[:6])

    def scenario(self, trial: Trial) -> Scenario:
        document, seed = self._scenario_document(trial.point), self.trial_seed(trial.number)
        with self._reading:
            scenario = self._reader.read(document, self._chosen_mode, seed, in_sweep=True)
        if not scenario.virtual:
            self._scenario_key.fail(
                "a sweep needs a scenario with 'clock: virtual' or 'mode: solver'"
            )
        return scenario

    def notes(self) -> Iterator[str]:
        """On the scenario's keys that have no effect in a sweep."""
        if "collector" in self._base.entries():
            yield "a sweep has no collector: repeat a trial with 'rondo-lab run --seed'"
        if "routes" in self._base.entries():
            yield "a sweep writes no routes.csv: repeat a trial with 'rondo-lab run --seed'"
        if "verify" in self._document.entries() and self.verify and not self.solved:
            yield "'verify' checks the solver, and this sweep runs on packed routers"
        if "seed" in self._base.entries() and "seed" not in self._document.entries():
            yield "trials do not use the scenario's seed: give the sweep its own 'seed'"

    def network_key(self, point: int) -> str:
        """Points with the same key can share one established network."""
        keys = self._scenario_document(point).entries()
        parts = [keys[name].flow_text() for name in ("topology", "settings") if name in keys]
        if point not in self._uses_ipv6:
            self._uses_ipv6[point] = self.scenario(Trial(point, 0)).uses_ipv6()
        return "/".join([*parts, str(self._uses_ipv6[point])])

    def labels(self, point: int) -> dict[str, str]:
        values = (value.flow_text() for value in self.points[point])
        return dict(zip(self.parameters, values, strict=True))

    def _file_digests(self, at_home: bool) -> Iterator[bytes]:
        values = [value for values in self.parameters.values() for value in values]
        for text in (text for field in (self._base, *values) for text in _texts(field)):
            name = text.node.value
            if name.startswith("~/") == at_home and os.path.isfile(text.path(name)):
                with text.path(name).open("rb") as file:
                    yield hashlib.file_digest(file, "sha256").digest()

    def fingerprint(self) -> str:
        """Covers everything that decides a row, the files named included, but not `trials`."""
        parts: list[object] = [self.seed, self._base.flow_text(), list(self.parameters)]
        parts += ([value.flow_text() for value in values] for values in self.parameters.values())
        parts += ["solver"] if self.solved else []
        return _digest(*parts, *self._file_digests(at_home=False)).hex()

    def home_files(self) -> str:
        """Covers the files named with `~/`, which stored fingerprints leave out."""
        return b"".join(self._file_digests(at_home=True)).hex()
