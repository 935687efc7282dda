"""MRT files in and out, with bgpdump as the judge."""

import bz2
import gzip
import os
import random
import re
import signal
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address
from itertools import product

import pytest

from rondolab.testing import awaiting_speaker, wait_until, wire

CONFIG = awaiting_speaker(64999)

PUBLIC_FILES = {
    "mrt/bview.20020722.2337.gz": "",
    "mrt/rib.20080501.0644_firstMB.bz2": "cut off",
    "mrt/rib.20140523.head.gz": "",
    "mrt/rib6.20151101.head.gz": "",
    "mrt/updates.20070211.0141.gz": "Skipped 151 records of other address families",
    "mrt/updates.20160811.1600.gz": "1956 withdrawals",
    "mrt/updates.et-header.2015.gz": "",
    "mrt/daemons/bird-mrtdump_bgp": "",
    "mrt/daemons/bird-mrtdump_rib": "",
    "mrt/daemons/bird6-mrtdump_rib": "",
    "mrt/daemons/bview.ipv4_unicast_add_path.gz": "",
    "mrt/daemons/openbgpd_bgp": "of other address families",
    "mrt/daemons/openbgpd_rib_table": "",
    "mrt/daemons/openbgpd_rib_table-v2": "Skipped 2 records of other address families",
    "mrt/daemons/quagga_bgp": "of other address families",
    "mrt/daemons/quagga_rib": "",
    "youtube-2008/updates.20080224.1839.bz2": "of other address families",
}


def bgpdump(path):
    return subprocess.run(["bgpdump", "-mv", path], capture_output=True, text=True).stdout


def table(lines):
    """The routes that bgpdump's lines leave standing: {peer: {(prefix, path id): attributes}}."""
    peers = {}
    # A missing next hop is written back as zero.
    for origin, nothing in product(("IGP", "INCOMPLETE"), ("255.255.255.255", "0.0.0.0", "::")):
        lines = lines.replace(f"|{origin}|{nothing}|", f"|{origin}||")
    # bgpdump misreads the 4-byte AGGREGATOR that OpenBGPD puts in a TABLE_DUMP.
    lines = lines.replace("|0 253.232.192.168|", "|65000 192.168.0.15|")
    for line in lines.splitlines():
        kind, _, action, peer, asn, prefix, *rest = line.split("|", 6)
        rest, path_id = "".join(rest), "0"
        routes = peers.setdefault(peer, {})
        if kind.endswith("_AP") and action != "STATE":
            path_id, _, rest = rest.partition("|")
        if action == "W":
            routes.pop((prefix, path_id), None)
        elif action != "STATE":
            routes[prefix, path_id] = f"{asn}|{rest}"
        elif prefix == "6" and rest != "6":
            routes.clear()
    return {peer: routes for peer, routes in peers.items() if routes}


def without_multicast(path, copy):
    """bgpdump -m prints multicast routes as if they were unicast, so it must not see them."""
    if not path.name.startswith("updates.200"):
        return path
    data, at = (gzip if path.suffix == ".gz" else bz2).decompress(path.read_bytes()), 0
    with copy.open("wb") as out:
        while at < len(data):
            one = data[at : at + 12 + int.from_bytes(data[at + 8 : at + 12])]
            if not re.search(rb"(?s)(\x80[\x0e\x0f]|\x90[\x0e\x0f].).\x00[\x01\x02]\x02", one):
                out.write(one)
            at += len(one)
    return copy


def record(kind, subtype, body):
    return struct.pack("!IHHI", 1700000000, kind, subtype, len(body)) + body


def bgp4mp(peer, payload, subtype=4):
    header = struct.pack("!IIHH4s4x", 65010, 64999, 0, 1, ip_address(peer).packed)
    return record(16, subtype, header + payload)


def announced(peer, *prefixes):
    return bgp4mp(peer, wire.announcement(prefixes, [65010, 7], "192.0.2.9"))


def holders(router):
    return {
        prefix: sorted(path["peerId"] for path in paths)
        for prefix, paths in router.routes().items()
    }


