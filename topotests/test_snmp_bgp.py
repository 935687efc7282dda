"""bgpd-sim's SNMP module behind the real snmpd."""

import itertools
import re
import signal
import subprocess
import threading

import pytest

from rondolab import packed, snmp
from rondolab.errors import LabError
from rondolab.snmp import BGP_PATH_ORIGIN, BGP_PEER_STATE, Master
from rondolab.testing import wait_until, wire
from rondolab.testing.snmp import TrapSink, assert_successors

BGP = "1.3.6.1.2.1.15"
PEER, PATH = f"{BGP}.3.1", f"{BGP}.6.1"
V2 = "1.3.6.1.3.5.1"
V2_PEER, V2_GAUGES, V2_NLRI = f"{V2}.1.2.1", f"{V2}.1.8.1", f"{V2}.1.9.1"
SIX = "1.2.16.32.1.13.184" + ".0" * 11 + ".9"  # the instance, and 2001:db8::9
BASE = """agentx
router bgp 65001
 bgp router-id 10.0.0.1
 no bgp ebgp-requires-policy
"""


def serve(lab, master, config):
    return snmp.wait_registered(lab.sim("r1", BASE + config, args=master.module_flags()))


def establish(lab, address, asn, router="127.0.0.1", router_id=""):
    peer = lab.speaker(address, asn, router_id).connect(router)
    peer.establish()
    return peer


def passive(*peers):
    return "".join(f" neighbor {p} remote-as {asn}\n neighbor {p} passive\n" for p, asn in peers)


@pytest.fixture(scope="module")
def master(module_lab):
    lab = module_lab
    lab.root.ip("address add 2001:db8::1/128 dev lo", "address add 2001:db8::9/128 dev lo")
    master = Master(lab)
    config = passive(
        *((address, 65100) for address in ("200.0.0.1", "10.0.0.10", "9.0.0.1", "10.0.0.2")),
        ("127.0.0.10", 65010),
        ("127.0.0.9", 4200000002),
        ("2001:db8::9", 65009),
    )
    config += """ neighbor 9.0.0.1 shutdown
 neighbor 127.0.0.10 timers 7 21
 neighbor 127.0.0.10 description to "the" core
 network 192.0.2.0/24
 address-family ipv6 unicast
  neighbor 2001:db8::9 activate
"""
    router = serve(lab, master, config)
    prefixes = ["10.0.0.0/24", "10.0.0.0/8", "10.0.0.0/16", "0.0.0.0/0"]
    extra = [
        wire.med(50),
        wire.attribute(wire.TRANSITIVE, 6, b""),
        wire.attribute(0xC0, 7, (70000).to_bytes(4) + bytes([1, 2, 3, 4])),
        wire.attribute(0xE0, 200, b"\1\2"),
    ]
    wide = establish(lab, "127.0.0.9", 4200000002)
    wide.send(wire.announcement(prefixes, [4200000002, 7], "10.9.9.9", *extra))
    narrow = establish(lab, "127.0.0.10", 65010)
    narrow.send(wire.announcement(prefixes, [65010], "10.9.9.10"))
    narrow.send(wire.announcement(["20.0.0.0/8"], [65010, *range(1000, 1299)], "10.9.9.10"))
    six = establish(lab, "2001:db8::9", 65009, "2001:db8::1", "9.9.9.9")
    six.send(wire.announcement(["2001:db8:5::/48", "::/0"], [65009], "2001:db8::9"))
    wait_until(
        lambda: sum(map(len, router.routes().values())) == 10 and len(router.routes("ipv6")) == 2
    )
    return master


def octets(master, oid):
    text = master.run("snmpget", oid, flags=["-Oqvx", "--hexOutputLength=0"])
    return bytes.fromhex(text.strip().strip('"'))


def row(master, entry, index):
    cells = (name.partition(".") + (value,) for name, value in master.walk(entry).items())
    return {int(column): value for column, _, rest, value in cells if rest == index}


def test_scalars(master):
    assert octets(master, f"{BGP}.1.0") == b"\x10"
    assert (master.get(f"{BGP}.2.0"), master.get(f"{BGP}.4.0")) == ("65001", "10.0.0.1")


def test_peers_come_in_numeric_order(master):
    states = master.walk(BGP_PEER_STATE)
    assert list(states) == [
        "9.0.0.1",
        "10.0.0.2",
        "10.0.0.10",
        "127.0.0.9",
        "127.0.0.10",
        "200.0.0.1",
    ]
    assert [states[peer] for peer in ("9.0.0.1", "10.0.0.2", "127.0.0.9")] == ["1", "3", "6"]


