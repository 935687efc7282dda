"""Validation of our own routes (RFC 8481), and by the origin that a peer would see (RFC 8893)."""

import pytest

from rondolab.testing import wait_until, wire
from rondolab.testing.rpki import connect, roas, states

MAPS = """
route-map CHECK deny 10
 match rpki invalid
route-map CHECK permit 20
route-map PREPEND deny 10
 match rpki invalid
route-map PREPEND permit 20
 set as-path prepend 30
route-map FOR-30 permit 10
 set as-path prepend 30
"""
NET = "10.1.0.0/16"


def pair(lab, lines, seen_as=10):
    """r1, in AS 10, sends through CHECK to r2."""
    head = "no bgp ebgp-requires-policy\n bgp router-id 10.0.0"
    (lab.dir / "roas").write_text(roas((99, "0.0.0.0/0", 32)))
    r2 = lab.sim(
        "r2", f"router bgp 20\n {head}.2\n neighbor 127.0.0.1 remote-as {seen_as}", "127.0.0.2"
    )
    config = f"rpki\n roa-file {lab.dir}/roas\n{MAPS}router bgp 10\n {head}.1\n"
    config += f" neighbor 127.0.0.2 remote-as 20\n neighbor 127.0.0.2 route-map CHECK out\n{lines}"
    r1 = lab.sim("r1", config, "127.0.0.1")

    def authorise(*records):
        (lab.dir / "roas").write_text(roas(*records))
        r1.configure(f"rpki\n roa-file {lab.dir}/roas")

    return r1, r2, authorise


def test_networks_aggregates_and_the_default_follow_the_roas(lab):
    lines = f" network {NET}\n network 11.0.0.0/8 route-map CHECK\n aggregate-address 10.0.0.0/8\n"
    r1, r2, authorise = pair(lab, lines + " neighbor 127.0.0.2 default-originate")
    wait_until(lambda: states(r1) == {NET: "invalid", "10.0.0.0/8": "invalid"})
    authorise((99, "0.0.0.0/0", 32), (10, NET, 16))
    wait_until(lambda: set(r2.routes()) == {NET})
    authorise((10, "10.0.0.0/8", 8))
    wait_until(lambda: set(r2.routes()) == {"0.0.0.0/0", "10.0.0.0/8", "11.0.0.0/8"})
    assert states(r1) == {NET: "invalid", "10.0.0.0/8": "valid", "11.0.0.0/8": "notfound"}
    authorise((99, "0.0.0.0/0", 32))
    wait_until(lambda: not r2.routes())
    r1.configure("no rpki")
    wait_until(lambda: len(r2.routes()) == 4)


def test_redistributed_routes_follow_the_roas(lab):
    netns = lab.netns("host")
    netns.ip("route add blackhole 10.1.0.0/16", "route add blackhole 10.2.0.0/16")
    path = lab.dir / "roas"
    path.write_text(roas((10, NET, 16), (99, "10.2.0.0/16", 16)))
    config = f"rpki\n roa-file {path}\n{MAPS}router bgp 10\n redistribute kernel route-map CHECK"
    r1 = lab.sim("r1", config, netns=netns, kernel=True)
    wait_until(lambda: states(r1) == {NET: "valid"})
    path.write_text(roas((99, NET, 16)))
    wait_until(lambda: states(r1) == {"10.2.0.0/16": "notfound"})


@pytest.mark.parametrize(
    ("lines", "seen_as", "origin"),
    [
        ("neighbor 127.0.0.2 local-as 30 no-prepend replace-as", 30, 30),
        ("neighbor 127.0.0.2 local-as 30", 30, 10),
        ("bgp confederation identifier 30", 30, 30),
        (f"network {NET} route-map FOR-30", 10, 30),
    ],
)
def test_the_origin_is_the_one_that_the_peer_sees(lab, lines, seen_as, origin):
    _, r2, authorise = pair(lab, f" network {NET}\n {lines}", seen_as)
    authorise((origin, NET, 16))
    assert wait_until(r2.routes)[NET][0]["path"].endswith(str(origin))
    authorise((40 - origin, NET, 16))
    wait_until(lambda: not r2.routes())


def test_an_origin_that_the_outbound_map_sets_is_validated(lab):
    _, r2, authorise = pair(lab, f" network {NET}\n neighbor 127.0.0.2 route-map PREPEND out")
    authorise((10, NET, 16), (30, NET, 16))
    wait_until(r2.routes)
    authorise((10, NET, 16))
    wait_until(lambda: not r2.routes())


def test_a_private_origin_that_is_removed_makes_the_route_ours(lab):
    lines = " neighbor 127.0.0.9 remote-as 65009\n neighbor 127.0.0.2 remove-private-AS"
    r1, r2, authorise = pair(lab, lines)
    connect(lab).send(wire.announcement([NET, "10.2.0.0/16"], [65009], "192.0.2.9"))
    for ours in (NET, "10.2.0.0/16"):
        authorise((99, "10.0.0.0/8", 8), (10, ours, 16))
        wait_until(lambda ours=ours: set(r2.routes()) == {ours})
        assert set(states(r1).values()) == {"invalid"}
