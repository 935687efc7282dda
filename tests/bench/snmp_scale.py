"""SNMP at scale, beside stock snmpd, FRR's module and a subagent that does no work.

usage: snmp_scale.py NULL_SUBAGENT [PART...]
"""

import os
import random
import signal
import socket
import statistics
import sys
import threading
import time
from pathlib import Path

from rondolab import snmp
from rondolab.lab import Lab
from rondolab.snmp import BGP_PATH_ORIGIN, IF_ENTRY, IF_NUMBER, ROUTE_IF_INDEX, ROUTE_NUMBER, Master
from rondolab.testing import wait_until, wire
from rondolab.testing.speaker import Speaker

FULL_TABLE = 1_000_000
INTERFACES = 10_000
SAMPLE = 16_384  # rows in a timed walk
ROUNDS = 5
STOCK_PATIENCE = 10
NULL_SUBAGENT = Path(sys.argv[1]).absolute()
BGP_CONFIG = """agentx
router bgp 65001
 bgp router-id 10.0.0.1
 no bgp ebgp-requires-policy
 neighbor 127.0.0.9 remote-as 65009
 neighbor 127.0.0.10 remote-as 65010
""" + "".join(
    f" neighbor 127.0.0.{host} {line}\n"
    for host in (9, 10)
    for line in ("passive", "disable-connected-check", "route-map NOTHING out")
)


def report(what, figure):
    print(f"  {what:<52} {figure}", flush=True)