def test_peer_columns(master):
    up, down = row(master, PEER, "127.0.0.10"), row(master, PEER, "9.0.0.1")
    expected = {1: "127.0.0.10", 3: "2", 4: "4", 5: "127.0.0.1", 6: "179", 7: "127.0.0.10"}
    expected |= {9: "65010", 10: "2", 15: "1", 17: "120", 18: "21", 19: "7", 20: "21", 21: "7"}
    assert len(up) == 24 and expected.items() <= up.items() and int(up[12]) >= 4
    assert {1: "0.0.0.0", 3: "1", 4: "0", 16: "0", 18: "0", 20: "180"}.items() <= down.items()
    assert octets(master, f"{V2_PEER}.14.1.1.4.127.0.0.10") == b'to "the" core'


def test_a_four_byte_as(master):
    assert master.get(f"{PEER}.9.127.0.0.9") == "23456"
    assert master.get(f"{V2_PEER}.10.1.1.4.127.0.0.9") == "4200000002"
    assert octets(master, f"{PATH}.5.10.0.0.0.8.127.0.0.9") == bytes.fromhex("0202 5ba0 0007")
    nlri = "1.1.1.1.4.10.0.0.0.8.1.4.127.0.0.9.1"
    assert octets(master, f"{V2_NLRI}.24.{nlri}") == bytes.fromhex("0202 fa56ea02 00000007")
    expected = {
        7: "2",
        8: "100",
        9: "1",
        16: "1",
        17: "50",
        20: "70000",
        22: "2",
        23: '"4200000002 7"',
    }
    assert expected.items() <= row(master, V2_NLRI, nlri).items()


def test_path_columns(master):
    full, plain = (row(master, PATH, f"10.0.0.0.16.127.0.0.{host}") for host in (9, 10))
    expected = {1: "127.0.0.9", 2: "16", 3: "10.0.0.0", 4: "1", 6: "10.9.9.9", 7: "50", 8: "-1"}
    expected |= {9: "1", 10: "23456", 11: "1.2.3.4", 12: "100", 13: "1"}
    assert expected.items() <= full.items()
    assert {4: "1", 7: "-1", 9: "2", 10: "0", 13: "2", 14: '""'}.items() <= plain.items()
    assert octets(master, f"{PATH}.14.10.0.0.0.16.127.0.0.9") == b"\xe0\xc8\2\1\2"
    assert octets(master, f"{PATH}.5.192.0.2.0.24.0.0.0.0") == b"\2\0"


def test_a_long_as_path_is_cut_between_numbers(master):
    narrow = octets(master, f"{PATH}.5.20.0.0.0.8.127.0.0.10")
    assert (len(narrow), narrow[:2]) == (254, bytes([2, 126]))
    nlri = "1.1.1.1.4.20.0.0.0.8.1.4.127.0.0.10.1"
    text = octets(master, f"{V2_NLRI}.23.{nlri}")
    assert len(text) == 255 and text.endswith(b"...")
    assert len(octets(master, f"{V2_NLRI}.24.{nlri}")) == 2 * 2 + 4 * 300


def test_ipv6(master):
    assert {2: "2", 6: "179", 7: "65001", 10: "65009", 13: "6"}.items() <= row(
        master, V2_PEER, SIX
    ).items()
    assert row(master, V2_GAUGES, f"{SIX}.2.1")[3] == "2"
    nlri = f"1.2.1.2.16.32.1.13.184.0.5{'.0' * 10}.48.{SIX[2:]}.1"
    assert {7: "1", 10: "2", 12: "0"}.items() <= row(master, V2_NLRI, nlri).items()


def test_nested_prefixes_come_in_order(master):
    rows = [f"10.0.0.0.{length}.127.0.0.{host}" for length in (8, 16, 24) for host in (9, 10)]
    assert list(master.walk(BGP_PATH_ORIGIN))[2:8] == rows


@pytest.mark.parametrize(
    "column", [BGP_PEER_STATE, BGP_PATH_ORIGIN, f"{V2_PEER}.13", f"{V2_GAUGES}.3", f"{V2_NLRI}.9"]
)
def test_getnext_from_any_index_gives_the_strict_successor(master, column):
    assert_successors(master, column)


def test_types_and_indexes_follow_the_mibs(master, test_data):
    for root in (BGP, V2):
        flags = ["-OsX", "--hexOutputLength=0"]
        text = master.run("snmpbulkwalk", root, flags=flags, mibs=test_data / "mibs")
        assert "Wrong Type" not in text and text.count("\n") > 200
        for line in re.findall(".* = ", text):
            assert re.match(r"bgp\w+(\.0|(\[.*\])+) = ", line)
    for table in ("bgpPeerTable", "bgp4PathAttrTable", "bgp4V2PeerTable", "bgp4V2NlriTable"):
        flags = ["-Cf", "|", "--hexOutputLength=0"]
        text = master.run("snmptable", table, flags=flags, mibs=test_data / "mibs")
        assert text.count("\n") > 8 and "|?" not in text


