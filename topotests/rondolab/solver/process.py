"""A solver process, which has one topology. It opens no socket, so it needs no sandbox."""

import contextlib
import json
import subprocess
import tempfile
from array import array
from typing import Any

from .. import doctor, host, programs
from ..errors import LabError
from ..scenario.model import Scenario
from ..topology.model import Topology

_BYTES_PER_ROUTER = 400
_BYTES_PER_LINK = 80
_BYTES_PER_ROW = 64  # of routes.csv, which is gathered in memory


def checks(scenario: Scenario, tables: bool = True) -> list[doctor.Check]:
    """What one solver needs of this host."""
    topology = scenario.topology
    routers = len(topology.routers)
    written = routers if scenario.routes is None else len(scenario.routes.members())
    need = _BYTES_PER_ROUTER * routers + _BYTES_PER_LINK * len(topology.links)
    need += _BYTES_PER_ROW * written * len(scenario.prefixes()) if tables else 0
    cure = "name fewer routers in 'routes', announce fewer prefixes, or free some memory"
    return [doctor.Check("memory in MiB", (need >> 20) + 1, host.available_memory() >> 20, cure)]


class Solver:
    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        # In a group of its own, so that Ctrl-C reaches only us. It ends when its input does.
        self._process = subprocess.Popen(
            [programs.find("bgpd-sim"), "--solver"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        )
        self._idle = True
        links, ases = topology.links, array("I", (router.asn for router in topology.routers))
        with tempfile.NamedTemporaryFile(prefix="rondo-graph-") as file:
            file.writelines((ases, links.first, links.second, links.relations.encode()))
            file.flush()
            self.request("load", path=file.name, routers=len(ases), links=len(links))

    def request(self, op: str, /, **arguments: object) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        self._idle = False
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps({"op": op, **arguments}).encode() + b"\n")
            self._process.stdin.flush()
        if not (line := self._process.stdout.readline()).endswith(b"\n"):
            status = self._process.wait()
            how = f"signal {-status}" if status < 0 else f"status {status}"
            raise LabError(f"the solver ended with {how}; memory may have run out")
        self._idle = True
        reply: dict[str, Any] = json.loads(line)
        if "error" in reply:
            raise LabError(reply["error"])
        return reply

    def close(self) -> None:
        """Another thread may be waiting for a reply."""
        if not self._idle:
            self._process.kill()
        for stream in filter(None, (self._process.stdin, self._process.stdout)):
            with contextlib.suppress(BrokenPipeError):
                stream.close()
        self._process.wait()
