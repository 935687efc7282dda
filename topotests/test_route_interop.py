"""Routes of both families, both ways, with FRR, BIRD and GoBGP across a veth pair."""

import pytest

from rondolab.testing import wait_until

OURS = {"ipv4": "192.0.2.0/24", "ipv6": "2001:db8:1::/48"}
THEIRS = {"ipv4": "198.51.100.0/24", "ipv6": "2001:db8:2::/48"}
OUR_AS = 4200000001


def frr_config(asn, host, remote_as, prefixes, password=""):
    peer4, peer6 = f"10.0.0.{3 - host}", f"2001:db8::{3 - host}"
    return f"""
    route-map MARK permit 10
     set community {host}:1
     set large-community {host}:2:3
     set metric {host}0
    router bgp {asn}
     bgp router-id 10.0.0.{host}
     no bgp ebgp-requires-policy
     no bgp network import-check
     neighbor G peer-group
     neighbor G remote-as {remote_as}
     neighbor G timers connect 1
     {password and f"neighbor G password {password}"}
     neighbor {peer4} peer-group G
     neighbor {peer6} peer-group G
     network {prefixes["ipv4"]} route-map MARK
     no neighbor {peer6} activate
     address-family ipv6 unicast
      neighbor {peer6} activate
      network {prefixes["ipv6"]} route-map MARK
    """


class Frr:
    password = "secret"

    def __init__(self, lab, netns, asn):
        self.asn = asn
        config = frr_config(asn, 2, OUR_AS, THEIRS, self.password)
        self.daemon = lab.frr("frr", config, netns=netns, kernel=True)

    def has(self, family):
        paths = self.daemon.json(f"show bgp {family} unicast {OURS[family]}").get("paths", [])
        marks = [(p["community"]["string"], p["largeCommunity"]["string"]) for p in paths]
        return marks == [("1:1", "1:2:3")] and paths[0]["valid"] and paths[0]["metric"] == 10

    def withdraw(self):
        for family, prefix in THEIRS.items():
            self.daemon.configure(
                f"router bgp {self.asn}\naddress-family {family} unicast\nno network {prefix}"
            )


class Bird:
    password = ""

    def __init__(self, lab, netns, asn):
        marks = "bgp_community.add((2,1)); bgp_large_community.add((2,2,3)); bgp_med = 20;"
        protocols = [
            f"""protocol static own_{family} {{ {family}; route {THEIRS[family]} blackhole; }}
            protocol bgp {{ local as {asn}; neighbor {address} as {OUR_AS}; direct;
                connect delay time 1; {family} {{ import all; add paths;
                export filter {{ if source != RTS_STATIC then reject; {marks} accept; }}; }}; }}"""
            for family, address in (("ipv4", "10.0.0.1"), ("ipv6", "2001:db8::1"))
        ]
        config = "\n".join(["router id 10.0.0.2;", "protocol device {}", *protocols])
        self.daemon = lab.bird("bird", config, netns=netns)

    def has(self, family):
        text = self.daemon.cli(f"show route {OURS[family]} all", check=False)
        return all(part in text for part in ("unicast", "(1,1)", "(1, 2, 3)", "BGP.med: 10"))

    def withdraw(self):
        self.daemon.cli('disable "own_*"')


class GoBgp:
    password = ""

    def __init__(self, lab, netns, asn):
        neighbors = [
            f'[[neighbors]]\n[neighbors.config]\nneighbor-address = "{address}"\npeer-as = {OUR_AS}'
            for address in ("10.0.0.1", "2001:db8::1")
        ]
        head = f'[global.config]\nas = {asn}\nrouter-id = "10.0.0.2"'
        self.daemon = lab.gobgp("gobgp", "\n".join([head, *neighbors]), netns=netns)
        wait_until(lambda: self.daemon.json("global")["asn"] == asn)
        for family, prefix in THEIRS.items():
            marks = "community 2:1 large-community 2:2:3 med 20"
            self.daemon.cli(f"global rib -a {family} add {prefix} {marks}")

    def has(self, family):
        text = self.daemon.cli(f"global rib -a {family} {OURS[family]}")
        return all(part in text for part in ("Communities: 1:1", "1:2:3", "Med: 10"))

    def withdraw(self):
        for family, prefix in THEIRS.items():
            self.daemon.cli(f"global rib -a {family} del {prefix}")


@pytest.mark.parametrize("asn", [65002, OUR_AS], ids=["ebgp", "ibgp"])
@pytest.mark.parametrize("kind", [Frr, Bird, GoBgp])
def test_routes_go_both_ways(lab, kind, asn):
    here, there = lab.netns("here"), lab.netns("there")
    lab.link(here, "10.0.0.1/24 2001:db8::1/64", there, "10.0.0.2/24 2001:db8::2/64")
    other = kind(lab, there, asn)
    sim = lab.sim("r1", frr_config(OUR_AS, 1, asn, OURS, kind.password), netns=here, kernel=True)
    sim.wait_established(timeout=60)

    def paths(family):
        return sim.json(f"show bgp {family} unicast {THEIRS[family]}").get("paths", [])

    for family in OURS:
        wait_until(lambda family=family: other.has(family))
        path = wait_until(lambda family=family: paths(family)[0]["bestpath"] and paths(family)[0])
        assert path["aspath"]["string"] == ("Local" if asn == OUR_AS else str(asn))
        assert (path["community"]["string"], path["largeCommunity"]["string"]) == ("2:1", "2:2:3")
        assert path["metric"] == 20
    other.withdraw()
    wait_until(lambda: not any(map(paths, OURS)))
    for family, prefix in OURS.items():
        sim.configure(f"router bgp {OUR_AS}\naddress-family {family} unicast\nno network {prefix}")
    wait_until(lambda: not any(map(other.has, OURS)))
    assert [peer["connectionsDropped"] for peer in sim.peers().values()] == [0, 0]
