"""The least configuration that puts a router in the mesh."""

from ..addressing import address, bird_protocol, own_prefixes
from .spec import FIRST_AS, Spec

CONNECT_RETRY_S = 5


def frr_config(spec: Spec, index: int, addresses: list[str]) -> str:
    """For FRR and bgpd-sim alike."""
    unbatched = spec.daemon == "sim" and not spec.batching
    lines = [
        f"router bgp {FIRST_AS + index}",
        f" bgp router-id {addresses[index]}",
        " bgp log-neighbor-changes",
        " no bgp ebgp-requires-policy",
        " no bgp network import-check",
        *([" no bgp keepalive-batching"] if unbatched else []),
        f" timers bgp {spec.keepalive} {spec.hold}",
        " neighbor M peer-group",
        " neighbor M remote-as external",
        f" neighbor M update-source {addresses[index]}",
        " neighbor M disable-connected-check",
        f" neighbor M timers connect {CONNECT_RETRY_S}",
        *(f" neighbor {peer} peer-group M" for peer in addresses if peer != addresses[index]),
    ]
    return "\n".join(lines)


def frr_announcements(spec: Spec, index: int) -> str:
    networks = (f" network {prefix}" for prefix in own_prefixes(index, spec.prefixes))
    return "\n".join([f"router bgp {FIRST_AS + index}", *networks])


def bird_config(spec: Spec, index: int) -> str:
    """Its prefixes wait in the disabled protocol `own`."""
    routes = (f"route {prefix} blackhole;" for prefix in own_prefixes(index, spec.prefixes))
    lines = [
        f"router id {address(index)};",
        "log stderr all;",
        f"protocol static own {{ disabled; ipv4; {' '.join(routes)} }}",
        f"template bgp M {{ local {address(index)} as {FIRST_AS + index};",
        "  strict bind yes; multihop; debug { states };",
        f"  hold time {spec.hold}; keepalive time {spec.keepalive}; connect delay time 1;",
        f"  connect retry time {CONNECT_RETRY_S}; error wait time 1,5;",
        f"  ipv4 {{ import all; export {'all' if spec.prefixes else 'none'}; }}; }}",
    ]
    lines += (
        f"protocol bgp {bird_protocol(i)} from M {{ neighbor {address(i)} as {FIRST_AS + i}; }}"
        for i in range(spec.routers)
        if i != index
    )
    return "\n".join(lines)
