"""RFC 4271 section 5.1.3: an originated route never names the receiver as its next hop."""

from ipaddress import ip_address

import pytest

from rondolab.testing import wire


@pytest.mark.parametrize(
    ("net", "length", "prefix"), [("10.0.0.", 24, "20.0.0.0/8"), ("fd00::", 64, "2001:db8::/32")]
)
def test_only_the_gateway_itself_gets_our_address(lab, net, length, prefix):
    here, there = lab.netns("here"), lab.netns("there")
    lab.link(here, f"{net}1/{length}", there, f"{net}2/{length} {net}3/{length}")
    here.ip(f"route add {prefix} via {net}2")
    family = "ipv6" if ":" in net else "ipv4"
    lines = ["router bgp 65001", "bgp router-id 1.1.1.1"]
    lines += [
        f"neighbor {net}{n} {rest}" for n in (2, 3) for rest in ("remote-as 65001", "passive")
    ]
    lines += [f"address-family {family} unicast", "redistribute kernel"]
    lines += [f"neighbor {net}{n} activate" for n in (2, 3)]
    router = lab.sim("r1", "\n".join(lines), netns=here, kernel=True)
    for host, expected in ((2, 1), (3, 2)):
        peer = lab.speaker(f"{net}{host}", 65001, f"2.2.2.{host}", netns=there).connect(f"{net}1")
        peer.establish(hold=0)
        while prefix not in (update := peer.expect_update()).announced:
            pass
        sent = update.attributes.get(wire.NEXT_HOP) or update.attributes[wire.MP_REACH][4:20]
        assert str(ip_address(sent)) == f"{net}{expected}"
        shown = router.cli(f"show bgp {family} unicast neighbors {net}{host} advertised-routes")
        assert (f"{net}2" in shown) == (host == 3)
