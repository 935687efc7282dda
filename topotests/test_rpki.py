"""Origin validation and ASPA verification, and the files that they go by."""

import csv
import gzip
import json
import random
import signal
from ipaddress import ip_network

import pytest

from rondolab.testing import wait_until, wire
from rondolab.testing.rpki import FILTER, ROUTER, connect, listed, roas, states


def test_validation_agrees_with_a_scan(lab):
    dice = random.Random(1)

    def network(shortest):
        address = 10 << 24 | dice.getrandbits(16) << 8
        return ip_network((address, dice.randint(shortest, 24)), strict=False)

    records = [
        (dice.randrange(4), net, dice.randint(net.prefixlen, 24))
        for net in (network(17) for _ in range(150))
    ]
    records += [(1, ip_network("10.0.0.0/10"), 18)]
    # Enough others for the directory to be built.
    padding = [(9, f"20.{n >> 8}.{n & 255}.0/24", 24) for n in range(5000)]
    (lab.dir / "a").write_text(roas(*((a, str(n), m) for a, n, m in records[50:]), *padding))
    (lab.dir / "b").write_text("".join(f"{a},{n},{m}\n" for a, n, m in records[:50]))
    r1 = lab.sim("r1", f"rpki\n roa-file {lab.dir}/a\n roa-file {lab.dir}/b\n{ROUTER}", "127.0.0.1")
    peer, expected = connect(lab), {}
    for origin in (1, 2, 3):
        routes = [network(9) for _ in range(400)]
        peer.send(wire.announcement([str(net) for net in routes], [65009, origin], "192.0.2.9"))
        for route in routes:
            found = [
                a == origin and route.prefixlen <= m for a, n, m in records if route.subnet_of(n)
            ]
            expected[str(route)] = "valid" if any(found) else "invalid" if found else "notfound"
    assert set(expected.values()) == {"valid", "invalid", "notfound"}
    wait_until(lambda: states(r1) == expected)


def test_new_roas_apply_without_a_refresh(lab):
    path = lab.dir / "roas"
    path.write_text(roas((7, "10.1.0.0/16", 16), (8, "10.2.0.0/15", 24)))
    block = f"rpki\n roa-file {path}\nexit\n"
    r1 = lab.sim("r1", block + ROUTER + FILTER, "127.0.0.1")
    assert block in r1.cli("show running-config")
    peer = connect(lab)
    peer.send(wire.announcement([f"10.{n}.0.0/16" for n in (1, 2, 4)], [65009, 7], "192.0.2.9"))
    wait_until(lambda: states(r1) == {"10.1.0.0/16": "valid", "10.4.0.0/16": "notfound"})
    path.write_text(roas((7, "10.0.0.0/13", 15), (7, "10.2.0.0/15", 24)))
    r1.process.send_signal(signal.SIGHUP)
    wait_until(lambda: states(r1) == {"10.2.0.0/16": "valid"})
    assert listed(r1, "prefix 10.2.0.0/16") == [(7, "10.0.0.0/13", 15), (7, "10.2.0.0/15", 24)]
    assert r1.json("show bgp neighbors")["127.0.0.9"]["messageStats"]["routeRefreshSent"] == 0
    r1.configure("no rpki")
    wait_until(lambda: list(states(r1).values()) == ["", "", ""])
    r1.configure(block)
    peer.expect(wire.ROUTE_REFRESH)


def test_public_layouts_and_recorded_routes(lab, test_data):
    r1 = lab.sim("r1", ROUTER, "127.0.0.1", args=["--rpki-snapshot"])
    r1.cli(f"bgp load mrt {test_data}/mrt/updates.20160811.1600.gz")
    for path in sorted((test_data / "rpki").iterdir(), key=lambda path: path.suffix == ".gz"):
        if path.suffix == ".gz":
            rows = [row[:3] for row in csv.reader(gzip.open(path, "rt"))][1:]
        else:
            rows = [
                (r["asn"], r["prefix"], r["maxLength"])
                for r in json.loads(path.read_text())["roas"]
            ]
        r1.configure(f"no rpki\nrpki\n roa-file {path}")
        assert set(listed(r1)) == {
            (int(str(a).lstrip("AS")), n.lower(), int(m)) for a, n, m in rows
        }
    wait_until(lambda: set(states(r1).values()) == {"valid", "invalid", "notfound"})
    r1.configure(f"rpki\n aspa-file {test_data}/rpki/stayrtr-test.rpki.json")