def timed(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def count_rows(master, oid):
    """Walks without keeping the output. The tool fails unless the OIDs increase."""
    words = " ".join(master.command("snmpbulkwalk", "-Oqv", "-Cr50"))
    script = f"set -o pipefail; {words} {oid} | wc -l"
    return int(master.netns.run("bash", "-c", script, env=master.env, timeout=900).stdout)


def timed_walk(master, daemon, oid):
    """Values a second, and CPU microseconds a value in the subagent and in snmpd."""
    processes = daemon.process, master.daemon.process
    before = [process.cpu_seconds() for process in processes]
    words = master.command("snmpbulkwalk", "-Oqv", "-Cr50")
    start = time.monotonic()
    rows = master.netns.run(
        "sh", "-c", f"{' '.join(words)} {oid} | head -n {SAMPLE} | wc -l", env=master.env
    )
    seconds, rows = time.monotonic() - start, int(rows.stdout)
    used = [process.cpu_seconds() - old for process, old in zip(processes, before, strict=True)]
    return rows / seconds, *(1e6 * cpu / rows for cpu in used)


def compare_walks(lab, column, index, contenders):
    """Takes turns among (name, master, daemon) and the subagent that does no work."""
    master = Master(lab, lab.netns(f"null{len(lab.daemons)}"), name=f"null{len(lab.daemons)}")
    table = column.rsplit(".", 2)[0]
    arguments = master.address, table, f"{column}.{index}", 10 * SAMPLE
    null = lab.start("null", NULL_SUBAGENT, *arguments)
    wait_until(lambda: index in master.run("snmpgetnext", column))
    contenders = [("no work", master, null), *contenders]
    rounds = [[timed_walk(m, d, column) for _, m, d in contenders] for _ in range(ROUNDS)]
    for i, (name, _, _) in enumerate(contenders):
        rate, own, snmpd = (statistics.median(one[i][k] for one in rounds) for k in range(3))
        share = statistics.median(one[i][0] / one[0][0] for one in rounds)
        cpu = f"{own:.1f} µs a value ({own / snmpd:.2f} of snmpd's)"
        report(f"walk of {column}: {name}", f"{rate:,.0f}/s ({share:.0%}), {cpu}")


def try_stock_snmpd(lab, netns, oid):
    stock = Master(lab, netns, name="stock", port=1161, own_tables=True, wait=False)
    start, answers = time.monotonic(), []
    while time.monotonic() - start < STOCK_PATIENCE:
        if " = " in stock.run("snmpgetnext", oid, timeout=0.5, check=False):
            answers.append(time.monotonic() - start)
            time.sleep(0.1)
    cpu = stock.daemon.process.cpu_seconds() / (time.monotonic() - start)
    first = f"first answer after {answers[0]:.1f} s" if answers else "no answer"
    report(f"stock snmpd, in its first {STOCK_PATIENCE} s", f"{first}, {cpu:.0%} of a core")
    stock.daemon.kill()


def routed(lab, count):
    netns = lab.netns("host")
    netns.disable_ipv6()
    snmp.add_uplink(netns)
    snmp.add_routes(netns, count)
    return netns, Master(lab, netns)


def wait_for_routes(master, count):
    wait_until(lambda: master.get(ROUTE_NUMBER) == str(count), 60)


def ber(tag, *parts):
    body = b"".join(parts)
    return bytes([tag, len(body)]) + body


def getter(master, oid):
    """Returns a call that GETs a number, without the cost of starting a tool."""
    ids = [int(part) for part in oid.split(".")[2:]]
    name = b"\x2b" + b"".join(bytes([n] if n < 128 else [128 | n >> 7, n & 127]) for n in ids)
    zero, one = ber(2, b"\0"), ber(2, b"\1")
    varbinds = ber(0x30, ber(0x30, ber(6, name), ber(5)))
    request = ber(0x30, one, ber(4, b"public"), ber(0xA0, one, zero, zero, varbinds))
    udp = master.netns.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.settimeout(10)
    udp.connect(("127.0.0.1", 161))

    def get():
        udp.send(request)
        return int.from_bytes(udp.recv(1500).partition(name)[2][2:])

    return get


def poll_until(get, done):
    """The slowest answer, and how long it took for `done` to accept one."""
    start, slowest = time.monotonic(), 0
    while True:
        asked = time.monotonic()
        value = get()
        slowest = max(slowest, time.monotonic() - asked)
        if done(value):
            return slowest, time.monotonic() - start
        time.sleep(0.001)


def routes(lab):
    """1,000,000 kernel routes"""
    netns, master = routed(lab, FULL_TABLE)
    start = time.monotonic()
    daemon = master.start_rondo_snmp()
    wait_for_routes(master, FULL_TABLE + 1)
    report("serving after", f"{time.monotonic() - start:.2f} s")
    report("memory (PSS)", f"{daemon.process.pss_bytes() / 2**20:.0f} MiB")
    compare_walks(
        lab, ROUTE_IF_INDEX, "1.4.20.0.0.0.24.2.0.0.1.4.10.0.0.0", [("rondo-snmp", master, daemon)]
    )
    try_stock_snmpd(lab, netns, ROUTE_IF_INDEX)
    count = getter(master, ROUTE_NUMBER)
    netns.spawn("ip", "link", "set", "up0", "down")
    slowest, seconds = poll_until(count, lambda routes: routes == 0)
    report("link down: all its routes gone after", f"{seconds:.2f} s")
    report("slowest GET meanwhile", f"{1e3 * slowest:.1f} ms")


def column(lab):
    """A whole column of 1,000,000 kernel routes"""
    _, master = routed(lab, FULL_TABLE)
    master.start_rondo_snmp()
    start = time.monotonic()
    rows = count_rows(master, ROUTE_IF_INDEX)
    report("walked", f"{rows:,} rows in {time.monotonic() - start:.0f} s")


def overrun(lab):
    """500,000 routes added to as many while rondo-snmp is stopped"""
    netns, master = routed(lab, FULL_TABLE // 2)
    daemon = master.start_rondo_snmp()
    daemon.process.send_signal(signal.SIGSTOP)
    snmp.add_routes(netns, FULL_TABLE // 2, FULL_TABLE // 2)
    daemon.process.send_signal(signal.SIGCONT)
    report("right again after", f"{timed(lambda: wait_for_routes(master, FULL_TABLE + 1)):.2f} s")


def interfaces(lab):
    """10,000 interfaces, all up"""
    netns = lab.netns("host")
    netns.disable_ipv6()
    snmp.add_interfaces(netns, INTERFACES, up=True)
    master = Master(lab, netns)
    daemon = master.start_rondo_snmp()
    assert master.get(IF_NUMBER) == str(INTERFACES + 1)
    # The kernel announces carriers in its own time.
    wait_until(lambda: set(master.walk(f"{IF_ENTRY}.8").values()) == {"1"}, 120)
    before = daemon.process.cpu_seconds()
    time.sleep(6)
    report("idle", f"{(daemon.process.cpu_seconds() - before) / 6:.3%} of a core")
    changes = []
    for pair in range(0, INTERFACES // 2, 250):
        status = getter(master, f"{IF_ENTRY}.8.{2 * pair + 3}")
        netns.spawn("ip", "link", "set", f"a{pair}", "down")
        changes.append(poll_until(status, lambda value: value == 2))
    report(
        f"slowest of {len(changes)} changes to show", f"{1e3 * max(s for _, s in changes):.1f} ms"
    )
    end = time.monotonic() + 2
    changes.append(
        poll_until(getter(master, f"{IF_ENTRY}.10.9000"), lambda _: time.monotonic() > end)
    )
    report("slowest GET", f"{1e3 * max(s for s, _ in changes):.1f} ms")
    compare_walks(lab, f"{IF_ENTRY}.10", "0", [("rondo-snmp", master, daemon)])
    try_stock_snmpd(lab, netns, IF_ENTRY)


def updates(count, asn, step=1):
    """Announcements of /24s, and their withdrawals."""
    for start in range(0, count, 500 * step):
        numbers = range(start, min(start + 500 * step, count), step)
        nlri = b"".join(b"\x18" + ((20 << 16) + i).to_bytes(3) for i in numbers)
        attributes = [
            wire.origin(),
            wire.as_path(asn, 1 + start % 60000),
            wire.next_hop("10.9.9.9"),
        ]
        yield wire.update(nlri, attributes), wire.update(withdraw=nlri)


def connect(router, host, hold=0):
    def attempt():
        peer = Speaker(router.netns, f"127.0.0.{host}", 65000 + host, f"9.9.9.{host}")
        try:
            peer.connect("127.0.0.1").establish(hold=hold)
        except (OSError, AssertionError):
            peer.close()
            return None
        return peer

    return wait_until(attempt)


def fed_router(lab, kind, count):
    netns = lab.netns(kind)
    master = Master(lab, netns, name=f"{kind}-snmpd")
    if kind == "sim":
        router = lab.sim(kind, BGP_CONFIG, netns=netns, args=master.module_flags())
    else:
        (master.daemon.dir / "snmp.conf").write_text(f"[snmpd]\nagentXSocket {master.address}\n")
        (master.daemon.dir / "frr.conf").write_text(f"agentXSocket {master.address}\n")
        os.environ.update(
            MIBS="",
            SNMPCONFPATH=str(Path(master.address).parent),
            SNMP_PERSISTENT_DIR="/run/frr-snmp",
        )
        router = lab.frr(kind, BGP_CONFIG, netns=netns, args=["-M", "snmp"])
    peer = connect(router, 9)
    peer.send(*(announcement for announcement, _ in updates(count, 65009)))
    wait_until(lambda: router.peers()["127.0.0.9"]["pfxRcd"] == count, 120)
    wait_until(lambda: "127.0.0.9" in master.run("snmpgetnext", BGP_PATH_ORIGIN))
    return master, router, peer


def bgp(lab):
    """bgp4PathAttrTable with 100,000 routes"""
    routers = {"bgpd-sim": fed_router(lab, "sim", 100_000), "FRR": fed_router(lab, "frr", 100_000)}
    contenders = [(name, master, router) for name, (master, router, _) in routers.items()]
    compare_walks(lab, BGP_PATH_ORIGIN, "20.0.0.0.24.127.0.0.0", contenders)


def churn(lab):
    """A whole column of 1,000,000 BGP routes, while a peer with a 3 s hold time churns"""
    master, router, _steady = fed_router(lab, "sim", FULL_TABLE)
    fickle = connect(router, 10, hold=3)
    changes = [one for pair in updates(FULL_TABLE, 65010, step=10) for one in pair]
    done, rng = threading.Event(), random.Random(1)

    def keep_churning():
        while not done.wait(0.01):
            fickle.send(rng.choice(changes))

    thread = threading.Thread(target=keep_churning)
    thread.start()
    try:
        start = time.monotonic()
        rows = count_rows(master, BGP_PATH_ORIGIN)
        report("walked, strictly increasing", f"{rows:,} rows in {time.monotonic() - start:.0f} s")
        drops = sum(peer["connectionsDropped"] for peer in router.peers().values())
        report("sessions dropped", drops)
    finally:
        done.set()
        thread.join()


def install(lab):
    """bgpd-sim installs 1,000,000 routes in the kernel"""
    netns = lab.netns("host")
    snmp.add_uplink(netns)
    netns.ip("route add 10.9.9.9 via 10.0.0.2")
    router = lab.sim("sim", BGP_CONFIG, netns=netns, kernel=True)
    table = [announcement for announcement, _ in updates(FULL_TABLE, 65009)]
    peer, start = connect(router, 9), time.monotonic()
    peer.send(*table)
    wait_until(lambda: router.json("show netlink")["bgpRoutes"]["installed"] == FULL_TABLE, 60)
    report("received and installed in", f"{time.monotonic() - start:.1f} s")
    report("removed on exit in", f"{timed(lambda: router.stop(timeout=300)):.1f} s")
    report(
        "`ip -batch` adds as many in", f"{timed(lambda: snmp.add_routes(netns, FULL_TABLE)):.1f} s"
    )


PARTS = {part.__name__: part for part in (routes, overrun, interfaces, bgp, column, churn, install)}

for name in sys.argv[2:] or PARTS:
    if name not in PARTS:
        sys.exit(f"unknown part '{name}': choose from {', '.join(PARTS)}")
    print(PARTS[name].__doc__, flush=True)
    with Lab() as new:
        PARTS[name](new)
