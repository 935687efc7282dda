"""One face for a running scenario, whether its routers are packed, processes, or some of each."""

import contextlib
import csv
import itertools
import json
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from .. import packed
from ..console import Progress
from ..errors import DaemonEnded, LabError
from ..lab import ROUTER_NICE, Lab
from ..scenario.model import Action, Scenario, Watch
from . import nodes
from .packed_network import OUTCOMES, PackedNetwork, Route, State, defence_files
from .processes import NO_ROUTE, Processes

_POLL_S = 0.03
_ENDING_S = 1  # a process closes its sockets before it has ended
_SAMPLED_PROCESSES = 64  # more than these are asked for their routes only at an event's end


class Network(PackedNetwork):
    """Owns a lab, and adds the routers that are processes."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(Lab(nice=ROUTER_NICE if scenario.mode != "packed" else 0), None, scenario)
        self._cleanup = contextlib.ExitStack()
        self._cleanup.enter_context(self.lab)
        self.loss = ""
        self._watches: list[Watch] = []
        self._captured_outside: list[int] = []
        self._sampled_updates = -1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def start(self, progress: Progress, for_trials: bool = False) -> None:
        """A network `for_trials` leaves out all that may differ from one trial to the next."""
        files = {} if for_trials else defence_files(self.lab, self.scenario)
        self._epoch = time.monotonic()
        self.processes = Processes(self.lab, self.scenario, files, progress)
        self._cleanup.callback(self.processes.log.close)
        if self.scenario.mode == "packed":
            progress.show("building routers")
            self._start_packed()
            if not for_trials:
                self.prepare(files)

    def _start_packed(self) -> None:
        scenario, topology, settings = self.scenario, self.scenario.topology, self.scenario.settings
        self.control = packed.launch(self.lab)
        self._cleanup.callback(self.control.close)
        links, usual = topology.links, settings.link_delay_us
        delays: Iterable[int] = itertools.repeat(usual)
        if topology.delays_us:
            delays = (topology.delays_us.get((a, b), usual) for a, b, _ in links)
        packed.load(
            self.lab,
            self.control,
            ((router.asn, router.daemon != "sim") for router in topology.routers),
            zip(links.first, links.second, links.relations, delays, strict=False),
            clock="virtual" if scenario.virtual else "real",
            seed=scenario.seed,
            epoch=scenario.epoch,
            keepalive=settings.keepalive,
            hold=settings.hold,
            connect_retry=settings.connect_retry,
            mrai=settings.mrai,
            ipv6=scenario.uses_ipv6(),
            damping=settings.damping,
            max_length=dict(zip(("ipv4", "ipv6"), settings.max_length, strict=True)),
        )
        self._epoch = time.monotonic() - super().state().now_us / 1e6
        self._write_policies(
            index for index, one in enumerate(topology.routers) if one.config.lines
        )
        if scenario.collector:
            path = str(self.lab.inner_dir / "updates.mrt")
            self._request("collect", routers=scenario.collector, path=path)

    def _microseconds(self, monotonic: float) -> int:
        return max(0, round((monotonic - self._epoch) * 1e6))

    def _held_down_at(self, router: int) -> set[str]:
        if router in self.processes.nodes:
            return self.processes.nodes[router].held_down()
        text = self._request("command", router=router, text="show bgp summary json")["text"]
        peers = json.loads(text).get("ipv4Unicast", {}).get("peers", {})
        policy = self._policies.get(router)
        return nodes.held_down(peers) | (policy.deleted_peers if policy else set())

    def unsettled_sessions(self) -> list[str]:
        return self.processes.unsettled_sessions(self._held_down_at)

    def _state(self, status: packed.Status) -> State:
        if self.processes.nodes:
            status["captured"] = [
                [(at, count + outside) for at, count in samples]
                for samples, outside in zip(
                    status["captured"], self._captured_outside, strict=False
                )
            ]
        return super()._state(status)

    def _combined(self, converged: bool) -> State:
        ours = self.processes
        now_us = self._microseconds(time.monotonic())
        inside = super().state() if self.control else State(now_us, True, 0, 0, 0, 0, 0)
        sessions, established, drops = ours.session_counts()
        return State(
            now_us,
            converged and inside.converged,
            inside.sessions + sessions,
            inside.established + established,
            inside.drops + drops,
            inside.updates + ours.updates - ours.collected,
            max(inside.last_update_us, self._microseconds(ours.last_update)),
            inside.suppressed + ours.suppressed(),
        )

    def state(self) -> State:
        if not self.processes.nodes:
            return super().state()
        self.processes.catch_up()
        state = self._combined(self.processes.poll(self._held_down_at))
        self._sampled_updates = -1
        self._sample_captured(state)
        return state

    def step(self, until_us: int | None, converge: bool) -> State:
        if not self.processes.nodes:
            return super().step(until_us, converge)
        started = time.monotonic()
        self.lab.check_alive()
        state = self._combined(converge and self.processes.poll(self._held_down_at))
        if len(self.processes.nodes) <= _SAMPLED_PROCESSES:
            self._sample_captured(state)
        if not state.converged:
            pause = max(_POLL_S, time.monotonic() - started)  # leave the routers half of our core
            left = pause if until_us is None else self._epoch + until_us / 1e6 - time.monotonic()
            time.sleep(max(0, min(pause, left)))
        return state

    def _sample_captured(self, state: State) -> None:
        if state.updates == self._sampled_updates:
            return
        self._sampled_updates = state.updates
        routers = self.scenario.topology.routers
        for number, (watch, samples) in enumerate(zip(self._watches, self.captured, strict=True)):
            ases = {str(routers[suspect].asn) for suspect in watch.suspects}
            found = self.processes.lookup(watch.address) if ases else {}
            captured = {
                router
                for router, (_, path) in found.items()
                if not ases.isdisjoint(re.findall(r"\d+", path))
            }
            count = len(captured | (self.processes.nodes.keys() & watch.suspects))
            inside = samples[-1][1] - self._captured_outside[number] if samples else 0
            self._captured_outside[number] = count
            samples.append((state.now_us, inside + count))

    def watch(self, watches: list[Watch]) -> None:
        self._watches, self._sampled_updates = watches, -1
        self._captured_outside = [0] * len(watches)
        self.captured = [[] for _ in watches]
        if self.control:
            super().watch(watches)

    def _set_link(self, a: int, b: int, state: str) -> None:
        ours, pair = self.processes, frozenset((a, b))
        how = ours.failed.pop(pair, "down") if state == "up" else state
        if state != "up":
            ours.failed[pair] = state
        ends = [(end, peer) for end, peer in ((a, b), (b, a)) if end in ours.nodes]
        if how == "silent" and ends:
            ours.cabling.set_silent(a, b, state != "up")
        elif ends:
            for end, peer in () if self.scenario.topology.wiring else ends:
                ours.nodes[end].set_session(peer, state == "up")
            ours.cabling.set_carrier(a, b, state == "up")
        if len(ends) < 2:
            self._request("link", a=a, b=b, state=state)

    def _apply_to_process(self, op: str, router: int, arguments: dict[str, Any]) -> None:
        node = self.processes.nodes[router]
        if op == "crash":
            self.processes.crash(router)
        elif op == "restart":
            self.processes.restart(router)
        elif op == "reset":
            node.reset(arguments["b"])
        elif op == "inject":
            assert isinstance(node, nodes.VtyNode)
            self.loaded += node.inject(self.lab.expose(arguments["path"]), arguments["peer"])
        else:
            if op in ("announce", "withdraw"):
                self.processes.cabling.set_host(router, arguments["prefixes"], op == "announce")
            getattr(node, op)(**arguments)

    def apply(self, actions: list[Action]) -> None:
        super().apply(actions)
        self.processes.send_configuration()
        self.processes.disturb()

    def _apply(self, action: Action) -> None:
        if action.op in ("crash", "reset", "inject"):
            self.processes.send_configuration()
        arguments = dict(action.arguments)
        router = arguments.pop("router", arguments.get("a"))
        if action.op == "link":
            self._set_link(**arguments)
        elif router in self.processes.nodes:
            self._apply_to_process(action.op, router, arguments)
        else:
            super()._apply(action)
        if action.op in ("crash", "restart"):
            self.processes.crashed ^= {router}

    def route(self, router: int, address: str) -> Route | None:
        if router in self.processes.crashed:
            return None
        if router in self.processes.nodes:
            return self.processes.route(router, address)
        return super().route(router, address)

    def best_paths(self, router: int) -> dict[str, str]:
        node = self.processes.nodes.get(router)
        return node.best_paths() if node else super().best_paths(router)

    def find_loss(self) -> bool:
        """After an error: whether a daemon has ended. If so, `loss` says which, and how."""
        deadline = time.monotonic() + _ENDING_S
        try:
            while time.monotonic() < deadline:
                self.lab.check_alive()
                time.sleep(_POLL_S)
        except DaemonEnded as error:
            self.loss = str(error)
        return bool(self.loss)

    def _follow(self, router: int, hops: dict[int, int], watch: Watch) -> str:
        visited = set()
        while router not in visited:
            visited.add(router)
            if router not in hops:
                return "b"
            if router in watch.attackers:
                return "a"
            if router in watch.victims or hops[router] == router:
                return "v"
            if frozenset((router, hops[router])) in self.processes.failed:
                return "b"
            router = hops[router]
        return "l"

    def trace(self, watch: Watch) -> tuple[Counter[str], str]:
        hops = {router: hop for router, (hop, _) in self.processes.lookup(watch.address).items()}
        if self.control:
            external = [(router, hops.get(router, NO_ROUTE)) for router in self.processes.nodes]
            counts = self._trace(watch, str(self.lab.inner_dir / "trace"), external)
            return counts, "".join((self.lab.dir / "trace").read_text().split())
        routers = range(len(self.scenario.topology.routers))
        letters = "".join(self._follow(router, hops, watch) for router in routers)
        return Counter(OUTCOMES[letter] for letter in letters), letters

    def write_routes(self, path: Path) -> int:
        """Writes routes.csv, and returns how many routes it has."""
        count: int = 0
        if self.control:
            count = self._request("routes", path=str(self.lab.inner_dir / "routes.csv"))["routes"]
            shutil.move(self.lab.dir / "routes.csv", path, shutil.copyfile)
        else:
            path.write_text("as,prefix,as_path\n")
        with path.open("a", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            for router in self.processes.measured():
                paths = self.processes.nodes[router].best_paths()
                asn = self.scenario.topology.routers[router].asn
                writer.writerows((asn, prefix, path) for prefix, path in paths.items())
                count += len(paths)
        return count

    def injection_notes(self) -> list[str]:
        """The routers' reports, with the files under the user's names for them."""
        text = self.loaded
        for path in (arguments["path"] for arguments in self.scenario.actions("inject")):
            text = text.replace(str(self.lab.expose(path)), path.name)
        return [f"inject: {line.removeprefix('% ')}" for line in text.splitlines()]

    def cli_folder(self, router: int) -> Path:
        """A folder that has the router's control socket."""
        if router in self.processes.crashed:
            raise LabError(f"{self.scenario.topology.routers[router].name} has crashed")
        if router in self.processes.nodes:
            return self.processes.nodes[router].daemon.dir
        name = f"r{router + 1}"
        if not (self.lab.dir / name).exists():
            (self.lab.dir / name).mkdir()
            self._request("vty", router=router, path=str(self.lab.inner_dir / name / "bgpd.vty"))
        return self.lab.dir / name

    def save_collected(self, path: Path) -> None:
        """Stops the collector, so that its file is complete. Nothing may be asked afterwards."""
        collector = len(self.scenario.topology.routers)
        daemon = self.control.daemon if self.control else self.processes.nodes[collector].daemon
        if (status := daemon.stop(timeout=self.scenario.timeout)) != 0:
            raise LabError(f"the collector ended with status {status}: {daemon.log()[-2000:]}")
        shutil.copyfile(self.lab.dir / "updates.mrt", path)