@pytest.fixture(scope="module")
def shared_router(module_lab):
    return module_lab.sim("r1", CONFIG, "127.0.0.1")


@pytest.fixture
def router(shared_router):
    yield shared_router
    shared_router.cli("bgp unload mrt")


def load(router, content, options=""):
    path = router.dir / "input"
    path.write_bytes(content)
    return router.cli(f"bgp load mrt {path} {options}", check=False)


@pytest.mark.parametrize("name", PUBLIC_FILES)
def test_public_files_survive_a_round_trip(router, test_data, name):
    original = without_multicast(test_data / name, router.dir / "unicast")
    with ThreadPoolExecutor() as pool:
        expected = pool.submit(lambda: table(bgpdump(original)))
        report = router.cli(f"bgp load mrt {test_data / name}")
        router.cli(f"bgp dump mrt {router.dir}/dump")
    assert PUBLIC_FILES[name] in report
    assert ("%" in report) == (PUBLIC_FILES[name] == "cut off"), report
    found, expected = table(bgpdump(router.dir / "dump")), expected.result()
    assert found.keys() == expected.keys()
    for peer, routes in expected.items():
        assert not list(routes.items() ^ found[peer].items())[:5]


def test_updates_withdrawals_and_session_losses_apply_in_order(router):
    content = (
        announced("10.0.0.2", "10.1.0.0/16", "10.2.0.0/16")
        + announced("10.0.0.3", "10.1.0.0/16", "10.3.0.0/16")
        + bgp4mp("10.0.0.2", wire.update(withdraw=["10.2.0.0/16"]))
        + bgp4mp("10.0.0.2", struct.pack("!HH", 4, 1), subtype=5)
        + bgp4mp("10.0.0.3", struct.pack("!HH", 6, 1), subtype=5)
        + announced("10.0.0.3", "10.4.0.0/16")
    )
    assert "5 routes, 1 withdrawal, 1 lost session from 6 records" in load(router, content)
    assert holders(router) == {"10.1.0.0/16": ["10.0.0.2"], "10.4.0.0/16": ["10.0.0.3"]}
    assert (
        router.routes()["10.1.0.0/16"][0].items() >= {"path": "65010 7", "bestpath": True}.items()
    )
    router.cli("bgp unload mrt")
    load(router, content, "peer 10.0.0.3")
    assert holders(router) == {"10.4.0.0/16": ["10.0.0.3"]}
    assert "nothing from peer 10.0.0.4" in load(router, content, "peer 10.0.0.4")


def test_the_report_names_what_was_skipped(router):
    multicast = record(13, 3, bytes(7)) + record(13, 9, bytes(7)) + record(13, 5, bytes(7))
    evpn = record(13, 6, struct.pack("!IHB", 0, 25, 70))
    vpn = bgp4mp("10.0.0.2", wire.update((), [wire.attribute(0x80, 15, b"\0\1\x80")]))
    sent = bgp4mp("10.0.0.2", wire.keepalive(), subtype=7)
    others = b"".join(record(11, subtype, b"") for subtype in range(7))
    _, families, types = load(router, multicast + evpn + vpn + sent + others).splitlines()
    assert families == (
        "Skipped 5 records of other address families (only IP unicast is loaded): "
        "2 of IPv4 multicast; 1 of IPv6 multicast; 1 of AFI 25 SAFI 70; 1 of IPv4 VPN"
    )
    assert "8 records of other types: 1 of type 16 subtype 7, which the recorder" in types
    assert types.endswith("1 of type 11 subtype 4; 2 others")


