"""The routers of a mesh, as processes or packed, behind the few questions that we ask of them."""

import itertools
import time
from dataclasses import dataclass
from typing import Protocol

from .. import addressing, packed
from ..activity import activity, ask_all, ipv4_paths_received
from ..console import Progress
from ..daemons import Bird, Daemon, VtyDaemon, configure_together
from ..lab import Lab
from ..network.cabling import SharedCabling, bridged_namespaces
from ..session_log import SessionLog
from . import configs
from .spec import FIRST_AS, Spec

_PACKED_DELAY_US = 10_000


@dataclass(frozen=True)
class Counters:
    """One process's running totals."""

    at: float
    keepalives: int
    wait_calls: int = 0
    wait_cpu_ns: int = 0


class Fleet(Protocol):
    def start(self, progress: Progress) -> None: ...

    def ends_up(self) -> int:
        """Session ends that are established. Cheap enough to poll."""

    def sessions(self) -> tuple[int, int]:
        """Sessions established, and sessions lost so far."""

    def counters(self) -> list[Counters]: ...

    def data_segments(self) -> int | None:
        """TCP segments with new data sent so far, by the kernel's count."""

    def announce(self) -> None: ...

    def converged_at(self) -> float | None:
        """Polls. Once the announcements have settled, returns when they did."""


class ProcessFleet:
    def __init__(self, lab: Lab, spec: Spec, progress: Progress) -> None:
        self._lab = lab
        self._spec = spec
        self._log = SessionLog({})
        self._unconverged = 0
        if spec.mode == "netns":
            self._spaces = bridged_namespaces(lab, spec.routers, progress)
        else:
            self._spaces = [SharedCabling(lab).root]
        if spec.daemon == "bird":
            self._configs = [configs.bird_config(spec, index) for index in range(spec.routers)]
        else:
            addresses = [addressing.address(index) for index in range(spec.routers)]
            self._configs = [configs.frr_config(spec, i, addresses) for i in range(spec.routers)]

    def start(self, progress: Progress) -> None:
        lab, spec = self._lab, self._spec
        flags = {"frr": ["-n"], "sim": ["--event-backend", spec.backend]}.get(spec.daemon, [])
        for index, (config, netns) in enumerate(zip(self._configs, itertools.cycle(self._spaces))):
            progress.show("starting routers", index, spec.routers)
            lab.router(spec.daemon, index, config, netns, flags)
        self._log = SessionLog(dict(enumerate(lab.daemons)))
        lab.cleanup.callback(self._log.close)

    def ends_up(self) -> int:
        self._log.update()
        return self._log.ends_up()

    def sessions(self) -> tuple[int, int]:
        self._log.update()
        return self._log.established(), self._log.drops()

    def _read_counters(self, daemon: Daemon) -> Counters:
        keepalives, now = activity(daemon).keepalives or 0, time.monotonic()
        if self._spec.daemon != "sim":
            return Counters(now, keepalives)
        assert isinstance(daemon, VtyDaemon)
        loop = daemon.json("show thread poll summary")["loops"][0]
        return Counters(now, keepalives, loop["waitCalls"], loop["waitCpuNs"])

    def counters(self) -> list[Counters]:
        if self._spec.daemon == "bird":
            return []
        return ask_all(self._read_counters, self._lab.daemons)

    def data_segments(self) -> int | None:
        tables = (netns.read("/proc/net/netstat").splitlines() for netns in self._spaces)
        return sum(
            int(values.split()[names.split().index("TCPOrigDataSent")])
            for names, values, *_ in tables
        )

    def announce(self) -> None:
        daemons, spec = self._lab.daemons, self._spec
        ask_all(
            lambda bird: bird.cli("enable own"), [one for one in daemons if isinstance(one, Bird)]
        )
        others = ((i, one) for i, one in enumerate(daemons) if isinstance(one, VtyDaemon))
        configure_together({one: configs.frr_announcements(spec, i) for i, one in others})

    def converged_at(self) -> float | None:
        """Asks only the first router that still lacks a path, so as to add little load."""
        daemons = self._lab.daemons
        while self._unconverged < len(daemons):
            if ipv4_paths_received(daemons[self._unconverged]) < self._spec.paths_per_router:
                return None
            self._unconverged += 1
        if self._spec.daemon != "sim":
            return time.monotonic()
        first, second = ask_all(activity, daemons), ask_all(activity, daemons)
        for before, after in zip(first, second, strict=True):
            if after.pending or before.last_update != after.last_update:
                return None
        return max(one.last_update or 0 for one in second)


class PackedFleet:
    def __init__(self, lab: Lab, spec: Spec) -> None:
        self._lab = lab
        self._spec = spec
        self._control = packed.launch(lab, ["--event-backend", spec.backend])

    def start(self, progress: Progress) -> None:
        spec = self._spec
        progress.show("building routers")
        pairs = itertools.combinations(range(spec.routers), 2)
        packed.load(
            self._lab,
            self._control,
            ((FIRST_AS + index, False) for index in range(spec.routers)),
            ((a, b, "n", _PACKED_DELAY_US) for a, b in pairs),
            keepalive=spec.keepalive,
            hold=spec.hold,
            batching=spec.batching,
        )

    def ends_up(self) -> int:
        return 2 * self.sessions()[0]

    def sessions(self) -> tuple[int, int]:
        status = self._control.request("status")
        return status["established"], status["drops"]

    def counters(self) -> list[Counters]:
        status = self._control.request("status")
        return [Counters(status["now_us"] / 1e6, status["keepalives"])]

    def data_segments(self) -> int | None:
        return None

    def announce(self) -> None:
        for index in range(self._spec.routers):
            prefixes = addressing.own_prefixes(index, self._spec.prefixes)
            self._control.request("announce", router=index, prefixes=prefixes, path=[])

    def converged_at(self) -> float | None:
        status = self._control.request("status")
        quiet_s: float = (status["now_us"] - status["last_update_us"]) / 1e6
        return time.monotonic() - quiet_s if status["converged"] else None
