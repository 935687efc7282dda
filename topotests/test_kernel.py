"""bgpd-sim on a real kernel: forwarding, redistribution, next hops and unnumbered peers."""

import json
import signal

import pytest

from rondolab import snmp
from rondolab.testing import wait_until, wire


def config(number, *lines):
    head = f"router bgp {65000 + number}\n bgp router-id 1.1.1.{number}\n"
    return head + "".join(
        f" {line}\n" for line in ("no bgp ebgp-requires-policy", "timers bgp 3 9", *lines)
    )


def neighbor(address):
    return f"neighbor {address} remote-as external\n neighbor {address} timers connect 1"


def unnumbered(interface):
    return (
        f"neighbor {interface} interface remote-as external\n neighbor {interface} timers connect 1"
    )


def installed(netns, family="-4"):
    """BGP's routes in the kernel: prefix -> its gateways."""
    routes = json.loads(
        netns.run("ip", "-j", family, "route", "show", "proto", "bgp").stdout or "[]"
    )
    return {
        route["dst"]: sorted(
            route.get("type") or hop.get("gateway") or hop["via"]["host"]
            for hop in route.get("nexthops", [route])
        )
        for route in routes
    }


def best(router, family="ipv4"):
    routes = router.routes(family)
    return {prefix for prefix in routes if any(path.get("bestpath") for path in routes[prefix])}


def ping(netns, source, target):
    """Waits for every router on the way to have its routes."""
    wait_until(
        lambda: netns.run("ping", "-c1", "-W0.2", "-I", source, target, check=False).returncode == 0
    )


def test_a_ping_crosses_a_chain(lab):
    nodes = [lab.netns(f"r{i}") for i in range(4)]
    for i in range(3):
        lab.link(
            nodes[i], f"10.0.{i}.1/24 fd00:{i}::1/64", nodes[i + 1], f"10.0.{i}.2/24 fd00:{i}::2/64"
        )
    routers = []
    for i, node in enumerate(nodes):
        node.ip(
            f"address add 192.0.2.{i + 1}/32 dev lo", f"address add 2001:db8::{i + 1}/128 dev lo"
        )
        ends = [(link, host) for link, host in ((i - 1, 1), (i, 2)) if 0 <= link < 3]
        lines = [
            neighbor(f"{net}{host}")
            for link, host in ends
            for net in (f"10.0.{link}.", f"fd00:{link}::")
        ]
        lines += [
            f"network 192.0.2.{i + 1}/32",
            "address-family ipv6 unicast",
            f"network 2001:db8::{i + 1}/128",
        ]
        lines += [f"neighbor fd00:{link}::{host} activate" for link, host in ends]
        routers.append(lab.sim(node.name, config(i + 1, *lines), netns=node, kernel=True))
    ping(nodes[0], "192.0.2.1", "192.0.2.4")
    ping(nodes[0], "2001:db8::1", "2001:db8::4")

    nodes[2].ip("link set eth1 down")
    wait_until(lambda: "192.0.2.4" not in installed(nodes[0]))
    nodes[2].ip("link set eth1 up")
    ping(nodes[0], "192.0.2.1", "192.0.2.4")
    assert routers[1].stop() == 0
    assert installed(nodes[1]) == installed(nodes[1], "-6") == {}


@pytest.fixture
def pair(lab):
    here, there = lab.netns("here"), lab.netns("there")
    lab.link(here, "10.0.0.1/24", there, "10.0.0.2/24 10.0.0.3/24")
    return here, there


def feed(lab, there, host=2, asn=65009):
    peer = lab.speaker(f"10.0.0.{host}", asn, netns=there).connect("10.0.0.1")
    peer.establish(hold=0)
    return peer


def passive(host, asn=65009):
    return f"neighbor 10.0.0.{host} remote-as {asn}\n neighbor 10.0.0.{host} passive"


