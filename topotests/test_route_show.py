"""The route show commands print what FRR prints, given the same configuration and UPDATEs."""

import json
import re

import pytest

from rondolab.testing import wait_until, wire

CONFIG = """
hostname r1
ip prefix-list UNWANTED permit 198.18.9.0/24
bgp community-list standard TAGGED permit 65002:100
bgp as-path access-list VIA-SIX permit _6$
route-map IN deny 10
 match ip address prefix-list UNWANTED
route-map IN permit 20
 set local-preference 150
route-map OUT permit 10
 set metric 20
router bgp 65001
 bgp router-id 10.0.0.1
 no bgp ebgp-requires-policy
 no bgp network import-check
 neighbor G peer-group
 neighbor G remote-as 65002
 neighbor G disable-connected-check
 neighbor G passive
 neighbor 127.0.0.2 peer-group G
 neighbor 127.0.0.3 peer-group G
 neighbor 127.0.0.4 remote-as 65001
 neighbor 127.0.0.4 passive
 address-family ipv4 unicast
  network 192.0.2.0/24
  aggregate-address 9.0.0.0/8 as-set summary-only
  neighbor G soft-reconfiguration inbound
  neighbor G route-map IN in
  neighbor G route-map OUT out
  neighbor 127.0.0.4 route-reflector-client
  neighbor 127.0.0.4 default-originate
 address-family ipv6 unicast
  neighbor G activate
"""
COMMANDS = [
    "ipv4 unicast",
    "ipv4 unicast wide",
    "ipv6 unicast",
    "ipv4 unicast 192.168.100.128/25",
    "ipv4 unicast 192.168.100.200",
    "ipv4 unicast 7.0.0.0/8",
    "ipv4 unicast 8.0.0.0/8",
    "ipv4 unicast 9.0.0.0/8",
    "ipv4 unicast 9.1.0.0/16",
    "ipv4 unicast 192.0.2.0/24",
    "ipv4 unicast 10.99.0.0/16",
    "ipv6 unicast 2001:db8:1111:2222::/64",
    "ipv4 unicast 9.0.0.0/8 longer-prefixes",
    "ipv4 unicast regexp _5$",
    "ipv4 unicast regexp _77$",
    "ipv4 unicast community",
    "ipv4 unicast community 65002:100",
    "ipv4 unicast community-list TAGGED",
    "ipv4 unicast filter-list VIA-SIX",
    "ipv4 unicast neighbors 127.0.0.2 routes",
    "ipv4 unicast neighbors 127.0.0.2 received-routes",
    "ipv4 unicast neighbors 127.0.0.2 filtered-routes",
    "ipv4 unicast neighbors 127.0.0.2 advertised-routes",
    "ipv4 unicast neighbors 127.0.0.4 advertised-routes",
    "ipv4 unicast neighbors 127.0.0.4 received-routes",
]
# Versions and times differ, and so may the tie-break, which depends on when selection ran.
VOLATILE_TEXT = re.compile(r"version (is )?\d+|Last update.*|Older Path|Router ID")
VOLATILE_KEYS = {"version", "tableVersion", "bgpTableVersion", "lastUpdate"}


def connect(lab, address, host, asn):
    def attempt():
        peer = lab.speaker(f"127.0.0.{host}", asn).connect(address)
        try:
            peer.establish()
        except OSError:
            return None
        return peer

    return wait_until(attempt)


def feed(lab, router, address):
    first, second, client = (
        connect(lab, address, host, asn) for host, asn in ((2, 65002), (3, 65002), (4, 65001))
    )
    shared = ["192.168.100.128/25"]
    tags = wire.communities("65002:100", "65535:65281")
    first.send(
        wire.announcement([*shared, "9.1.0.0/16", "198.18.9.0/24"], [65002, 5], "10.0.0.2"),
        wire.announcement(["8.0.0.0/8"], [65002], "10.0.0.2", wire.med(50), tags),
        wire.announcement(["6.0.0.0/8"], [65002, 65001], "10.0.0.2"),
        wire.announcement(["2001:db8:1111:2222::/64"], [65002], "2001:db8:1111:2222:3333::6"),
    )
    wait_until(lambda: router.routes()[shared[0]][0]["bestpath"])
    second.send(wire.announcement([*shared, "9.2.0.0/16"], [65002, 6], "10.0.0.3"))
    reflected = wire.attribute(0x80, 9, bytes(4 * [1])), wire.attribute(0x80, 10, bytes(8 * [2]))
    client.send(wire.announcement(["7.0.0.0/8"], [], "10.0.0.4", wire.local_pref(90), *reflected))


@pytest.fixture(scope="module")
def routers(module_lab):
    frr, sim = (
        module_lab.frr("frr", CONFIG, "127.0.1.1"),
        module_lab.sim("sim", CONFIG, "127.0.1.2"),
    )
    feed(module_lab, frr, "127.0.1.1")
    feed(module_lab, sim, "127.0.1.2")
    return frr, sim


def text_of(router, command):
    return VOLATILE_TEXT.sub("", router.cli(f"show bgp {command}", check=False)).strip()


def json_of(router, command):
    text = VOLATILE_TEXT.sub("", router.cli(f"show bgp {command} json", check=False))
    return json.loads(
        text, object_hook=lambda item: {k: v for k, v in item.items() if k not in VOLATILE_KEYS}
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_same_as_frr(routers, command):
    frr, sim = routers

    def same():
        assert text_of(sim, command) == text_of(frr, command)
        if not command.endswith("wide"):
            assert json_of(sim, command) == json_of(frr, command)
        return True

    wait_until(lambda: len(frr.routes()) == len(sim.routes()) == 7)
    wait_until(same, 15)


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("regexp (", "Can't compile regexp"),
        ("community 1:65536", "Community malformed: 1:65536"),
        ("route-map NONE", "NONE is not a valid route-map name"),
        ("neighbors 127.0.0.99 routes", "No such neighbor"),
        ("2001:db8::/32", "Cannot specify IPv6"),
    ],
)
def test_a_mistake_is_named(routers, command, answer):
    assert answer in routers[1].cli(f"show bgp ipv4 unicast {command}", check=False)


def test_a_next_hop_on_the_lan_is_kept_except_for_its_owner(lab):
    ours, theirs = lab.netns("ours"), lab.netns("theirs")
    lab.link(ours, "10.0.0.1/24", theirs, "10.0.0.2/24 10.0.0.3/24")
    config = """
        router bgp 65001
         no bgp ebgp-requires-policy
         neighbor 10.0.0.2 remote-as 65002
         neighbor 10.0.0.3 remote-as 65003
    """
    router = lab.sim("r1", config, netns=ours, kernel=True)
    peers = [lab.speaker(f"10.0.0.{n}", 65000 + n, netns=theirs) for n in (2, 3)]
    for peer in peers:
        peer.connect("10.0.0.1").establish()
    peers[0].send(wire.announcement(["192.0.2.0/24"], [65002], "10.0.0.2"))
    for peer, sent, shown in zip(peers, (1, 2), ("0.0.0.0", "10.0.0.2"), strict=True):
        assert peer.expect_update().attributes[wire.NEXT_HOP] == bytes([10, 0, 0, sent])
        listed = router.json(f"show ip bgp neighbors {peer.address} advertised-routes")
        assert listed["advertisedRoutes"]["192.0.2.0/24"]["nextHop"] == shown
