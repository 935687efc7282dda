"""Times a large configuration: at start-up, sent to a live daemon, reloaded, and printed.

usage: config_load.py PREFIX
"""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "topotests"))

from rondolab.testing import CheckedLab, wait_until  # noqa: E402


def router(me, other):
    return f"""router bgp {me}
 bgp router-id 10.0.0.{me}
 neighbor 127.0.0.{other} remote-as {other}
 neighbor 127.0.0.{other} update-source 127.0.0.{me}
 neighbor 127.0.0.{other} timers 1 3
 neighbor 127.0.0.{other} timers connect 1
"""


def body(neighbors, networks=0, maps=0):
    """Each neighbor uses one prefix list, which has ten entries for each of them and no `seq`."""
    lines = []
    for n in range(neighbors):
        peer = f" neighbor 127.1.{n // 250}.{n % 250 + 1}"
        lines += [f"{peer} remote-as {100 + n}", f"{peer} passive", f"{peer} prefix-list BIG in"]
    lines += [f" network 11.{n >> 8}.{n & 255}.0/24" for n in range(networks)]
    for n in range(10 * neighbors):
        lines += [f"ip prefix-list BIG permit {12 + (n >> 16)}.{n >> 8 & 255}.{n & 255}.0/24"]
    for n in range(maps):
        lines += [f"route-map M{n} permit 10", " match ip address prefix-list BIG", " set metric 1"]
    return "\n".join(lines) + "\n"


def report(work, text):
    print(f"{work:<68} {text}", flush=True)


def time_start_up(lab, start, name, *size):
    daemon = start(name, router(1, 2) + body(*size), address="127.0.0.1")
    daemon.cli("show version")
    neighbors, networks, maps = size
    work = f"{neighbors} neighbors, {10 * neighbors} entries, {networks} networks, {maps} maps"
    report(
        f"{name}: {work}",
        f"{daemon.process.cpu_seconds():.2f} s CPU, {daemon.process.pss_bytes() / 2**20:.1f} MiB",
    )
    daemon.stop()


def time_work(daemon, name, work):
    daemon.cli("clear thread cpu")
    cpu, wall = daemon.process.cpu_seconds(), time.monotonic()
    work()
    cpu, wall = daemon.process.cpu_seconds() - cpu, time.monotonic() - wall
    callbacks = daemon.json("show thread cpu")["loops"][0]["callbacks"]
    longest = max(callback["wallMaxUsec"] for callback in callbacks) / 1000
    report(name, f"{cpu:.2f} s CPU, {wall:.2f} s, longest callback {longest:.1f} ms")


def time_line(daemon, name, lines):
    """Each in a new session, which has to compile the YANG module first."""
    times = []
    for line in lines:
        session = daemon.vty()
        session.request("configure terminal")
        begun = time.monotonic()
        for command in line.splitlines():
            assert session.request(command)[0] == 0
        times.append(1000 * (time.monotonic() - begun))
        session.socket.close()
        daemon.cli("show version")
    report(name, f"{statistics.median(times):.1f} ms (median), {max(times):.1f} ms (worst)")


def time_live(lab, prefix):
    r1 = lab.sim("r1", router(1, 2), address="127.0.0.1")
    r2 = lab.sim("r2", router(2, 1), address="127.0.0.2")
    r1.wait_established()
    dropped = r2.peers()["127.0.0.1"]["connectionsDropped"]
    path = r1.dir / "bgpd.conf"
    path.write_text(router(1, 2) + body(5000))
    shell = [prefix / "bin/rondo-vtysh", "--vty_socket", r1.dir, "-f", path]
    time_work(r1, "rondo-vtysh -f: 5000 neighbors", lambda: subprocess.run(shell, check=True))
    more = range(20)
    entries = [f"ip prefix-list BIG permit 99.{n}.0.0/16" for n in more]
    time_line(r1, "one more prefix-list entry", entries)
    neighbors = [f"router bgp 1\nneighbor 127.2.0.{n + 1} remote-as 9" for n in more]
    time_line(r1, "one more neighbor", neighbors)
    time_work(r1, "show running-config", lambda: r1.cli("write terminal"))
    time_work(r1, "the same as JSON", lambda: r1.cli("show configuration running json"))

    def reload():
        r1.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "reload" in r1.cli("show configuration history"))

    time_work(r1, "SIGHUP, which removes those 40 lines", reload)
    report("sessions dropped", r2.peers()["127.0.0.1"]["connectionsDropped"] - dropped)


def time_static_routes(lab, count):
    """Each has a gateway of its own, and all resolve through one static route."""
    near, far = lab.netns(f"near{count}"), lab.netns(f"far{count}")
    lab.link(near, "10.0.0.1/24", far, "")
    daemon = lab.sim(f"static{count}", "!", netns=near, kernel=True)
    lines = ["ip route 9.0.0.0/8 10.0.0.2", "router bgp 1", " redistribute static"]
    for n in range(count):
        high, low = n >> 16, f"{n >> 8 & 255}.{n & 255}"
        lines += [f"ip route {20 + high}.{low}.0/24 9.{high}.{low}"]
    (daemon.dir / "bgpd.conf").write_text("\n".join(lines))

    def load():
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: near.run("ip", "route").stdout.count("static") > count, 120)

    time_work(daemon, f"{count} static routes, into the kernel and BGP", load)
    daemon.stop()


def main():
    prefix = Path(sys.argv[1]).resolve()
    os.environ["RONDO_PREFIX"] = str(prefix)
    with tempfile.TemporaryDirectory(prefix="rondo-bench-", dir="/tmp") as directory:
        lab = CheckedLab(Path(directory))
        try:
            sizes = [(500, 0, 0), (5000, 0, 0), (5000, 20000, 1000), (10000, 40000, 2000)]
            for index, size in enumerate(sizes):
                time_start_up(lab, lab.sim, f"sim{index}", *size)
            # FRR's time grows much faster than its file, so the two meet at a small size.
            time_start_up(lab, lab.sim, "sim", 100, 0, 0)
            time_start_up(lab, lab.frr, "frr", 100, 0, 0)
            time_live(lab, prefix)
            for count in (10_000, 100_000):
                time_static_routes(lab, count)
        finally:
            faults = lab.finish()
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
