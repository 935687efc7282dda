"""Runs trials, each in a fork of an established network. A cluster's workers run this too."""

import contextlib
import itertools
import socket
import threading
from collections.abc import Iterator
from typing import Any

from ..console import Progress
from ..errors import LabError
from ..network.network import Network
from ..network.packed_network import OUTCOMES, PackedNetwork, defence_files
from ..packed import Control
from ..play import Player
from ..results import event_row
from ..scenario.model import Scenario
from ..scenario.picker import ROLES
from .plan import Sweep, Trial

Row = dict[str, Any]


class Bench:
    """Keeps the latest network up. Any number of threads may run trials on it."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._changed = threading.Condition()
        self._network: Network | None = None
        self._key = ""
        self._running = 0
        self._serial = itertools.count()

    def close(self) -> None:
        network, self._network, self._key = self._network, None, ""
        if network:
            network.__exit__()

    def _establish(self, point: int) -> None:
        self.close()
        self._network = Network(self._sweep.scenario(Trial(point, 0)))
        self._network.start(Progress(), for_trials=True)
        Player(self._network, Progress()).establish()
        self._key = self._sweep.network_key(point)

    @contextlib.contextmanager
    def _parent(self, trial: Trial) -> Iterator[tuple[Network, Scenario]]:
        key = self._sweep.network_key(trial.point)
        with self._changed:
            self._changed.wait_for(lambda: key == self._key or not self._running)
            if key != self._key:
                self._establish(trial.point)
            scenario = self._sweep.scenario(trial)
            self._running += 1
        try:
            assert self._network
            yield self._network, scenario
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()

    def _fork(self, parent: Network, name: str, seed: int) -> Control:
        assert parent.control
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(parent.lab.dir / name))
            listener.listen()
            listener.settimeout(60)
            with self._changed:
                parent.control.request("fork", socket=str(parent.lab.inner_dir / name), seed=seed)
            return Control(listener.accept()[0], parent.control.daemon)

    def run(self, trial: Trial) -> Row:
        name = f"trial-{next(self._serial)}-"
        with self._parent(trial) as (parent, scenario):
            with contextlib.closing(self._fork(parent, name, scenario.seed)) as control:
                network = PackedNetwork(parent.lab, control, scenario)
                player = Player(network, Progress())
                network.inherit_policies(parent)
                network.prepare(defence_files(parent.lab, scenario, name))
                if network.has_user_lines:  # they may have announced what must be judged again
                    player.settle()
                outcomes = player.play()
            for path in parent.lab.dir.glob(f"{name}*"):
                path.unlink()
        if not outcomes:
            raise LabError(f"trial {trial.number}: the network {player.failure}")
        routers = scenario.topology.routers
        last = event_row(0, outcomes[-1], len(routers))
        if len(outcomes) < len(scenario.events):  # these figures are another event's
            last = dict.fromkeys(last) | {"converged": False}
        roles = {
            f"{r}_as": routers[scenario.roles[r]].asn if r in scenario.roles else None
            for r in ROLES
        }
        figures = ["converged", "convergence_s", "updates", "captured", "captured_share"]
        return {
            "point": trial.point,
            **self._sweep.labels(trial.point),
            "trial": trial.number,
            "seed": scenario.seed,
            **roles,
            "routers": len(routers),
            **{key: last[key] for key in (*figures, *OUTCOMES.values())},
        }
