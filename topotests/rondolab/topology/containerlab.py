"""A containerlab file whose routers are FRR. Other Linux nodes become hosts that run nothing.

No container, and no command from the file, is run. Addresses and static routes are parsed out of
the configurations and the `exec` lines, and the lab writes its own ip(8) commands for them.
"""

import ipaddress
import re
from pathlib import Path

from ..document import Field, parse_as
from ..errors import LabError, suggest
from .files import read_text
from .model import PLAIN, ConfigText, Links, Router, Topology, Wiring

_PORT = re.compile(r"[A-Za-z0-9][\w.-]{0,14}", re.ASCII)
_CONFIG_NAMES = ("frr.conf", "zebra.conf", "staticd.conf", "bgpd.conf")
_BLACKHOLES = {"null0": "blackhole", "blackhole": "blackhole", "reject": "unreachable"}
_BRIDGES = ("bridge", "ovs-bridge")
_ENDS_INTERFACE = ("router", "exit", "end", "vrf", "route-map", "line")


class _Node:
    def __init__(self, name: str, ports: set[str], notes: list[str]) -> None:
        self.name = name
        self.config = ConfigText()
        self.asn = 0
        self._ports = ports | {"lo"}
        self._notes = notes
        self._bridging: list[str] = []
        self._addresses: list[str] = []
        self._routes: list[str] = []

    def setup(self) -> list[str]:
        return self._bridging + self._addresses + self._routes

    def make_bridge(self) -> None:
        name = "rondo@bridge"  # no port can be called this
        self._bridging = [f"link add name {name} up type bridge"]
        self._bridging += (
            f"link set dev {one} master {name}" for one in sorted(self._ports - {"lo"})
        )

    def _add_address(self, address: str, port: str, place: str) -> None:
        parsed = ipaddress.ip_interface(address.replace("%", "?"))
        if port not in self._ports and not port.startswith(("lo", "dummy")):
            self._notes.append(
                f"{place}: {self.name} has no link on {port}, so {parsed} is left out"
            )
        else:
            self._addresses.append(
                f"address replace {parsed} dev {port if port in self._ports else 'lo'}"
            )

    def _add_route(self, prefix: str, targets: list[str]) -> None:
        """Targets are a gateway, a port or Null0, and perhaps a distance."""
        kind, how = "", ""
        for word in targets:
            if word.lower() in _BLACKHOLES:
                kind = _BLACKHOLES[word.lower()] + " "
            elif word in self._ports:
                how += f" dev {word}"
            elif word.isdecimal():
                how += f" metric {int(word)}"
            else:
                how += f" via {ipaddress.ip_address(word.replace('%', '?'))}"
        if prefix == "default":
            prefix = "::/0" if ":" in how else "0.0.0.0/0"
        network = ipaddress.ip_network(prefix.replace("%", "?"), strict=False)
        self._routes.append(f"route append {kind}{network}{how} proto static")

    def _read_line(self, words: list[str], port: str, place: str) -> None:
        match words:
            case ["ip" | "ipv6", "address" | "addr", address, *_] if port:
                self._add_address(address, port, place)
            case ["ip", "route", prefix, mask, *targets] if "/" not in prefix:
                self._add_route(f"{prefix}/{mask}", targets)
            case ["ip" | "ipv6", "route", prefix, *targets]:
                self._add_route(prefix, targets)
            case ["router", "bgp", asn]:
                self.asn = parse_as(asn) or 0
            case ["router", protocol, *_] if protocol != "bgp":
                self._notes.append(f"{place}: the lab does not run {protocol}")

    def read_config(self, path: Path) -> None:
        lines = tuple(read_text(path).splitlines())
        places = tuple(f"{path}:{number}" for number in range(1, len(lines) + 1))
        self.config += ConfigText(lines, places)
        port = ""
        for words, place in zip(map(str.split, lines), places, strict=True):
            if words[:1] in (["interface"], ["int"]) and len(words) > 1:
                port = words[1]
            elif words and words[0] in _ENDS_INTERFACE:
                port = ""
            try:
                self._read_line(words, port, place)
            except ValueError:
                self._notes.append(f"{place}: cannot apply '{' '.join(words)}'")

    def _read_command(self, words: list[str], place: str) -> None:
        words = [word for word in words if word not in ("-4", "-6", "via")]
        device = []
        if "dev" in words:  # it may stand anywhere
            at = words.index("dev")
            device, words = words[at + 1 : at + 2], words[:at] + words[at + 2 :]
        match words + device:
            case ["ip", what, "add" | "replace", address, port] if "address".startswith(what):
                self._add_address(address, port, place)
            case ["ip", what, "add" | "replace", prefix, *targets] if "route".startswith(what):
                self._add_route(prefix, targets)
            case ["ip", "link", "set", one, other] if "up" in (one, other):
                pass
            case ["ip", what, "del" | "delete", "default", *_] if "route".startswith(what):
                pass  # there is no management network
            case _:
                raise ValueError

    def read_exec(self, command: Field) -> None:
        text = command.text().strip()
        script = re.fullmatch(r"""(?:/bin/)?(?:ba)?sh -c (["'])(.*)\1""", text, re.DOTALL)
        for part in filter(str.strip, re.split(r"&&|;|\n", script[2]) if script else [text]):
            try:
                self._read_command(part.split(), command.where())
            except ValueError:
                self._notes.append(f"{command.where()}: not run: {part.strip()}")