@pytest.mark.parametrize(
    ("line", "text", "reason"),
    [
        ("roa-file", "", "it is empty"),
        ("roa-file", "ASN,IP Prefix,Max Length\nAS1,10.0.0.0/8,7\n", ":2: the maximum length"),
        ("roa-file", "AS1,10.0.0.0/8,8\n\nAS1,10.0.0.1/8,8\n", ":3: 10.0.0.1/8 has host bits"),
        ("roa-file", '{"roas": [\n{"asn": -1, "prefix": "::/0"}]}', ":2: '-1' is not an AS"),
        ("roa-file", '{"roas": [{"asn": 1, "prefix": "::/0"}', "cut off"),
        ("roa-file", '{"aspas": []}', 'no member "roas"'),
        ("roa-file", '{"roas": [],\n}', ":2: parse error"),
        ("roa-file", '[{"asn": 1, "asn": 2, "prefix": "::/0"}]', "a key twice"),
        ("roa-file", '[{"asn": 1, "prefix": "::/0", "expires": 1600000000000}]', "is not a time"),
        ("roa-file", '{"a":' + "[" * 100, "more than 64 deep"),
        ("roa-file", "AS1,10.0.0/8,8\nAS1,10.0.0.0/8,8\n", ":1: '10.0.0/8' is not a prefix"),
        ("roa-file", "AS1;10.0.0.0/8;8\nAS1,10.0.0.0/8,8\n", ":1: expected the columns"),
        ("roa-file", 'AS1,10.0.0.0/8,8,"a\nAS2,10.0.0.0/8,8,b\n', ":1: a quote is never closed"),
        ("roa-file", "AS1,10.0.0.0/8,8\nAS1,10.0.0.0/8,24.5\n", ":2: the maximum length"),
        ("roa-file", "ASN,Prefix,Max,Not After\n1,::/0,0,1/2/2030\n", ":2: '1/2/2030' is not a"),
        ("roa-file", "AS1,10.0.0.0/8,8\nAS1,::/0,8,\xe9\n", ":2: this is not UTF-8 text: save"),
        ("roa-file", "A\0S\0001\0", ":1: this is not UTF-8 text: save"),
        ("roa-file", "ASN,Prefix,Max,Not After\n1,::/0,0,47665\n", ":2: '47665' is not a time"),
        ("roa-file", "7E+00,::/0,2.4E+01\n6.45E+04,::/0,0\n", ":2: '6.45E+04' is not an AS"),
        ("roa-file", "<html>\n", "neither a header nor a ROA"),
        ("aspa-file", '[{"customer": 1, "providers": [{"as": 2}]}]', "a provider is an AS"),
        ("aspa-file", '{"aspas": [{"customer_asid": 1}]}', 'an array "providers"'),
    ],
)
def test_check_names_the_fault(module_lab, line, text, reason):
    (module_lab.dir / "bad").write_text(text, encoding="latin-1")
    (module_lab.dir / "conf").write_text(f"rpki\n {line} {module_lab.dir}/bad\n")
    done = module_lab.root.run("bgpd-sim", "-C", "-f", module_lab.dir / "conf", check=False)
    assert done.returncode == 1 and reason in done.stdout + done.stderr


def aspa_router(lab, neighbors):
    verdicts = [
        (way, state)
        for way in ("upstream", "downstream")
        for state in ("valid", "unknown", "invalid")
    ]
    lines = []
    for n, (way, state) in enumerate(verdicts, 1):
        lines += [
            f"route-map TAG permit {n}",
            f" match aspa {state} {way}",
            f" set community 1:{n} additive",
        ]
        lines += [" on-match next"]
    lines += ["route-map TAG permit 99", "router bgp 65001", " bgp router-id 10.0.0.1"]
    for asn in neighbors:
        lines += [
            f" neighbor 127.0.1.{asn} {rest}" for rest in (f"remote-as {asn}", "route-map TAG in")
        ]
    router = lab.sim("r1", "\n".join(lines), "127.0.0.1")

    def use(aspas):
        rows = [{"customer_asid": asn, "providers": providers} for asn, providers in aspas.items()]
        (lab.dir / "aspas").write_text(json.dumps({"aspas": rows}))
        router.configure(f"rpki\n aspa-file {lab.dir}/aspas")

    use({})
    peers = {asn: lab.speaker(f"127.0.1.{asn}", asn).connect("127.0.0.1") for asn in neighbors}
    for peer in peers.values():
        peer.establish()

    def verify(aspas, neighbor, path, prefix):
        use(aspas)
        peers[neighbor].send(
            wire.update([prefix], [wire.origin(), path, wire.next_hop("192.0.2.9")])
        )
        found = wait_until(lambda: router.json(f"show bgp ipv4 unicast {prefix}")["paths"])
        return dict(verdicts[int(tag[2:]) - 1] for tag in found[0]["community"]["list"])

    return verify


def test_aspa_examples_of_the_drafts_authors(lab, test_data):
    def number(name):
        return 0 if name == "AS0" else ord(name)

    cases = [json.loads(line) for line in (test_data / "vectors/aspa.jsonl").open()]
    verify = aspa_router(lab, {number(case["as_path"][0]) for case in cases})
    assert len(cases) == 25
    for n, case in enumerate(cases):
        aspas = {number(name): [*map(number, others)] for name, others in case["aspas"].items()}
        path = [*map(number, case["as_path"])]
        found = verify(aspas, path[0], wire.as_path(*path), f"10.{n}.0.0/16")
        assert found[case["direction"]] == case["expected"].lower(), case["id"]


def test_aspa_ignores_prepending_and_refuses_sets_and_strangers(lab):
    verify = aspa_router(lab, [5])
    with_set = wire.attribute(wire.TRANSITIVE, wire.AS_PATH, b"\2\1\0\0\0\5\1\1\0\0\0\6")
    cases = [
        (wire.as_path(5, 5, 6, 6), "valid"),
        (wire.as_path(6), "invalid"),
        (with_set, "invalid"),
    ]
    for n, (path, state) in enumerate(cases):
        assert verify({6: [5]}, 5, path, f"10.{n}.0.0/16") == {
            "upstream": state,
            "downstream": state,
        }
