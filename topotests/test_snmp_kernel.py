"""rondo-snmp behind the real snmpd, read with net-snmp's tools."""

import ipaddress
import json
import random
import re
import signal
import socket
import time
from collections import Counter

import pytest

from rondolab import snmp
from rondolab.snmp import IF_ENTRY, IF_NUMBER, ROUTE_IF_INDEX, ROUTE_NUMBER, Master
from rondolab.testing import wait_until
from rondolab.testing.snmp import TrapSink, assert_successors

IFX_ENTRY = "1.3.6.1.2.1.31.1.1.1"
ROUTE_ENTRY = "1.3.6.1.2.1.4.24.7.1"
CIDR_ENTRY = "1.3.6.1.2.1.4.24.4.1"
CIDR_NUMBER = "1.3.6.1.2.1.4.24.3.0"
ADDR_ENTRY = "1.3.6.1.2.1.4.20.1"
ADDRESS_ENTRY = "1.3.6.1.2.1.4.34.1"


def take_address(ids):
    """Removes an InetAddressType and an InetAddress from the front of a list."""
    size = ids[1]
    address = str(ipaddress.ip_address(bytes(ids[2 : 2 + size]))) if size else None
    del ids[: 2 + size]
    return address


def served_hops(master):
    hops = Counter()
    metrics = master.walk(f"{ROUTE_ENTRY}.12")
    for index, link in master.walk(ROUTE_IF_INDEX).items():
        ids = [int(part) for part in index.split(".")]
        prefix = f"{take_address(ids)}/{ids.pop(0)}"
        del ids[: 1 + ids[0]]
        hops[prefix, take_address(ids), int(link), int(metrics[index])] += 1
    return hops


def kernel_hops(netns):
    def ip(*words):
        return json.loads(netns.run("ip", "-j", *words).stdout or "[]")

    links = {link["ifname"]: link["ifindex"] for link in ip("link")}
    hops = Counter()
    for flag, default in (("-4", "0.0.0.0/0"), ("-6", "::/0")):
        for route in ip(flag, "route"):
            prefix = str(ipaddress.ip_network(route["dst"].replace("default", default)))
            for hop in route.get("nexthops", [route]):
                gateway = hop.get("gateway") or hop.get("via", {}).get("host")
                link = 0 if "type" in route else links[hop["dev"]]
                if "dead" not in hop["flags"]:
                    hops[prefix, gateway, link, route.get("metric", 0)] += 1
    return hops


def wait_mirrored(master):
    def mirrored():
        expected = kernel_hops(master.netns)
        assert served_hops(master) == expected
        assert int(master.get(ROUTE_NUMBER)) == expected.total()
        assert int(master.get(CIDR_NUMBER)) == len(master.walk(f"{CIDR_ENTRY}.5"))
        return True

    wait_until(mirrored, 10)


def served(lab):
    netns = lab.netns("host")
    snmp.add_uplink(netns)
    master = Master(lab, netns)
    return netns, master, master.start_rondo_snmp()


@pytest.fixture(scope="module")
def small(module_lab):
    netns = module_lab.netns("host")
    snmp.add_uplink(netns)
    netns.ip(
        "link add br0 type bridge",
        "link set br0 mtu 1400 promisc on alias uplink-to-Zürich",
        "address add 10.1.0.1/24 brd + dev up1",
        "address add 10.2.0.1 peer 10.2.0.2 dev up1",
        "address add 2001:db8::1/64 dev up0",
        "address add fe80::1/64 dev up0",
        "route add default via 10.0.0.9 proto bgp",
        "route add 10.5.0.0/16 via 10.0.0.2 metric 7",
        "route add 10.5.0.0/24 via 10.0.0.2 proto ospf",
        "route add blackhole 10.6.0.0/16",
        "route add unreachable 10.7.0.0/16",
        "route add 10.8.0.0/16 nexthop via 10.0.0.10 nexthop via 10.0.0.3",
        "route add 10.9.0.0/16 via inet6 fe80::5 dev up0",
        "route add 10.10.0.0/16 via 10.0.0.2 table 7",
        "route add 2001:db8:5::/48 nexthop via fe80::5 dev up0 nexthop via fe80::5 dev up1",
        "route add 2001:db8:6::/48 via 2001:db8::6",
        "route add 2001:db8:6::/48 via 2001:db8::6 metric 5",
    )
    wait_until(lambda: netns.ip("address").count("inet6 fe80") == 3)
    master = Master(module_lab, netns)
    master.start_rondo_snmp()
    return master


