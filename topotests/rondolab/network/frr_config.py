"""A generated router's configuration, in the dialect that FRR and bgpd-sim share."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..addressing import address, address6
from .policy import RELATIONS, TAG_AS, TAGGED, Relation, Seat

_FILE_COMMANDS = {"rov": "roa-file", "aspa": "aspa-file"}


def rpki_lines(files: dict[str, list[Path]]) -> list[str]:
    lines = [f" {_FILE_COMMANDS[name]} {path}" for name, paths in files.items() for path in paths]
    return ["rpki", *lines, "exit"] if lines else []


def _lists(seat: Seat) -> Iterator[str]:
    for relation in TAGGED:
        names = [f"FROM-{relation.name}", "TAGGED", *(["UPSTREAM"] if relation.upstream else [])]
        for name in names:
            yield f"bgp community-list standard {name} permit {TAG_AS}:{relation.tag}"
    ipv4, ipv6 = seat.scenario.settings.max_length
    if ipv4 < 32:
        yield f"ip prefix-list LENGTH permit 0.0.0.0/0 le {ipv4}"
    if ipv6 < 128:
        yield f"ipv6 prefix-list LENGTH permit ::/0 le {ipv6}"


def _import_map(seat: Seat, relation: Relation) -> Iterator[str]:
    head = f"route-map {relation.name}-IN"
    if seat.adopts("rov"):
        yield f"{head} deny 1\n match rpki invalid"
    if seat.adopts("aspa") and relation.aspa:
        yield f"{head} deny 2\n match aspa invalid {relation.aspa}"
    if relation.tag:
        yield f"{head} permit 10\n set local-preference {relation.preference}"
        yield f" set community {TAG_AS}:{relation.tag} additive"
        return
    for origin in TAGGED:
        yield f"{head} permit {10 + origin.tag}\n match community FROM-{origin.name}"
        yield f" set local-preference {origin.preference}"
    yield f"{head} permit 20"


def _leaving(seat: Seat, relation: Relation) -> Iterator[str]:
    if relation.tag:
        yield " set comm-list TAGGED delete"
    if seat.ipv6:
        yield f" set ipv6 next-hop global {address6(seat.index)}"


def _export_map(seat: Seat, relation: Relation) -> Iterator[str]:
    head = f"route-map {relation.name}-OUT"
    if relation.upstream:
        yield f"{head} deny 10\n match community UPSTREAM"
    if not relation.tag:
        yield f"{head} permit 10\n match community TAGGED"
        yield from _leaving(seat, relation)
    yield f"{head} permit 20"
    if not relation.tag:
        yield f" set community {TAG_AS}:{TAGGED[0].tag} additive"
    yield from _leaving(seat, relation)


def _leak_kind(prefix: str | None) -> tuple[int, str]:
    """Its route-map entry, ahead of the one that refuses upstream routes, and its list's family."""
    if not prefix:
        return 5, ""
    return (4, "ipv6") if ":" in prefix else (3, "ip")


def leak_lines(seat: Seat, prefix: str | None) -> Iterator[str]:
    seq, family = _leak_kind(prefix)
    if prefix:
        yield f"{family} prefix-list LEAK permit {prefix}"
    for relation in (one for one in seat.relations() if one.upstream):
        yield f"route-map {relation.name}-OUT permit {seq}"
        if prefix:
            yield f" match {family} address prefix-list LEAK"
        yield from _leaving(seat, relation)


def stop_leak_lines(seat: Seat, leaked: Iterable[str | None]) -> Iterator[str]:
    for seq, family in sorted(set(map(_leak_kind, leaked))):
        for relation in (one for one in seat.relations() if one.upstream):
            yield f"no route-map {relation.name}-OUT permit {seq}"
        if family:
            yield f"no {family} prefix-list LEAK"


def _session(seat: Seat, peer: int, relation: Relation) -> Iterator[str]:
    settings = seat.scenario.settings
    yield f"remote-as {seat.asn(peer)}"
    yield f"update-source {address(seat.index)}"
    yield f"timers connect {settings.connect_retry}"
    if seat.asn(peer) != seat.asn():
        yield "disable-connected-check"
    if settings.mrai:
        yield f"advertisement-interval {settings.mrai}"
    if relation.role and seat.adopts("otc"):
        yield f"local-role {relation.role}"


def _family(seat: Seat, peer: int, relation: Relation, filters_length: bool) -> Iterator[str]:
    yield "activate"
    yield f"route-map {relation.name}-IN in"
    yield f"route-map {relation.name}-OUT out"
    if filters_length:
        yield "prefix-list LENGTH in"
    if seat.asn(peer) == seat.asn():
        yield "next-hop-self"
    if limit := seat.prefix_limit(relation):
        yield f"maximum-prefix {limit}"


def _router(seat: Seat) -> Iterator[str]:
    settings = seat.scenario.settings
    peers = [(peer, address(peer), RELATIONS[code]) for peer, code in seat.neighbours.items()]
    yield f"router bgp {seat.asn()}"
    yield f" bgp router-id {address(seat.index)}"
    yield " bgp log-neighbor-changes"
    yield " bgp bestpath compare-routerid"
    yield f" bgp default local-preference {TAGGED[0].preference}"  # for injected routes
    yield " no bgp network import-check"
    if seat.scenario.topology.routers[seat.index].daemon == "frr":
        yield " bgp graceful-restart-disable"  # or its neighbours keep its routes when it crashes
    yield f" timers bgp {settings.keepalive} {settings.hold}"
    for peer, name, relation in peers:
        yield from (f" neighbor {name} {line}" for line in _session(seat, peer, relation))
    families = [("ipv4", settings.max_length[0] < 32), ("ipv6", settings.max_length[1] < 128)]
    for family, filtered in families[: 1 + seat.ipv6]:
        yield f" address-family {family} unicast"
        if settings.damping:
            yield f"  bgp dampening {' '.join(map(str, settings.damping))}"
        for peer, name, relation in peers:
            yield from (
                f"  neighbor {name} {one}" for one in _family(seat, peer, relation, filtered)
            )
        yield " exit-address-family"


def render(seat: Seat) -> str:
    """It ends inside `router bgp`, where the user's own lines follow."""
    lines = rpki_lines({name: paths for name, paths in seat.files.items() if seat.adopts(name)})
    if seat.scenario.topology.routers[seat.index].daemon == "frr":
        lines.append("bgp route-map delay-timer 1")
    lines += _lists(seat)
    for relation in seat.relations():
        lines += [*_import_map(seat, relation), *_export_map(seat, relation)]
    return "\n".join([*lines, *_router(seat)])