def test_redistribution_and_import_check_follow_the_kernel(lab, pair):
    here, _ = pair
    here.ip("route add 20.0.0.0/8 via 10.0.0.2", "route add 21.0.0.0/8 via 10.0.0.2 table 9")
    lines = ["redistribute connected", "redistribute kernel", "network 30.0.0.0/8"]
    router = lab.sim("r1", config(1, *lines), netns=here, kernel=True)
    wait_until(lambda: best(router) == {"10.0.0.0/24", "20.0.0.0/8"})
    here.ip(
        "route add blackhole 30.0.0.0/8 proto static",
        "route add blackhole 31.0.0.0/8 proto static",
        "address add 192.0.2.1/32 dev lo",
    )
    wait_until(lambda: best(router) == {"10.0.0.0/24", "20.0.0.0/8", "30.0.0.0/8", "192.0.2.1/32"})
    router.configure("router bgp 65001\nredistribute static")
    here.ip("link set eth0 down")
    wait_until(lambda: best(router) == {"30.0.0.0/8", "31.0.0.0/8", "192.0.2.1/32"})
    here.ip("link set eth0 up", "route flush proto static")
    wait_until(lambda: best(router) == {"10.0.0.0/24", "192.0.2.1/32"})
    assert installed(here) == {}


def test_redistribution_survives_an_overrun(lab, pair):
    here, _ = pair
    router = lab.sim("r1", config(1, "redistribute kernel"), netns=here, kernel=True)
    here.ip("route add 9.0.0.0/8 via 10.0.0.2")
    wait_until(lambda: best(router) == {"9.0.0.0/8"})
    router.process.send_signal(signal.SIGSTOP)
    snmp.add_routes(here, 20_000)
    here.ip("route del 9.0.0.0/8")
    router.process.send_signal(signal.SIGCONT)
    wait_until(lambda: router.json("show netlink")["ipv4Routes"]["entries"] == 20_001)
    wait_until(lambda: best(router) == set(snmp.networks(20_000)))
    assert router.json("show netlink")["ipv4Routes"]["overruns"] >= 1


def test_next_hops_resolve_through_the_kernel(lab, pair):
    here, there = pair
    here.ip("route add default via 10.0.0.2")
    router = lab.sim("r1", config(1, passive(2, 65001)), netns=here, kernel=True)
    feed(lab, there, asn=65001).send(
        wire.announcement(["20.0.0.0/8"], [], "172.16.0.9", wire.local_pref(100))
    )
    wait_until(lambda: router.routes()["20.0.0.0/8"])
    assert best(router) == set()
    for change, expected in [
        ("route add 172.16.0.0/12 via 10.0.0.2", {"20.0.0.0/8": ["10.0.0.2"]}),
        ("route add 172.16.0.0/24 via 10.0.0.3", {"20.0.0.0/8": ["10.0.0.3"]}),
        ("route add blackhole 172.16.0.9/32", {"20.0.0.0/8": ["blackhole"]}),
        ("route flush root 172.16.0.0/12", {}),
    ]:
        here.ip(change)
        wait_until(lambda expected=expected: installed(here) == expected)


def test_multipath_a_crash_and_a_flap(lab, pair):
    here, there = pair
    router = lab.sim("r1", config(1, passive(2), passive(3)), netns=here, kernel=True)
    peers = {host: feed(lab, there, host) for host in (2, 3)}
    for host, peer in peers.items():
        peer.send(wire.announcement(["20.0.0.0/8"], [65009], f"10.0.0.{host}"))
    wait_until(lambda: installed(here) == {"20.0.0.0/8": ["10.0.0.2", "10.0.0.3"]})
    peers[3].close()
    wait_until(lambda: installed(here) == {"20.0.0.0/8": ["10.0.0.2"]})

    # The kernel drops the route without a word, and the router sees only the address come back.
    router.process.send_signal(signal.SIGSTOP)
    here.ip("address del 10.0.0.1/24 dev eth0", "address add 10.0.0.1/24 dev eth0")
    assert installed(here) == {}
    router.process.send_signal(signal.SIGCONT)
    wait_until(lambda: installed(here) == {"20.0.0.0/8": ["10.0.0.2"]})

    flags = ["-f", router.dir / "bgpd.conf", "-i", lab.dir / "pid", "--vty_socket", lab.dir]
    assert "cannot listen" in here.run("bgpd-sim", *flags, check=False).stderr
    router.kill()
    assert installed(here) == {"20.0.0.0/8": ["10.0.0.2"]}
    router.start()
    wait_until(lambda: installed(here) == {})