def test_values_equal_those_of_snmpd(module_lab, small):
    stock = Master(module_lab, small.netns, name="stock", port=1161, own_tables=True)
    columns = {
        IF_ENTRY: [1, 2, 3, 4, 5, 6, 7, 8, 9, 14, 20, 21, 22],
        IFX_ENTRY: [1, 15, 17, 19],
        ADDR_ENTRY: [1, 2, 3, 4],
        ADDRESS_ENTRY: [3, 4, 5, 6, 7, 10, 11],
    }
    for oid in [f"{entry}.{column}" for entry in columns for column in columns[entry]]:
        assert small.run("snmpbulkwalk", oid) == stock.run("snmpbulkwalk", oid)
    assert small.get(IF_NUMBER) == stock.get(IF_NUMBER) == "4"
    route = "10.5.0.0.255.255.0.0.0.10.0.0.2"
    for column in (1, 2, 3, 4, 5, 6, 9, 10, 11, 12, 16):
        oid = f"{CIDR_ENTRY}.{column}.{route}"
        assert small.run("snmpget", oid) == stock.run("snmpget", oid)
    for column in (7, 8, 11, 12, 13, 17):
        oid = f"{ROUTE_ENTRY}.{column}.1.4.10.5.0.0.16.2.0.0.1.4.10.0.0.2"
        assert small.run("snmpget", oid) == stock.run("snmpget", oid)


@pytest.mark.parametrize(
    "table",
    [
        "ifTable",
        "ifXTable",
        "ipAddrTable",
        "ipAddressTable",
        "ipCidrRouteTable",
        "inetCidrRouteTable",
    ],
)
def test_types_and_indexes_follow_the_mibs(small, test_data, table):
    text = small.run("snmpbulkwalk", table, flags=["-OsX"], mibs=test_data / "mibs")
    assert "Wrong Type" not in text
    assert all(re.match(r"\w+(\[.*\])+ = ", line) for line in text.splitlines()), text
    text = small.run("snmptable", table, flags=["-Cf", "|"], mibs=test_data / "mibs")
    assert text.count("\n") > 4 and "?" not in text


def test_every_hop_is_a_row(small):
    wait_mirrored(small)
    types, protocols = small.walk(f"{ROUTE_ENTRY}.8"), small.walk(f"{ROUTE_ENTRY}.9")
    for index, kind, protocol in [
        ("1.4.0.0.0.0.0.2.0.0.1.4.10.0.0.9", "4", "14"),
        ("1.4.10.0.0.0.16.2.0.0.0.0", "3", "2"),
        ("1.4.10.5.0.0.24.2.0.0.1.4.10.0.0.2", "4", "13"),
        ("1.4.10.6.0.0.16.2.0.0.0.0", "5", "3"),
        ("1.4.10.7.0.0.16.2.0.0.0.0", "2", "3"),
    ]:
        assert (types[index], protocols[index]) == (kind, protocol)


def test_link_details(small):
    index = next(key for key, name in small.walk(f"{IFX_ENTRY}.1").items() if name == '"br0"')
    assert small.get(f"{IFX_ENTRY}.16.{index}") == "1"
    alias = small.run("snmpget", f"{IFX_ENTRY}.18.{index}", flags=["-Oqvx", "--hexOutputLength=0"])
    assert bytes.fromhex(alias.strip().strip('"')).decode() == "uplink-to-Zürich"


@pytest.mark.parametrize(
    "column",
    [ROUTE_IF_INDEX, f"{CIDR_ENTRY}.5", f"{ADDRESS_ENTRY}.3", f"{ADDR_ENTRY}.2", f"{IF_ENTRY}.2"],
)
def test_getnext_from_any_index_gives_the_strict_successor(small, column):
    assert_successors(small, column)


def test_sets_are_refused(small):
    assert "notWritable" in small.run("snmpset", f"{IF_ENTRY}.7.1", "i", "2", check=False)
    assert small.get(f"{IF_ENTRY}.7.1") == "1"


def test_counters_follow_traffic(small):
    oid = f"{IFX_ENTRY}.10.1"
    assert "Counter64" in small.run("snmpget", oid)
    before = int(small.get(oid))
    with small.netns.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        for _ in range(100):
            sender.sendto(bytes(50_000), ("127.0.0.1", 9))
    wait_until(lambda: int(small.get(oid)) - before >= 5_000_000)


