"""A generated router's configuration for BIRD, which takes every change as a new file."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..addressing import address, address6, bird_protocol
from .policy import INTERNAL, MARK_AS, MARKED, OWN, Relation, Seat


@dataclass
class Changes:
    announced: dict[str, list[int]] = field(default_factory=dict)
    leaking: str = "false"  # a filter condition
    shut: set[int] = field(default_factory=set)


def _has(relation: Relation) -> str:
    return f"({MARK_AS},{relation.mark}) ~ bgp_community"


_UNMARK = f"bgp_community.delete([({MARK_AS},1..{len(MARKED)})]);"


def _import_filter(seat: Seat, relation: Relation) -> Iterator[str]:
    ipv4, ipv6 = seat.scenario.settings.max_length
    yield f"if net.len > {ipv4} && net.type = NET_IP4 then reject;"
    yield f"if net.len > {ipv6} && net.type = NET_IP6 then reject;"
    if relation.mark:
        yield f"bgp_local_pref = {relation.preference};"
        yield f"{_UNMARK} bgp_community.add(({MARK_AS},{relation.mark}));"
    elif relation is not INTERNAL:  # iBGP carries the preference itself
        yield from (f"if {_has(one)} then bgp_local_pref = {one.preference};" for one in MARKED)


def _export_filter(relation: Relation, changes: Changes) -> Iterator[str]:
    yield "if source != RTS_BGP && source != RTS_STATIC then reject;"
    if relation.upstream:
        upstream = " || ".join(_has(one) for one in MARKED if one.upstream)
        yield f"if ({upstream}) && !({changes.leaking}) then reject;"
    if relation.mark:
        yield _UNMARK
    else:
        yield f"if source = RTS_STATIC then bgp_community.add(({MARK_AS},{OWN.mark}));"
        yield f"if source = RTS_STATIC then bgp_local_pref = {OWN.preference};"


def _session(seat: Seat, peer: int, relation: Relation, changes: Changes) -> Iterator[str]:
    settings = seat.scenario.settings
    yield f"protocol bgp {bird_protocol(peer)} {{"
    yield f" local {address(seat.index)} as {seat.asn()};"
    yield f" neighbor {address(peer)} as {seat.asn(peer)};"
    yield f" strict bind yes; multihop; debug {{ states }}; disabled {int(peer in changes.shut)};"
    yield f" hold time {settings.hold}; keepalive time {settings.keepalive};"
    yield f" connect delay time 1; connect retry time {settings.connect_retry};"
    yield " error wait time 1,2; graceful restart off;"
    if role := seat.role(relation):
        yield f" local role {role};"
    limit = seat.prefix_limit(relation)
    hops = [("ipv4", address(seat.index)), ("ipv6", address6(seat.index))]
    for family, hop in hops[: 1 + seat.ipv6]:
        yield f" {family} {{ next hop self; next hop address {hop};"
        yield f"  import filter {relation.name}_IN; export filter {relation.name}_OUT;"
        yield f"  import limit {limit} action disable; }};" if limit else " };"
    yield "}"


def render(seat: Seat, changes: Changes) -> str:
    lines = [f"router id {address(seat.index)};", "log stderr all;"]
    in_kernel = seat.scenario.mode == "netns"
    if in_kernel:
        lines += ["protocol device {}", "protocol direct { ipv4; ipv6; }"]
    for family in ("ipv4", "ipv6"):
        if in_kernel:
            lines.append(f"protocol kernel {{ {family} {{ export where source = RTS_BGP; }}; }}")
        lines.append(f"protocol static own_{family} {{ {family};")
        for prefix, path in changes.announced.items():
            if (":" in prefix) == (family == "ipv6"):
                claims = "".join(f"bgp_path.prepend({asn}); " for asn in reversed(path))
                lines.append(f" route {prefix} blackhole {{ {claims}}};")
        lines.append("}")
    for relation in seat.relations():
        lines += [f"filter {relation.name}_IN {{", *_import_filter(seat, relation), "accept; }"]
        lines += [f"filter {relation.name}_OUT {{", *_export_filter(relation, changes), "accept; }"]
    for peer in seat.neighbours:
        lines += _session(seat, peer, seat.relation(peer), changes)
    return "\n".join(lines)