@pytest.mark.parametrize(("kind", "peer"), [(5, "10.0.0.2"), (9, "2001:db8::2"), (10, "::2")])
def test_the_types_from_before_bgp4mp(router, kind, peer):
    end = (65010).to_bytes(2) + ip_address(peer).packed
    attributes = [wire.origin(), wire.as_path(65010, 7, width=2), wire.next_hop("192.0.2.9")]
    update = record(kind, 1, end * 2 + wire.update(["10.1.0.0/16"], attributes)[19:])
    assert load(router, record(kind, 7, end * 2) + update).count("\n") == 1
    assert holders(router) == {"10.1.0.0/16": [peer]}
    assert router.routes()["10.1.0.0/16"][0]["path"] == "65010 7"
    assert "1 lost session" in load(router, record(kind, 3, end + struct.pack("!HH", 6, 1)))
    wait_until(lambda: not router.routes())


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress])
def test_a_cut_file_loads_up_to_the_cut(router, pack):
    first, second = (pack(announced("10.0.0.2", f"10.{n}.0.0/16")) for n in (1, 2))
    assert "cut off" in load(router, first + second[: len(second) // 2])
    assert list(router.routes()) == ["10.1.0.0/16"]
    assert "%" not in load(router, first + second)
    assert len(router.routes()) == 2


def test_bad_files_are_named_and_a_bad_record_costs_only_itself(router):
    good = announced("10.0.0.2", "10.1.0.0/16")
    os.mkfifo(router.dir / "fifo")
    for name, reason in [("missing", "No such file"), ("fifo", "not a regular file")]:
        assert reason in router.cli(f"bgp load mrt {router.dir}/{name}", check=False)
    assert "No such file" in router.cli(f"bgp dump mrt {router.dir}/no/where", check=False)
    assert "not a regular file" in router.cli(f"bgp dump mrt {router.dir}/fifo", check=False)
    assert "not an MRT file" in load(router, b"TABLE_DUMP2|1400824800|B|12.0.1.63\n")
    assert "Loaded 0 routes" in load(router, b"")
    assert "damaged" in load(router, gzip.compress(good)[:-8] + bytes(8))
    assert f"at byte {len(good)}" in load(router, good + good[:8] + b"\xff" * 8)
    router.cli("bgp unload mrt")
    report = load(router, record(13, 2, bytes(3)) + record(11, 0, b"ospf") + good)
    assert "the first is in record 1" in report and "1 record of other types" in report
    assert list(router.routes()) == ["10.1.0.0/16"]


def test_damaged_files_never_harm_the_daemon(router):
    ipv6 = wire.announcement(["2001:db8::/32"], [1, 2], "2001:db8::1", wire.communities("1:2"))
    updates = announced("10.0.0.2", "10.1.0.0/16") + bgp4mp("10.0.0.3", ipv6)
    load(router, updates)
    router.cli(f"bgp dump mrt {router.dir}/dump")
    whole, dice = (router.dir / "dump").read_bytes() + updates, random.Random(1)
    for _ in range(300):
        damaged = bytearray(whole)
        for _ in range(3):
            damaged[dice.randrange(len(whole))] = dice.choice([0, 1, 2, 8, 16, 128, 255])
        assert load(router, damaged).startswith(("Loaded", "% Cannot read"))
    assert router.cli(f"bgp dump mrt {router.dir}/dump").startswith("Wrote")


@pytest.mark.parametrize("name", ["dump.gz", "dump.bz2"])
def test_a_dump_is_compressed_by_its_name(router, name):
    load(router, announced("10.0.0.2", "10.1.0.0/16"))
    assert "Wrote 1 route for 1 prefix" in router.cli(f"bgp dump mrt {router.dir}/{name}")
    assert (router.dir / name).read_bytes()[:2] in (b"\x1f\x8b", b"BZ")
    assert "|10.0.0.2|65010|10.1.0.0/16|65010 7|IGP|192.0.2.9|" in bgpdump(router.dir / name)


def test_loaded_routes_reach_a_peer_whose_updates_are_logged(lab):
    log = lab.dir / "updates.mrt"
    line = f"dump bgp updates-et {log} 3600"
    r1 = lab.sim("r1", f"{line}\n{CONFIG}", "127.0.0.1")
    assert line in r1.cli("show running-config")
    load(r1, announced("10.0.0.2", "10.1.0.0/16"))
    peer = lab.speaker("127.0.0.9", 65009).connect("127.0.0.1")
    peer.establish()
    assert peer.expect_update().as_path() == [64999, 65010, 7]
    peer.send(wire.announcement(["2001:db8::/32"], [65009], "2001:db8::9"))
    live = wait_until(lambda: table(bgpdump(log)))
    assert list(live["127.0.0.9"]) == [("2001:db8::/32", "0")]
    r1.cli(f"bgp dump mrt {lab.dir}/dump")
    assert table(bgpdump(lab.dir / "dump"))["127.0.0.9"] == live["127.0.0.9"]
    peer.send(wire.notification(6, 2))
    wait_until(lambda: not table(bgpdump(log)))
    r1.configure("no dump bgp updates")
    assert "dump bgp" not in r1.cli("show running-config")


def test_periodic_dumps_get_a_file_each(router):
    assert "Bad interval" in router.cli("configure", "dump bgp routes-mrt x 5y", check=False)
    load(router, announced("10.0.0.2", "10.1.0.0/16"))
    router.configure(f"dump bgp routes-mrt {router.dir}/rib.%s.mrt 1")
    wait_until(lambda: len(list(router.dir.glob("rib.*.mrt"))) >= 2)
    router.configure("no dump bgp routes-mrt")
    assert all("10.1.0.0/16" in bgpdump(path) for path in router.dir.glob("rib.*.mrt"))


def test_a_full_disk_costs_only_the_file(lab):
    small = lab.dir / "small"
    small.mkdir()
    lab.root.run("mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", small)
    r1 = lab.sim("r1", f"dump bgp all {small}/log\n{CONFIG}", "127.0.0.1")
    peer = lab.speaker("127.0.0.9", 65009).connect("127.0.0.1")
    peer.establish()
    for n in range(200):
        peer.send(wire.announcement([f"10.{n}.0.0/16"], [65009], "192.0.2.9"))
    wait_until(lambda: "MRT records were lost" in r1.log())
    lab.root.run("dd", "if=/dev/zero", f"of={small}/filler", "count=9", check=False)
    for name in ("dump", "dump.gz", "dump.bz2"):
        assert "No space left" in r1.cli(f"bgp dump mrt {small}/{name}", check=False)
    assert lab.root.run("ls", small).stdout.split() == ["filler", "log"]
    assert r1.json("show bgp ipv4 unicast summary")["peers"]["127.0.0.9"]["pfxRcd"] == 200


def test_a_log_marks_path_identifiers_by_family_and_follows_a_reload(lab):
    log = lab.dir / "log"
    r1 = lab.sim("r1", f"dump bgp all {log}\n{CONFIG}", "127.0.0.1")
    peer = lab.speaker("127.0.0.9", 65009).connect("127.0.0.1")
    ipv4_add_path = wire.capability(69, b"\0\1\1\2")
    peer.establish(capabilities=[wire.multiprotocol(1), wire.multiprotocol(2), ipv4_add_path])
    common = [wire.origin(), wire.as_path(65009, width=2)]
    peer.send(
        wire.update(b"\0\0\0\7\x08\x0a", [*common, wire.next_hop("192.0.2.9")]),
        wire.update((), [*common, wire.mp_reach(["2001:db8::/32"], "2001:db8::9")]),
    )
    expected = {("10.0.0.0/8", "7"), ("2001:db8::/32", "0")}
    wait_until(lambda: table(bgpdump(log))["127.0.0.9"].keys() == expected)
    next(r1.dir.glob("*.conf")).write_text(CONFIG)
    r1.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "dump bgp" not in r1.cli("show running-config"))


def test_a_load_outlives_its_client_but_not_its_router(lab):
    r1 = lab.sim("r1", f"log stdout informational\n{CONFIG}", "127.0.0.1")
    (lab.dir / "long").write_bytes(announced("10.0.0.2", "10.1.0.0/16") * 100000)
    command = f"bgp load mrt {lab.dir}/long\0".encode()
    with r1.vty() as session:
        session.socket.sendall(command)
        wait_until(r1.routes)
    with r1.vty() as session:
        assert "Loaded 100000 routes" in session.run(f"bgp load mrt {lab.dir}/long")
        r1.cli("bgp unload mrt")
        session.socket.sendall(command)
        wait_until(r1.routes)
        r1.configure("no router bgp")
        assert re.search(b"Gave up|Loaded", session.socket.recv(4096))
    assert "No BGP process" in r1.cli(command[:-1].decode(), check=False)