def test_a_walk_of_counters_is_served_by_a_dump_that_does_not_last(lab):
    netns, master, daemon = served(lab)
    snmp.add_interfaces(netns, 400)
    netns.ip("link add last index 9000 type veth peer name other", "link set other up")
    netns.ip("address add 10.7.0.1/24 dev last", "link set last up")
    netns.ip("neighbour add 10.7.0.2 lladdr 2:0:0:0:0:1 dev last")
    for sent in (100_000, 200_000):
        with netns.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            for _ in range(100):
                sender.sendto(bytes(1000), ("10.7.0.2", 9))
        wait_until(lambda sent=sent: int(master.walk(f"{IFX_ENTRY}.10")["9000"]) > sent)
    octets = master.walk(f"{IFX_ENTRY}.10")
    assert len(octets) == 405 and list(octets.values()).count("0") == 400
    assert "netlink_counters" in daemon.cli("show thread cpu")
    wait_until(lambda: "netlink" not in daemon.cli("show thread timers"))


def test_one_link_local_address_on_two_links_has_two_rows(lab):
    netns, master, _ = served(lab)
    netns.ip("address add fe80::1/64 dev up0", "address add fe80::1/64 dev up1")
    address = "254.128" + ".0" * 13 + ".1"
    wait_until(lambda: master.walk(f"{ADDRESS_ENTRY}.3")[f"4.20.{address}.0.0.0.3"] == "3")
    assert master.walk(f"{ADDRESS_ENTRY}.3")[f"2.16.{address}"] == "2"
    assert_successors(master, f"{ADDRESS_ENTRY}.3")


def test_link_changes_send_traps(lab):
    netns, master, _ = served(lab)
    sink = TrapSink(master)
    netns.ip("link set up0 down")
    down = wait_until(
        lambda: [t for t in sink.traps("1.3.6.1.6.3.1.1.5.3") if f"{IF_ENTRY}.1.3" in t]
    )
    assert down == [{f"{IF_ENTRY}.1.3": "3", f"{IF_ENTRY}.7.3": "2", f"{IF_ENTRY}.8.3": "2"}]
    netns.ip("link set up0 up")
    wait_until(lambda: len(sink.traps("1.3.6.1.6.3.1.1.5.4")) == 2)
    assert 0 < int(master.get(f"{IF_ENTRY}.9.3")) <= int(master.get(snmp.SYS_UP_TIME)) + 1


def test_routes_that_the_kernel_drops_silently_leave(lab):
    netns, master, _ = served(lab)
    routes = [
        "address replace 10.0.0.1/16 dev up0",
        "address replace 10.1.0.1/16 dev up1",
        "address replace 10.9.9.9/32 dev lo",
        "nexthop replace id 5 via 10.0.0.5 dev up0",
        "route replace 20.0.0.0/24 via 10.0.0.2",
        "route replace 20.0.1.0/24 nexthop via 10.0.0.2 nexthop via 10.1.0.2",
        "route replace 20.0.2.0/24 via 10.1.0.2 src 10.9.9.9",
        "route replace 20.0.3.0/24 nhid 5",
    ]
    for change in (
        "nexthop del id 5",
        "address del 10.9.9.9/32 dev lo",
        "address del 10.0.0.1/16 dev up0",
        "link set up0 down",
    ):
        netns.ip(*routes)
        wait_mirrored(master)
        before = kernel_hops(netns)
        netns.ip(change)
        assert kernel_hops(netns) != before
        wait_mirrored(master)
    for change in ("link set up0 up", "link del up0"):
        netns.ip(change)
        wait_mirrored(master)


def random_change(rng):
    link = rng.choice(["up0", "up1"])
    if rng.random() < 0.06:
        subnet = f"10.{link[-1]}.0.1/16"
        return rng.choice(
            [
                f"link set {link} down\nlink set {link} up",
                f"address del {subnet} dev {link}\naddress add {subnet} dev {link}",
            ]
        )
    six = rng.random() < 0.5
    ends = rng.sample([(side, host) for side in (0, 1) for host in (2, 3, 4)], 2)
    one, other = (f"via fe80::{h} dev up{s}" if six else f"via 10.{s}.0.{h}" for s, h in ends)
    prefix = f"2001:db8:{rng.randrange(3)}::/48" if six else f"20.0.0.0/{rng.randrange(22, 25)}"
    verb = rng.choice(["add", "append", "prepend", "replace", "del"])
    way = rng.choice([one, one, f"dev {link}", f"nexthop {one} nexthop {other}"])
    if verb == "del" and rng.random() < 0.5:
        way = ""
    return f"route {verb} {prefix} metric {rng.randrange(1, 3)} {way}"


