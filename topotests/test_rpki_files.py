"""ROA and ASPA files as validators replace them, as they age, and as spreadsheets save them."""

import json
import lzma
import signal
import time

import pytest

from rondolab.testing import read_csv, wait_until, wire
from rondolab.testing.rpki import FILTER, ROUTER, connect, listed, roas, states

A, B, C = (7, "10.1.0.0/16", 24), (8, "10.2.0.0/16", 16), (9, "2001:db8::/32", 48)
PAST, FUTURE = 1_600_000_000, 4_000_000_000
RIPE = """URI,ASN,IP Prefix,Max Length,Not Before,Not After
rsync://example.net/a.roa,AS7,10.1.0.0/16,24,2019-01-01 00:00:00,2020-07-01 00:00:00
"rsync://example.net/b,c.roa",AS8,10.2.0.0/16,,2019-01-01 00:00:00,2099-07-01 00:00:00
"""


def read(router, path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    router.configure(f"rpki\n roa-file {path}")
    return listed(router)


def test_a_spreadsheets_table_reads_like_the_original(lab):
    r1 = lab.sim("r1", "", "127.0.0.1")
    for text in [
        "\ufeffASN;IP Prefix;Max Length\r\nAS7;10.1.0.0/16;24,0\r\n;;\r\n8,0;10.2.0.0/16;\r\n",
        'ROAs, 10.0.0.0/8\t\t\n\t\t\nMax Length\t"IP Prefix"\tASN\n24.0\t10.1.0.0/16\t7\n'
        "\t10.2.0.0/16\t8",
        'sep=,\r"ROAs; ours",,\r"7", "10.1.0.0/16" ,24,"two\nlines"\r\r8.0,10.2.0.0/16\xa0,16\r',
        "# a note's \"quote\nASN|Prefix|Max\n7|10.1.0.0/16|24\nPrefix|ASN|Max\n10.2.0.0/16|8|16\n",
    ]:
        assert read(r1, lab.dir / "roas", text) == [A, B], text


def test_expired_records_count_only_in_a_snapshot(lab):
    def routinator(record, *ends):
        sources = [{"chainValidity": {"notAfter": f"{end}-01-01T00:00:00Z"}} for end in ends]
        return {"asn": record[0], "prefix": record[1], "maxLength": record[2], "source": sources}

    r1, r2 = (
        lab.sim("r1", "", "127.0.0.1"),
        lab.sim("r2", "", "127.0.0.2", args=["--rpki-snapshot"]),
    )
    rows = f"AS7,10.1.0.0/16,24,ta,{PAST}\nAS8,10.2.0.0/16,16,ta,{FUTURE}\n"
    for content in [
        roas((*A, PAST), (*B, PAST), B),
        json.dumps({"roas": [routinator(A, 2020), routinator(B, 2099, 2020)]}),
        f"ASN,IP Prefix,Max Length,Trust Anchor,Expires\n{rows}",
        rows,
        RIPE,
        lzma.compress(RIPE.encode()),
        RIPE.replace("2020-07-01 00:00:00", "01.07.2020 00:00"),
    ]:
        assert read(r1, lab.dir / "roas", content) == [B], content
        assert read(r2, lab.dir / "roas", content) == [A, B], content


@pytest.mark.parametrize("mode", ["packed", "process"])
def test_the_lab_takes_a_file_as_a_snapshot(play, tmp_path, mode):
    (tmp_path / "roas.csv.xz").write_bytes(lzma.compress(RIPE.encode()))
    scenario = """
topology: {routers: {a: 1, b: 2}, links: [{provider: a, customer: b}]}
defences: {rov: {adopt: all, roas: roas.csv.xz}}
events: [{announce: {as: 2, prefix: 10.1.0.0/16}}, {announce: {as: 2, prefix: 10.3.0.0/16}}]
"""
    play(scenario, "--mode", mode)
    routes = read_csv(tmp_path / "out/routes.csv")
    assert [row["prefix"] for row in routes if row["as"] == "1"] == ["10.3.0.0/16"]


def test_records_expire_while_we_run_even_if_the_file_is_gone(lab):
    path = lab.dir / "roas"
    path.write_text('{"roas": [], "aspas": []}')
    block = f"rpki\n roa-file {path}\n aspa-file {path}"
    r1 = lab.sim(
        "r1", f"{block}{ROUTER}{FILTER} neighbor 127.0.0.9 local-role provider", "127.0.0.1"
    )
    connect(lab).send(wire.announcement(["10.1.0.0/16", "10.2.0.0/16"], [65009, 8], "192.0.2.9"))

    def aspa():
        return r1.json("show bgp ipv4 unicast 10.2.0.0/16")["paths"][0]["aspaValidationState"]

    soon = int(time.time()) + 4
    aspas = [{"customer_asid": 8, "providers": [1], "expires": soon}]
    records = json.loads(roas((*A, soon), (*B, soon), (*B, FUTURE)))
    path.write_text(json.dumps({**records, "aspas": aspas}))
    r1.configure(block)
    path.unlink()
    wait_until(lambda: states(r1) == {"10.2.0.0/16": "valid"} and aspa() == "invalid")
    wait_until(lambda: states(r1) == {"10.1.0.0/16": "notfound", "10.2.0.0/16": "valid"})
    wait_until(lambda: aspa() == "unknown")


def test_a_replaced_file_is_noticed_and_a_broken_one_is_not_used(lab):
    path, other = lab.dir / "roas", lab.dir / "other"
    path.write_text(roas(A))
    r1 = lab.sim("r1", f"rpki\n roa-file {path}", "127.0.0.1")
    r2 = lab.sim("r2", f"rpki\n roa-file {path}", "127.0.0.2", args=["--rpki-snapshot"])
    other.write_text(roas(B))
    other.replace(path)
    wait_until(lambda: listed(r1) == [B])
    path.write_text(roas(A, C)[:-5])
    wait_until(lambda: "cut off; the records read before stay" in r1.log())
    assert listed(r1) == [B]
    other.write_text("AS9,2001:db8::/32,48\n")
    (lab.dir / "link").symlink_to(other)
    (lab.dir / "link").replace(path)
    wait_until(lambda: listed(r1) == [C])
    other.write_text("AS7,10.1.0.0/16,")
    wait_until(lambda: "seems cut off" in r1.log())
    with other.open("w") as writer:
        print("AS7,10.1.0.0/16,24", file=writer, flush=True)
        time.sleep(1.5)  # three of the daemon's looks, in which nothing must happen
        assert listed(r1) == [C]
        print("AS8,10.2.0.0/16,16", file=writer)
    wait_until(lambda: listed(r1) == [A, B])
    assert listed(r2) == [A]


def test_the_block_changes_only_with_a_configuration_that_is_accepted(lab):
    first, second = lab.dir / "first", lab.dir / "second"
    first.write_text(roas(A))
    second.write_text(roas(B))
    r1 = lab.sim("r1", f"rpki\n roa-file {first}", "127.0.0.1")
    running, config = r1.cli("show running-config"), r1.dir / "bgpd.conf"
    good = f"rpki\n roa-file {second}\n rpki cache 127.0.0.1 8281 preference 1\nexit\n"
    for n, bad in enumerate(["nonsense", f"rpki\n roa-file {lab.dir}/missing"]):
        config.write_text(f"no rpki\n{good}{bad}\n")
        r1.process.send_signal(signal.SIGHUP)
        wait_until(lambda n=n: r1.log().count("unchanged") > n)
        shell = lab.root.run("rondo-vtysh", "--vty_socket", r1.dir, "-f", config, check=False)
        assert shell.returncode != 0
        assert (listed(r1), r1.cli("show running-config")) == ([A], running)
    done = lab.root.run("bgpd-sim", "-Z", "-p0", "--vty_socket", lab.dir, "-f", config, check=False)
    assert done.returncode == 1 and f":7: Cannot read {lab.dir}/missing" in done.stderr
    config.write_text(good)
    r1.process.send_signal(signal.SIGHUP)
    wait_until(lambda: listed(r1) == [B])
    config.write_text("hostname empty\n")
    r1.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "rpki" not in r1.cli("show running-config") and not listed(r1))