def test_notifications(lab):
    lab.root.ip("address add 2001:db8::1/128 dev lo", "address add 2001:db8::9/128 dev lo")
    master = Master(lab)
    sink = TrapSink(master)
    router = serve(lab, master, passive(("127.0.0.9", 65009), ("2001:db8::9", 65009)))
    four = establish(lab, "127.0.0.9", 65009)
    six = establish(lab, "2001:db8::9", 65009, "2001:db8::1", "9.9.9.9")
    [up] = wait_until(lambda: sink.traps(f"{BGP}.0.1"))
    assert list(up.items()) == [
        (f"{PEER}.7.127.0.0.9", "127.0.0.9"),
        (f"{PEER}.14.127.0.0.9", '"00 00 "'),
        (f"{PEER}.2.127.0.0.9", "6"),
    ]
    assert wait_until(lambda: sink.traps(f"{V2}.0.1"))[0][f"{V2_PEER}.13.{SIX}"] == "6"

    four.send(wire.notification(6, 4))
    six.send(wire.notification(6, 2, b"\5later"))
    [down] = wait_until(lambda: sink.traps(f"{BGP}.0.2"))
    assert list(down.values()) == ["127.0.0.9", '"06 04 "', "1"]
    [down] = wait_until(lambda: sink.traps(f"{V2}.0.2"))
    assert list(down.values())[3:] == ["6", "2", '"later"']

    wait_until(lambda: master.get(f"{BGP_PEER_STATE}.127.0.0.9") == "3")
    establish(lab, "127.0.0.9", 65009)
    router.wait_established("127.0.0.9")
    router.configure("router bgp 65001\nno neighbor 127.0.0.9")
    assert wait_until(lambda: sink.traps(f"{BGP}.0.2")[1])[f"{PEER}.14.127.0.0.9"] == '"06 03 "'


def test_the_agentx_line(lab):
    master = Master(lab)
    router = serve(lab, master, "")
    assert "\nagentx\n" in router.cli("show running-config")
    path = router.dir / "bgpd.conf"
    path.write_text(BASE.replace("10.0.0.1", "10.0.0.7"))
    router.process.send_signal(signal.SIGHUP)
    wait_until(lambda: master.get(f"{BGP}.4.0") == "10.0.0.7")
    assert router.json("show agentx")["sessions"] == 1
    path.write_text(BASE.replace("agentx", ""))
    router.process.send_signal(signal.SIGHUP)
    # A request that is in flight when the subagent leaves gets genError.
    wait_until(lambda: "No Such" in master.run("snmpget", f"{BGP}.4.0", check=False))
    assert "agentx" not in router.cli("show running-config")
    router.configure("agentx")
    snmp.wait_registered(router).configure("no router bgp")
    assert master.get(f"{BGP}.2.0") == "0"
    router.configure("no agentx")
    assert "State: stopped" in router.cli("show agentx")


def test_a_stopped_master_blocks_nothing(lab):
    master = Master(lab)
    addresses = [f"127.0.{1 + i // 250}.{1 + i % 250}" for i in range(500)]
    group = " neighbor G peer-group\n neighbor G remote-as 65009\n bgp listen limit 1000\n"
    router = serve(lab, master, group + " bgp listen range 127.0.0.0/16 peer-group G\n")
    master.pause(True)
    for _ in range(5):
        peers = [establish(lab, address, 65009) for address in addresses]
        wait_until(lambda: len(router.established()) == 500)
        router.cli("clear bgp *")
        for peer in peers:
            peer.close()
    status = router.json("show agentx")
    assert status["notificationsQueued"] <= 4096 + 16
    assert status["notificationsQueued"] + status["notificationsDropped"] == 5000
    master.pause(False)
    wait_until(lambda: router.json("show agentx")["notificationsQueued"] == 0)
    assert master.get(f"{BGP}.2.0") == "65001"


def test_a_walk_increases_while_routes_churn(lab):
    master = Master(lab)
    router = serve(lab, master, passive(("127.0.0.9", 65009), ("127.0.0.10", 65010)))
    steady, fickle = establish(lab, "127.0.0.9", 65009), establish(lab, "127.0.0.10", 65010)
    networks = list(snmp.networks(6000))
    for start in range(0, 6000, 1000):
        steady.send(wire.announcement(networks[start : start + 1000 : 2], [65009], "10.9.9.9"))
    wait_until(lambda: len(router.routes()) == 3000)
    slices = [networks[start::7] for start in range(7)]
    changes = [wire.announcement(some, [65010], "10.9.9.10") for some in slices]
    changes += [wire.update(withdraw=some) for some in slices]
    done = threading.Event()

    def churn():
        for change in itertools.cycle(changes):
            fickle.send(change)
            if done.wait(0.03):
                return

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        rows = master.walk(BGP_PATH_ORIGIN)
    finally:
        done.set()
        thread.join()
    assert sum(index.endswith(".127.0.0.9") for index in rows) == 3000 < len(rows)
    assert len(router.established()) == 2