def test_random_changes_are_mirrored(lab):
    netns, master, _ = served(lab)
    netns.ip("address add 10.1.0.1/16 dev up1")
    rng = random.Random(5)
    for _ in range(40):
        script = "".join(f"{random_change(rng)}\n" for _ in range(8))
        netns.run("ip", "-force", "-batch", "-", input=script, check=False)
        wait_mirrored(master)


def test_an_overrun_is_counted_and_repaired(lab):
    netns, master, daemon = served(lab)
    snmp.add_routes(netns, 100)
    wait_mirrored(master)
    daemon.process.send_signal(signal.SIGSTOP)
    snmp.add_routes(netns, 20_000, first=100)
    netns.ip(*(f"route del {network}" for network in snmp.networks(50)))
    netns.ip(*(f"address add 10.1.{i // 250}.{i % 250 + 1}/32 dev up1" for i in range(2000)))
    daemon.process.send_signal(signal.SIGCONT)
    # Polls are answered from memory while the repair goes on.
    wait_until(lambda: master.get(CIDR_NUMBER) == str(20_050 + 1))
    assert daemon.json("show netlink")["ipv4Routes"]["overruns"] >= 1
    assert ".20.0.50.0.24." in master.run("snmpgetnext", f"{ROUTE_IF_INDEX}.1.4.20")
    wait_until(lambda: len(master.walk(f"{ADDR_ENTRY}.2")) == 2002)

    # Nothing is reloaded, and nothing runs, while nothing changes.
    wait_until(lambda: all(t["state"] == "current" for t in daemon.json("show netlink").values()))
    tables = daemon.json("show netlink")
    daemon.cli("clear thread cpu")
    time.sleep(1)
    assert "netlink" not in daemon.cli("show thread cpu")
    assert "netlink" not in daemon.cli("show thread timers")
    assert daemon.json("show netlink") == tables


@pytest.mark.parametrize("address", ["", "tcp:127.0.0.1:705", "tcp:localhost:705"])
def test_joins_a_master_that_starts_late_or_restarts(lab, address):
    address = address or str(lab.dir / "agentx")
    daemon = snmp.start_rondo_snmp(lab, address)
    wait_until(lambda: daemon.json("show agentx")["lastError"])
    master = Master(lab, address=address)
    snmp.wait_registered(daemon)
    master.daemon.kill()
    wait_until(lambda: daemon.json("show agentx")["state"] == "connecting")
    master.daemon.start()
    assert snmp.wait_registered(daemon).json("show agentx")["sessions"] == 2
    assert master.get(IF_NUMBER) == "1"


def test_takes_tables_over_from_a_stock_snmpd_and_gives_them_back(lab):
    lab.root.ip("link set lo alias ours")
    master = Master(lab, own_tables=True)
    daemon = master.start_rondo_snmp()
    assert master.walk(f"{IFX_ENTRY}.18") == {"1": '"ours"'}
    assert daemon.json("show agentx")["getNexts"] > 0
    second = snmp.start_rondo_snmp(lab, master.address, name="second")
    wait_until(lambda: "another subagent serves it" in second.log())
    assert set(second.json("show agentx")["subtrees"].values()) == {"refused"}
    assert second.stop() == 0 and daemon.stop() == 0
    assert master.get(IF_NUMBER) == "1"


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("tcp:127.0.0.1", "expected tcp:HOST:PORT"),
        ("tcp:127.0.0.1:70000", "1 to 65535"),
        ("udp:127.0.0.1:705", "expected a socket's path"),
        ("", "empty"),
        ("/" + "x" * 200, "107 bytes"),
    ],
)
def test_a_bad_address_is_refused(module_lab, address, reason):
    flags = ["--vty_socket", module_lab.dir, "-i", module_lab.dir / "pid"]
    result = module_lab.root.run("rondo-snmp", "--agentx", address, *flags, check=False)
    assert result.returncode != 0 and reason in result.stderr