def test_zebras_routes_survive_our_start_and_exit(lab, pair):
    here, there = pair
    lab.frr("frr", config(1, passive(2)), netns=here, kernel=True)
    wait_until(lambda: feed(lab, there)).send(
        wire.announcement(["20.0.0.0/8"], [65009], "10.0.0.2")
    )
    wait_until(lambda: installed(here))
    text = config(2, "network 10.0.0.0/24", "aggregate-address 10.0.0.0/8")
    router = lab.sim("r1", text, netns=here, kernel=True, args=["-p", "0"])
    wait_until(lambda: "10.0.0.0/8" in installed(here))
    assert router.stop() == 0
    assert installed(here) == {"20.0.0.0/8": ["10.0.0.2"]}


def test_no_routes_are_installed_under_n(lab, pair):
    here, there = pair
    here.ip("route add 9.0.0.0/8 via 10.0.0.2 proto bgp metric 20")
    router = lab.sim("r1", config(1, passive(2)), netns=here, kernel=True, args=["-n"])
    feed(lab, there).send(wire.announcement(["20.0.0.0/8"], [65009], "10.0.0.2"))
    wait_until(lambda: best(router) == {"20.0.0.0/8"})
    assert router.stop() == 0
    assert list(installed(here)) == ["9.0.0.0/8"]


def test_the_router_id_is_the_one_zebra_would_choose(lab, pair):
    here, _ = pair
    here.ip("address add 9.0.0.1/32 dev lo")
    router = lab.sim("r1", "router bgp 65001\n network 9.0.0.1/32", netns=here, kernel=True)
    wait_until(lambda: router.json("show bgp ipv4 unicast")["routerId"] == "9.0.0.1")


@pytest.mark.parametrize(
    ("other", "addresses"),
    [
        ("sim", ("", "")),
        ("frr", ("", "")),
        ("sim", ("10.0.0.0/31", "10.0.0.1/31")),
        ("frr", ("10.0.0.1/30", "10.0.0.2/30")),
    ],
)
def test_interface_peers(lab, other, addresses):
    nodes = lab.netns("a"), lab.netns("b")
    for i, (node, start) in enumerate(zip(nodes, (lab.sim, getattr(lab, other)), strict=True)):
        node.ip(f"address add 192.0.2.{i + 1}/32 dev lo")
        start(
            node.name,
            config(i + 1, unnumbered("eth0"), f"network 192.0.2.{i + 1}/32"),
            netns=node,
            kernel=True,
        )
    lab.link(nodes[0], addresses[0], nodes[1], addresses[1])
    ping(nodes[0], "192.0.2.1", "192.0.2.2")
    [gateway] = installed(nodes[0])["192.0.2.2"]
    assert gateway.startswith("10.0.0." if addresses[0] else "fe80:")
    nodes[0].ip("link set eth0 down")
    wait_until(lambda: not installed(nodes[1]))
    nodes[0].ip("link set eth0 up")
    ping(nodes[0], "192.0.2.1", "192.0.2.2")


def test_an_interface_peer_has_a_zone_in_snmp(lab):
    nodes = lab.netns("a"), lab.netns("b")
    lab.link(nodes[0], "", nodes[1], "")
    master = snmp.Master(lab, nodes[0])
    text = "agentx\n" + config(1, unnumbered("eth0"))
    lab.sim("a", text, netns=nodes[0], kernel=True, args=master.module_flags())
    lab.sim("b", config(2, unnumbered("eth0")), netns=nodes[1], kernel=True)
    column = "1.3.6.1.3.5.1.1.2.1.13"
    [index] = wait_until(
        lambda: [key for key, state in master.walk(column).items() if state == "6"]
    )
    assert index.startswith("1.4.20.254.128.") and index.endswith(".0.0.0.2")
    assert master.get(f"{column}.{index}") == "6"
