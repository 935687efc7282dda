"""Neighbors whose AS or address the configuration leaves open."""

import ipaddress
import random
import re

import pytest

from rondolab.testing import wait_until, wire
from route_bench import P

CONFEDERATION = 100


def router_config(number, asn, neighbors, members=""):
    """Router N is at 127.0.0.N and announces 10.N.0.0/16. `neighbors` maps N to its remote-as."""
    lines = [f"router bgp {asn}", f"bgp router-id 10.0.0.{number}", "no bgp ebgp-requires-policy"]
    lines += ["no bgp network import-check", "bgp allow-martian-nexthop"]
    if members:
        lines += [f"bgp confederation identifier {CONFEDERATION}"]
        lines += [f"bgp confederation peers {members}"]
    for other, remote_as in neighbors.items():
        settings = [f"remote-as {remote_as}", f"update-source 127.0.0.{number}"]
        settings += ["disable-connected-check", "timers connect 1"]
        lines += [f"neighbor 127.0.0.{other} {setting}" for setting in settings]
    return "\n".join([*lines, f"network 10.{number}.0.0/16", ""])


@pytest.mark.parametrize("member", ["sim", "frr"])
def test_remote_as_external_suits_members_and_outsiders_of_a_confederation(lab, member):
    external = dict.fromkeys((2, 3), "external")
    first = lab.sim("r1", router_config(1, 65001, external, "65002"), "127.0.0.1")
    start = getattr(lab, member)
    second = start("r2", router_config(2, 65002, {1: "external"}, "65001"), "127.0.0.2")
    outsider = lab.sim("r3", router_config(3, 300, {1: CONFEDERATION}), "127.0.0.3")
    wait_until(lambda: first.routes()["10.2.0.0/16"][0]["path"] == "(65002)")
    wait_until(lambda: second.routes()["10.3.0.0/16"][0]["path"] == "(65001) 300")
    wait_until(lambda: outsider.routes()["10.2.0.0/16"][0]["path"] == "100")


@pytest.mark.parametrize("asn, seen", [(65002, 65001), (65001, 65001), (300, CONFEDERATION)])
def test_a_confederation_answers_an_open_with_the_as_that_suits_it(lab, asn, seen):
    lines = "neighbor G peer-group\nneighbor G remote-as auto\n"
    lines += "bgp listen range 127.0.1.0/24 peer-group G"
    router = lab.sim("r1", router_config(1, 65001, {}, "65002") + lines, "127.0.0.1")
    assert lab.speaker("127.0.1.1", asn).connect("127.0.0.1").establish().asn == seen
    router.wait_established("127.0.1.1")


def test_a_wrong_guess_at_a_silent_neighbor_is_not_repeated(lab):
    outsider = lab.speaker("127.0.0.3", 300).listen()
    router = lab.sim("r1", router_config(1, 65001, {3: "external"}, "65002"), "127.0.0.1")
    assert outsider.accept().expect(wire.OPEN).asn == 65001
    outsider.send_open()
    outsider.expect_notification(6, 6)
    assert outsider.accept().establish().asn == CONFEDERATION
    router.wait_established()


def test_a_member_that_opens_as_the_confederation_is_refused(lab):
    lab.sim("r1", router_config(1, 65001, {2: "external"}, "65002"), "127.0.0.1")
    member = lab.speaker("127.0.0.2", CONFEDERATION).connect("127.0.0.1")
    member.send_open()
    member.expect_notification(2, 2)


RANGE = """router bgp 65001
 bgp router-id 10.0.0.1
 no bgp ebgp-requires-policy
 neighbor G peer-group
 neighbor G remote-as external
 bgp listen range 127.0.1.0/24 peer-group G
"""


def restarting_peer(lab, seconds):
    restart = wire.capability(64, seconds.to_bytes(2) + bytes.fromhex("00010180"))
    peer = lab.speaker("127.0.1.1", 65010).connect("127.0.0.1")
    peer.establish(capabilities=[wire.multiprotocol(1), wire.four_byte_as(65010), restart])
    return peer


def announce_and_crash(router, peer):
    peer.send(wire.announcement([P], [65010], "10.0.0.9"))
    wait_until(lambda: P in router.routes())
    peer.close()
    wait_until(lambda: not router.established())


def test_a_dynamic_neighbor_keeps_its_routes_while_it_restarts(lab):
    router = lab.sim("r1", RANGE, "127.0.0.1")
    announce_and_crash(router, restarting_peer(lab, 120))
    failed = lab.speaker("127.0.1.1", 65010).connect("127.0.0.1")
    failed.send(wire.keepalive())
    failed.expect_notification(5)
    assert router.routes()[P][0]["stale"]
    back = restarting_peer(lab, 120)
    router.wait_established("127.0.1.1")
    assert P in router.routes()
    back.send(wire.update())
    wait_until(lambda: P not in router.routes())


def test_a_dynamic_neighbor_that_stays_away_is_forgotten(lab):
    router = lab.sim("r1", RANGE, "127.0.0.1")
    announce_and_crash(router, restarting_peer(lab, 1))
    wait_until(lambda: not router.routes() and not router.peers())
    announce_and_crash(router, restarting_peer(lab, 120))
    router.cli("clear bgp 127.0.1.1")
    wait_until(lambda: not router.routes() and not router.peers())


@pytest.mark.parametrize("mode", ["terminal", "private"])
def test_listen_ranges_overlap_just_when_a_scan_says_so(lab, mode):
    draw = random.Random(1)
    session = lab.sim("r1", RANGE, "127.0.0.1").vty()
    for line in (f"configure {mode}", "router bgp 65001"):
        assert session.request(line)[0] == 0
    held = []
    for step in range(400):
        if held and draw.random() < 0.3:
            old = held.pop(draw.randrange(len(held)))
            assert session.request(f"no bgp listen range {old}")[0] == 0
        first = draw.choice(["10.0.{}.0", "a00:{:x}00::"]).format(draw.randrange(256))
        new = ipaddress.ip_network(f"{first}/{draw.randint(17, 24)}", strict=False)
        rivals = [str(old) for old in held if old.version == new.version and old.overlaps(new)]
        status, text = session.request(f"bgp listen range {new} peer-group G")
        if not rivals:
            held.append(new)
        assert bool(status) == (bool(rivals) and new not in held), (new, text)
        assert not status or re.search(r"range (\S+/\d+)", text)[1] in rivals
        if mode == "private" and step % 100 == 50:
            assert session.request("commit")[0] == 0
