"""A containerlab file whose routers are FRR. Other Linux nodes become hosts."""

import re
from dataclasses import replace
from pathlib import Path

from ..document import Field, parse_as
from ..errors import LabError
from . import clab_file
from .clab_file import Definition
from .clab_host import Host
from .clab_links import Cables
from .model import PLAIN, ConfigText, Links, Router, Topology


def _as_number(config: ConfigText, notes: list[str]) -> int:
    """Of the default VRF's `router bgp`; 0 if there is none."""
    asn = 0
    for words, place in zip(map(str.split, config.lines), config.places, strict=True):
        match words:
            case ["router", "bgp", _, "vrf" | "view", name, *_] if name != "default":
                pass
            case ["router", "bgp", number, *_]:
                if not (asn := parse_as(f"AS{number}") or 0):
                    raise LabError(f"{place}: '{number}' is not an AS number")
            case ["router", protocol, *_] if protocol != "bgp":
                notes.append(f"{place}: the lab does not run {protocol}")
    return asn


def _run_commands(node: Definition, cables: Cables) -> None:
    host = cables.hosts[node.name]
    for key, value in node.merged("sysctls").items():
        host.set_sysctl(key, value.text())
    for command, on_machine in node.commands():
        target = cables.machine() if on_machine else host
        for port in target.read_command(node.expand(command.text()), command.where()):
            cables.add_stub(target, port)


def _router(
    node: Definition, host_configs: dict[str, ConfigText], notes: list[str]
) -> Router | None:
    config = node.config()
    asn = _as_number(config, notes)
    if asn and node.starts_bgpd():
        return Router(node.name, asn, config=config)
    if config.lines:
        ending = ConfigText(("no router bgp",), (str(node.body.source),)) if asn else ConfigText()
        host_configs[node.name] = config + ending
    if node.kind not in (*clab_file.BRIDGES, "host"):
        cause = "does not start bgpd" if asn else "has no 'router bgp'"
        notes.append(f"{node.body.source}: {node.name} {cause}, so it is a plain host")
    return None


def _add_management(
    document: Field, nodes: list[Definition], routers: list[Router], cables: Cables
) -> None:
    """The management network is built only if a session needs it."""
    subnets = document.entries()["mgmt"].entries() if "mgmt" in document.entries() else {}
    addresses = []
    for family, usual in (("ipv4", "24"), ("ipv6", "64")):
        subnet = subnets.get(f"{family}-subnet") or subnets.get(f"{family}_subnet")
        length = (subnet.text().partition("/")[2] if subnet else "") or usual
        for node in nodes:
            if field := node.get(f"mgmt-{family}") or node.get(f"mgmt_{family}"):
                addresses.append((node, field, field.text().lower(), length))
    named = {
        peer.lower()
        for router in routers
        for peer in re.findall(r"(?m)^\s*neighbor\s+(\S+)", str(router.config))
    }
    if any(address in named for _, _, address, _ in addresses):
        for node, field, address, length in addresses:
            cables.add_management(cables.hosts[node.name], f"{address}/{length}", field)


def _refuse_shared_namespace(node: Definition, host: Host, runs_frr: bool) -> None:
    mode = node.get("network-mode")
    shares = mode and mode.text().partition(":")[0] in ("host", "container")
    if mode and shares and (runs_frr or host.ports or host.setup()):
        mode.fail("the lab gives each node a network namespace of its own: remove this key")


def read(path: Path) -> Topology:
    document, nodes, links = clab_file.load(path)
    notes: list[str] = []
    cables = Cables(nodes, notes)
    for link in links:
        cables.add_link(link)
    routers = []
    host_configs: dict[str, ConfigText] = {}
    for node in nodes:
        host = cables.hosts[node.name]
        _run_commands(node, cables)
        if router := _router(node, host_configs, notes):
            routers.append(router)
        _refuse_shared_namespace(node, host, router is not None or node.name in host_configs)
    if not routers:
        lines = [f"{path}: no node binds an /etc/frr/frr.conf that has 'router bgp'", *notes[:10]]
        raise LabError("\n".join(lines))
    _add_management(document, nodes, routers, cables)
    routers.sort(key=lambda router: router.asn)
    index = {router.name: position for position, router in enumerate(routers)}
    ends = ((index.get(a, -1), index.get(b, -1)) for a, _, b, _ in cables.cables)
    pairs = sorted({(min(a, b), max(a, b)) for a, b in ends if a != b and min(a, b) >= 0})
    wiring = replace(cables.wiring(), configs=host_configs)
    return Topology(routers, Links.of((a, b, PLAIN) for a, b in pairs), {}, wiring, notes)