def test_a_walk_crosses_long_runs_of_filtered_prefixes(lab):
    master = Master(lab)
    networks = list(snmp.networks(14000))
    kept = [networks[4096], networks[4097], networks[9000]]
    config = passive(("127.0.0.9", 65009)) + " neighbor 127.0.0.9 soft-reconfiguration inbound\n"
    config += " neighbor 127.0.0.9 prefix-list KEPT in\n"
    config += "".join(f"ip prefix-list KEPT permit {network}\n" for network in kept)
    router = serve(lab, master, config)
    peer = establish(lab, "127.0.0.9", 65009)
    for start in reversed(range(0, len(networks), 500)):
        peer.send(wire.announcement(networks[start : start + 500], [65009], "10.9.9.9"))
    wait_until(lambda: master.get(f"{PEER}.10.127.0.0.9") == "28" and len(router.routes()) == 3)
    indexes = [str(network).replace("/", ".") for network in kept]
    rows = [f"{column}.{index}.127.0.0.9" for column in range(1, 15) for index in indexes]
    assert list(master.walk(PATH)) == rows
    assert list(master.walk(f"{V2_NLRI}.9")) == [f"1.1.1.1.4.{i}.1.4.127.0.0.9.1" for i in indexes]
    assert_successors(master, BGP_PATH_ORIGIN)


@pytest.mark.parametrize("mode", ["packed", "netns"])
def test_a_scenarios_router_can_be_polled(rondo_lab, tmp_path, mode):
    def walk(oid):
        words = f"snmpwalk -v2c -cpublic -Oqv 127.0.0.1 {oid}".split()
        return rondo_lab("exec", "AS2", "env", "MIBS=", *words).stdout.split()

    (tmp_path / "s.yaml").write_text(
        "topology: {routers: {a: 1, b: 2, c: 3}, links: [[a, b], [b, c]]}\nclock: virtual\n"
        "events: [{announce: {as: 1, prefix: 192.0.2.0/24}}]"
    )
    assert "exec b snmpwalk" in rondo_lab("up", "s.yaml", "--mode", mode, "--snmp", "AS2").stdout
    try:
        assert walk(BGP_PEER_STATE) == ["6", "6"]
        lines = "conf t", "router bgp 3", "no bgp network import-check", "network 198.51.100.0/24"
        rondo_lab("vtysh", "c", *(word for line in lines for word in ("-c", line)))
        wait_until(lambda: walk(f"{PATH}.3") == ["192.0.2.0", "198.51.100.0"])
    finally:
        rondo_lab("down")


def test_a_packed_process_has_one_module(lab):
    master, control = Master(lab), packed.launch(lab)
    sink = TrapSink(master)
    routers = [(1, False), (2, False)]
    packed.load(lab, control, routers, [(0, 1, "p", 1000)], clock="virtual", keepalive=60, hold=180)
    for name, reason in ("absent", "cannot load module"), ("snmp:udp:x", "expected a socket"):
        with pytest.raises(LabError, match=reason):
            control.request("module", router=0, name=name)
    control.request("module", router=1, name=f"snmp:{master.address}")
    with pytest.raises(LabError, match="already has a module"):
        control.request("module", router=0, name="snmp")
    control.request("configure", router=1, text="agentx")
    wait_until(lambda: master.get(snmp.BGP_LOCAL_AS) == "2")
    hour = 3600 * 10**6
    wait_until(lambda: control.run("time", hour)["now_us"] == hour)
    assert 3500 < int(*master.walk(f"{PEER}.16").values()) <= 3600
    assert wait_until(lambda: sink.traps(f"{BGP}.0.1"))
    assert "Sessions opened: 1" in control.request("command", router=1, text="show agentx")["text"]
    assert "snmp" in control.request("command", router=1, text="show modules")["text"]
    assert "snmp" not in control.request("command", router=0, text="show modules")["text"]
    assert "not loaded for" in control.request("command", router=0, text="show agentx")["text"]
    control.close()
    assert control.daemon.process.poll(10) == 0


def test_the_demonstration(prefix):
    words = [prefix / "bin/rondo-lab", "snmp", "--routes", "500", "--interfaces", "10", "--shell"]
    typed = f"snmpget -v2c -cpublic -Oqv 127.0.0.1 {BGP}.2.0\n"
    text = subprocess.run(words, input=typed, capture_output=True, text=True, check=True).stdout
    assert f"{snmp.IF_NUMBER} = INTEGER: 13\n" in text
    assert f"{BGP_PATH_ORIGIN}.203.0.113.0.24.127.0.0.2 = INTEGER: 1\n" in text
    assert text.endswith("\n65001\n")