def _config_files(name: str, layers: list[dict[str, Field]]) -> list[Path]:
    found: dict[str, Path] = {}
    for keys in layers:
        if "startup-config" in keys:
            found["frr.conf"] = keys["startup-config"].file()
        for bind in keys["binds"].items() if "binds" in keys else ():
            source, target, *_ = [*bind.text().replace("__clabNodeName__", name).split(":"), ""]
            for wanted in _CONFIG_NAMES:
                if target == f"/etc/frr/{wanted}":
                    found[wanted] = bind.file(source)
                elif (
                    target.rstrip("/") == "/etc/frr"
                    and (bind.source.parent / source / wanted).exists()
                ):
                    found[wanted] = bind.file(f"{source}/{wanted}")
    return [found["frr.conf"]] if "frr.conf" in found else list(found.values())


def _layers(top: dict[str, Field], body: Field) -> list[dict[str, Field]]:
    """A node's keys, after those that it inherits from the defaults, its kind and its group."""

    def inherited(section: str, name: Field | None) -> dict[str, Field]:
        entry = top[section].entries().get(name.text()) if name and section in top else None
        return entry.entries() if entry else {}

    own, defaults = body.entries(), top["defaults"].entries() if "defaults" in top else {}
    group = inherited("groups", own.get("group"))
    kind = (defaults | group | own).get("kind")
    if kind and kind.text() not in ("linux", "frr", *_BRIDGES):
        kind.fail(f"the lab runs FRR routers, Linux hosts and bridges, not '{kind.text()}'")
    return [defaults, inherited("kinds", kind), group, own]


def _required(field: Field, key: str) -> Field:
    return field.entries().get(key) or field.fail(f"the key '{key}' is missing")


def _cable(link: Field, ports: dict[str, set[str]]) -> tuple[str, str, str, str]:
    ends = _required(link, "endpoints").items()
    if len(ends) != 2:
        link.fail("a link has two endpoints")
    words = []
    for end in ends:
        if end.is_mapping:
            node, port = (_required(end, key).text() for key in ("node", "interface"))
        else:
            node, _, port = end.text().partition(":")
        if node not in ports:
            end.fail(f"there is no node '{node}'; {suggest(node, ports)}")
        if not _PORT.fullmatch(port) or port == "lo":
            end.fail(f"'{port}' cannot name an interface")
        if port in ports[node]:
            end.fail(f"{node}:{port} is used twice")
        ports[node].add(port)
        words += [node, port]
    return words[0], words[1], words[2], words[3]


def read(path: Path) -> Topology:
    section = _required(Field.load(path), "topology")
    top, bodies = section.entries(), _required(section, "nodes").entries()
    ports = {name: set[str]() for name in bodies}
    cables = [_cable(link, ports) for link in top["links"].items()] if "links" in top else []
    notes: list[str] = []
    nodes = [_Node(name, ports[name], notes) for name in bodies]
    for node in nodes:
        layers = _layers(top, bodies[node.name])
        for file in _config_files(node.name, layers):
            node.read_config(file)
        for command in (one for keys in layers if "exec" in keys for one in keys["exec"].items()):
            node.read_exec(command)
        kinds = [keys["kind"].text() for keys in layers if "kind" in keys]
        if kinds and kinds[-1] in _BRIDGES:
            node.make_bridge()
        elif not node.asn:
            notes.append(f"{path}: {node.name} has no 'router bgp', so it is a plain host")
    speakers = sorted((node for node in nodes if node.asn), key=lambda node: node.asn)
    if not speakers:
        raise LabError(f"{path}: no node binds an /etc/frr/frr.conf that has 'router bgp'")
    routers = [Router(node.name, node.asn, config=node.config) for node in speakers]
    index = {router.name: position for position, router in enumerate(routers)}
    pairs = {tuple(sorted((index[a], index[b]))) for a, _, b, _ in cables if {a, b} <= index.keys()}
    wiring = Wiring({node.name: node.setup() for node in nodes}, cables)
    links = Links.of((a, b, PLAIN) for a, b in sorted(pairs))
    return Topology(routers, links, wiring=wiring, notes=notes)
