"""Long lists, many maps and many paths, at one and at ten times the size: CPU and stalls.

Each case is a configuration and some steps. A step is done when the daemon's CPU time has stopped
and it reports the right counts of routes received and sent.
"""

import argparse
import contextlib
import select
import statistics
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from rondolab.daemons import VtyDaemon
from rondolab.lab import Lab
from rondolab.testing import wire
from rondolab.testing.speaker import Speaker

ROUTER, FEEDER, FEEDER_AS = "127.0.0.1", "127.0.0.2", 65010
ADD_PATH = wire.capability(69, bytes([0, 1, 1, 3]))
ENTRIES, ROUTES, PATHS, CROWDS = 1000, 3000, 100, 200  # at size 1; CROWDS does not grow


@dataclass
class Step:
    name: str
    work: bytes | str  # UPDATEs, or a command
    received: int
    sent: int = 0


@dataclass
class Case:
    lists: Iterable[str]
    router: Iterable[str]
    steps: list[Step]
    receivers: int = 0
    capabilities: list[bytes] = field(default_factory=list)


def receiver(number: int) -> str:
    return f"127.1.{number // 250}.{1 + number % 250}"


def packed(number: int) -> bytes:
    return (24 << 24 | (20 << 16) + number).to_bytes(4)


def text(number: int) -> str:
    return f"{20 + (number >> 16)}.{number >> 8 & 255}.{number & 255}.0"


def announce(nlri: bytes, path: list[int], *extra: bytes) -> bytes:
    return wire.update(
        nlri, [wire.origin(), wire.as_path(*path), wire.next_hop("10.0.0.9"), *extra]
    )


def routes(count: int) -> bytes:
    """Route N has the origin 300000 + N and the community 1:N."""
    return b"".join(
        announce(packed(n), [FEEDER_AS, 3356, 300000 + n], wire.communities(f"1:{n}", "2:2"))
        for n in range(count)
    )


def filtered(entries: int, count: int, entry: Callable[[int], str], rest: str) -> Case:
    """Entry N denies route N, and `rest` permits the others in the route-map IN."""
    kept = count - min(entries, count)
    lines = [
        f"neighbor {FEEDER} route-map IN in",
        f"neighbor {FEEDER} soft-reconfiguration inbound",
    ]
    steps = [Step("receive", routes(count), kept), Step("again", "clear bgp ipv4 * in", kept)]
    steps.append(Step("show", "show bgp ipv4 unicast route-map IN", kept))
    return Case([*map(entry, range(entries)), rest], lines, steps)


def long_list(kind: str, match: str, rule: Callable[[int], str], anything: str) -> "Maker":
    rest = f"{kind} L permit {anything}\nroute-map IN permit 10\n match {match} L"
    return lambda size: filtered(
        ENTRIES * size, ROUTES * size, lambda n: f"{kind} L deny {rule(n)}", rest
    )


def long_map(size: int) -> Case:
    def entry(n: int) -> str:
        rule, match = [
            (f"bgp community-list standard L{n} permit 1:{n}", "community"),
            (f"bgp as-path access-list L{n} permit _{300000 + n}$", "as-path"),
            (f"ip prefix-list L{n} permit {text(n)}/24", "ip address prefix-list"),
        ][n % 3]
        return f"{rule}\nroute-map IN deny {n + 1}\n match {match} L{n}\nexit"

    return filtered(ENTRIES * size, ROUTES * size, entry, "route-map IN permit 65535")


def no_literals(size: int) -> Case:
    """No index helps with these 10,000 patterns, so only the routes grow."""

    def entry(n: int) -> str:
        classes = "".join(f"[{digit}]" for digit in str(400000 + n))
        return f"bgp as-path access-list L deny _{classes}$"

    rest = "bgp as-path access-list L permit .*\nroute-map IN permit 10\n match as-path L"
    case = filtered(10 * ENTRIES, 100 * size, entry, rest)
    for step in case.steps:
        step.received = 100 * size
    return case


def outbound_maps(size: int) -> Case:
    count = 50 * size
    lists = ["bgp as-path access-list L permit _3356_"]
    lists += [f"route-map M{n} permit 10\n match as-path L\n set metric {n}" for n in range(count)]
    lines = [f"neighbor {receiver(n)} route-map M{n} out" for n in range(count)]
    return Case(lists, lines, [Step("pass on", routes(ROUTES), ROUTES, ROUTES * count)], count)


def add_paths(sending: str, equal: bool = False) -> "Maker":
    """Every path is better than the last, and they go again best first. Two share each AS.

    With `equal`, they differ in their next hops alone, and so are used together.
    """

    def path(number: int, nlri: bytes) -> bytes:
        if not equal:
            return announce(nlri, [1000 + (number + 1) // 2], wire.med(number))
        hop = wire.next_hop(f"10.1.{number >> 8}.{number & 255}")
        return wire.update(nlri, [wire.origin(), wire.as_path(FEEDER_AS), hop])

    def make(size: int) -> Case:
        ids = range(PATHS * size, 0, -1)
        nlri = {i: b"".join(i.to_bytes(4) + packed(n) for n in range(CROWDS)) for i in ids}
        feed = b"".join(path(i, nlri[i]) for i in ids)
        gone = b"".join(wire.update(withdraw=nlri[i]) for i in reversed(ids))
        total = CROWDS * len(ids)
        sent = {"": CROWDS, "all-paths": total, "bestpath-per-AS": total // 2}[sending]
        lines = [f"neighbor {receiver(0)} addpath-tx-{sending}"] * bool(sending)
        steps = [Step("receive", feed, total, sent), Step("withdraw", gone, 0)]
        return Case([], lines, steps, 1, [ADD_PATH])

    return make


def aggregates(size: int) -> Case:
    count = ENTRIES * size
    lines = [f"aggregate-address {text(4 * n)}/22 as-set summary-only" for n in range(count)]
    return Case([], lines, [Step("receive", routes(4 * count), 4 * count, count)], 1)


Maker = Callable[[int], Case]
CASES: dict[str, Maker] = {
    "as-path": long_list("bgp as-path access-list", "as-path", lambda n: f"_{300000 + n}$", ".*"),
    "expanded": long_list("bgp community-list expanded", "community", lambda n: f"_1:{n}_", ".*"),
    "standard": long_list(
        "bgp community-list standard", "community", lambda n: f"1:{n} 2:2", "internet"
    ),
    "wildcards": long_list(
        "access-list", "ip address", lambda n: f"0.{n >> 8}.{n & 255}.0 255.0.0.255", "any"
    ),
    "route-map": long_map,
    "no-literals": no_literals,
    "maps-out": outbound_maps,
    "add-path": add_paths(""),
    "all-paths": add_paths("all-paths"),
    "per-as": add_paths("bestpath-per-AS"),
    "multipath": add_paths("all-paths", equal=True),
    "aggregates": aggregates,
}


def configuration(case: Case) -> str:
    lines = [*case.lists, "ip prefix-list NONE deny any", "router bgp 65001"]
    lines += ["bgp router-id 10.0.0.1", "no bgp ebgp-requires-policy", "neighbor G peer-group"]
    lines += ["neighbor G remote-as external", "neighbor G passive"]
    addresses = [FEEDER, *map(receiver, range(case.receivers))]
    lines += [f"neighbor {address} peer-group G" for address in addresses]
    return "\n".join([*lines, f"neighbor {FEEDER} prefix-list NONE out", *case.router])


def connect(lab: Lab, address: str, asn: int, case: Case) -> Speaker:
    speaker = Speaker(lab.root, address, asn).connect(ROUTER)
    speaker.establish(0, [wire.multiprotocol(1), wire.four_byte_as(asn), *case.capabilities])
    return speaker


def discard_input(speakers: list[Speaker], stop: threading.Event) -> None:
    sockets = {speaker.socket.fileno(): speaker.socket for speaker in speakers}
    with select.epoll() as poller, contextlib.suppress(OSError):
        for descriptor in sockets:
            poller.register(descriptor, select.EPOLLIN)
        while not stop.is_set():
            for descriptor, _ in poller.poll(0.1):
                sockets[descriptor].recv(1 << 20)


def settle(daemon: VtyDaemon) -> float:
    """Waits until the daemon is idle, and returns its CPU time."""
    before, cpu = -1.0, daemon.process.cpu_seconds()
    while cpu - before > 0.001:
        time.sleep(0.1)
        before, cpu = cpu, daemon.process.cpu_seconds()
    return cpu


def longest_callback(daemon: VtyDaemon) -> tuple[float, str]:
    rows = (line.split() for line in daemon.cli("show thread cpu").splitlines())
    usec, name = max((int(r[6]), r[-1]) for r in rows if len(r) > 10 and r[6].isdigit())
    daemon.cli("clear thread cpu")
    return usec / 1000, name


Figures = dict[str, tuple[float, float, str]]  # by step: CPU seconds, longest callback, its name


def run(case: Case) -> Figures:
    with Lab() as lab:
        daemon = lab.sim("sim", configuration(case), ROUTER)
        figures = {"load": (settle(daemon), *longest_callback(daemon))}
        feeder = connect(lab, FEEDER, FEEDER_AS, case)
        receivers = [connect(lab, receiver(n), 65100, case) for n in range(case.receivers)]
        stop = threading.Event()
        reader = threading.Thread(target=discard_input, args=(receivers, stop), daemon=True)
        reader.start()

        def counts() -> tuple[int, int]:
            peers = daemon.peers().values()
            return sum(peer["pfxRcd"] for peer in peers), sum(peer["pfxSnt"] for peer in peers)

        for step in case.steps:
            longest_callback(daemon)
            start = settle(daemon)
            if isinstance(step.work, bytes):
                feeder.send(step.work)
            else:
                daemon.cli(step.work)
            cpu = settle(daemon) - start
            figures[step.name] = (cpu, *longest_callback(daemon))
            assert counts() == (step.received, step.sent), f"{step.name}: {counts()}"
        stop.set()
        reader.join()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--turns", type=int, default=3, help="medians count")
    options = parser.parse_args()
    for name in options.cases:
        cases = [CASES[name](size) for size in (1, 10)]
        turns = [[run(case) for case in cases] for _ in range(options.turns)]
        for step in turns[0][0]:
            small, large = (statistics.median(turn[at][step][0] for turn in turns) for at in (0, 1))
            longest, callback = max(turn[1][step][1:] for turn in turns)
            print(
                f"{name:12} {step:9} {1000 * small:7.1f} ms {1000 * large:8.1f} ms"
                f" {large / small:5.1f}x  longest callback {longest:.1f} ms ({callback})",
                flush=True,
            )


if __name__ == "__main__":
    main()
