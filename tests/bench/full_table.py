"""A full Internet table through bgpd-sim, BIRD and FRR: CPU, memory and stalls, side by side.

One peer announces the table. The work is done when the daemon reports the right counts and its
CPU time has stopped. Every session has 1 s keepalives and a 3 s hold time.
"""

import argparse
import contextlib
import random
import re
import select
import statistics
import struct
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rondolab.daemons import Bird, Daemon, VtyDaemon
from rondolab.lab import Lab
from rondolab.testing import wait_until, wire
from rondolab.testing.speaker import Speaker

ROUTER, FEEDER = "127.0.0.1", "127.0.0.2"
RECEIVERS = [f"127.0.1.{number}" for number in range(1, 11)]
FEEDER_AS, RECEIVER_AS = 65010, 65100
LIST_ENTRIES = 100_000
WORKLOADS = ("take", "filter", "pass", "dump")


@dataclass
class Table:
    prefixes: list[tuple[int, int]]
    updates: bytes


def make_table(size: int, scattered: bool) -> Table:
    """Random prefixes, with 15 attribute sets to each 100, in random order."""
    rng = random.Random(1)
    unique: dict[tuple[int, int], None] = {}
    lengths = [24] * 12 + [23, 23, 22, 22, 22, 21, 20, 19]
    while len(unique) < size:
        length = rng.choice(lengths)
        address = rng.randrange(1 << 24, 224 << 24) >> (32 - length) << (32 - length)
        if address >> 24 != 127:
            unique[address, length] = None
    sets = [_attributes(rng) for _ in range(size * 15 // 100)]
    members: list[list[bytes]] = [[] for _ in sets]
    for address, length in unique:
        rng.choice(members).append(bytes([length]) + (address >> 8).to_bytes(3))
    pairs = zip(sets, members, strict=True)
    if scattered:
        updates = [wire.update(one, [attrs]) for attrs, nlri in pairs for one in nlri]
        rng.shuffle(updates)
    else:
        updates = [wire.update(b"".join(nlri), [attrs]) for attrs, nlri in pairs if nlri]
    return Table(list(unique), b"".join(updates) + wire.update())


def _attributes(rng: random.Random) -> bytes:
    path = [FEEDER_AS, *(rng.randrange(1, 64000) for _ in range(rng.randint(2, 5)))]
    tags = sorted(rng.randrange(1 << 16, 64000 << 16) for _ in range(rng.randint(0, 4)))
    packed = struct.pack(f"!{len(tags)}I", *tags)
    flags = wire.OPTIONAL | wire.TRANSITIVE
    communities = wire.attribute(flags, wire.COMMUNITIES, packed) if tags else b""
    return wire.origin() + wire.as_path(*path) + wire.next_hop("192.0.2.1") + communities


def prefix_text(prefix: tuple[int, int]) -> str:
    return f"{'.'.join(map(str, prefix[0].to_bytes(4)))}/{prefix[1]}"


def frr_config(receivers: list[str], denied: list[str]) -> str:
    lines = [f"ip prefix-list IN deny {prefix}" for prefix in denied]
    lines += [
        "ip prefix-list IN permit 0.0.0.0/0 le 32",
        "ip prefix-list NONE deny any",
        "router bgp 65001",
        " bgp router-id 10.0.0.1",
        " no bgp ebgp-requires-policy",
        " timers bgp 1 3",
        " neighbor G peer-group",
        " neighbor G remote-as external",
        " neighbor G passive",
        " neighbor G disable-connected-check",
        *(f" neighbor {address} peer-group G" for address in (FEEDER, *receivers)),
        f" neighbor {FEEDER} prefix-list NONE out",
    ]
    return "\n".join(lines + [f" neighbor {FEEDER} prefix-list IN in"] * bool(denied))


def bird_config(receivers: list[str], denied: list[str]) -> str:
    accepted = f"where net !~ [{', '.join(denied)}]" if denied else "all"
    lines = [
        "router id 10.0.0.1;",
        f"template bgp G {{ local {ROUTER} as 65001; strict bind yes; multihop; passive;",
        "  hold time 3; keepalive time 1; }",
        f"protocol bgp feeder from G {{ neighbor {FEEDER} as {FEEDER_AS};",
        f"  ipv4 {{ import {accepted}; export none; }}; }}",
    ]
    for number, address in enumerate(receivers):
        lines.append(f"protocol bgp r{number} from G {{ neighbor {address} as {RECEIVER_AS};")
        lines.append("  ipv4 { import none; export all; }; }")
    return "\n".join(lines)


class Peers:
    """Keeps the sessions alive from one thread, which sends the feed and discards all it reads."""

    def __init__(self, lab: Lab, receivers: list[str]) -> None:
        self.feeder = self._connect(lab, FEEDER, FEEDER_AS)
        self.all = [self.feeder, *(self._connect(lab, one, RECEIVER_AS) for one in receivers)]
        self.feed = memoryview(b"")
        self.lose_feeder = False
        self.drops = self.bytes_read = 0
        self._running = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    @staticmethod
    def _connect(lab: Lab, address: str, asn: int) -> Speaker:
        def attempt() -> Speaker | None:
            speaker = Speaker(lab.root, address, asn).connect(ROUTER)
            with contextlib.suppress(OSError, AssertionError):
                speaker.establish(hold=3)
                speaker.socket.setblocking(False)
                return speaker
            speaker.close()
            return None

        return wait_until(attempt, 60)

    def _serve(self) -> None:
        buffer, due = bytearray(1 << 20), 0.0
        live = [speaker.socket for speaker in self.all]
        feeder = self.feeder.socket
        while self._running:
            if self.lose_feeder and feeder in live:
                live.remove(feeder)
                feeder.close()
            feeding = [feeder] if self.feed and feeder in live else []
            readable, writable, _ = select.select(live, feeding, [], 0.05)
            with contextlib.suppress(OSError):
                if writable:
                    self.feed = self.feed[feeder.send(self.feed[: 1 << 20]) :]
                if time.monotonic() > due:
                    due = time.monotonic() + 0.5
                    for connection in set(live) - set(feeding):
                        connection.send(wire.keepalive())
            for connection in readable:
                size = 0
                with contextlib.suppress(ConnectionError):
                    size = connection.recv_into(buffer)
                self.bytes_read += size
                if not size:
                    self.drops += 1
                    live.remove(connection)

    def close(self) -> None:
        self._running = False
        self._thread.join()


class Subject:
    """A daemon under test, with its peers."""

    def __init__(self, lab: Lab, name: str, receivers: list[str], denied: list[str]) -> None:
        self.name = name
        self.daemon: Daemon
        if name == "bird":
            self.daemon = lab.bird(name, bird_config(receivers, denied))
        else:
            start = lab.sim if name == "sim" else lab.frr
            self.daemon = start(name, frr_config(receivers, denied), ROUTER)
        self.peers = Peers(lab, receivers)
        self.settle()

    def memory_mib(self, field: str) -> float:
        status = Path(f"/proc/{self.daemon.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024

    def settle(self) -> float:
        """Waits until the daemon is idle, and returns its CPU time."""
        before, cpu = -1.0, self.daemon.process.cpu_seconds()
        while (self.peers.feed and not self.peers.drops) or cpu - before > 0.011:
            time.sleep(0.4)
            before, cpu = cpu, self.daemon.process.cpu_seconds()
        return cpu

    def counts(self) -> tuple[int, int]:
        """The routes received, and those advertised over all peers."""
        if isinstance(self.daemon, Bird):
            text = self.daemon.cli("show protocols all")
            rows = re.findall(r"(\d+) imported, (\d+) exported", text)
        else:
            assert isinstance(self.daemon, VtyDaemon)
            rows = [(peer["pfxRcd"], peer["pfxSnt"]) for peer in self.daemon.peers().values()]
        return sum(int(row[0]) for row in rows), sum(int(row[1]) for row in rows)

    def longest_callback(self) -> str:
        if self.name != "sim":
            return ""
        assert isinstance(self.daemon, VtyDaemon)
        rows = (line.split() for line in self.daemon.cli("show thread cpu").splitlines())
        usec, name = max((int(r[6]), r[-1]) for r in rows if len(r) > 10 and r[6].isdigit())
        return f"  longest callback {usec / 1000:.1f} ms ({name})"

    @contextlib.contextmanager
    def measure(self, work: str, expected: tuple[int, int], results: "Results") -> Iterator[None]:
        if self.name == "sim":
            assert isinstance(self.daemon, VtyDaemon)
            self.daemon.cli("clear thread cpu")
        start = self.daemon.process.cpu_seconds()
        yield
        cpu = self.settle() - start
        if not self.peers.drops:
            wait_until(lambda: self.counts() == expected, 120, f"the counts to be {expected}")
            cpu = self.settle() - start
        peak = self.memory_mib("VmHWM")
        results.setdefault((work, self.name), []).append((cpu, peak))
        print(
            f"{work:7} {self.name:5} {cpu:6.2f} s CPU  {self.memory_mib('VmRSS'):5.0f} MiB"
            f" (peak {peak:.0f})  {self.peers.drops} drops{self.longest_callback()}",
            flush=True,
        )


Results = dict[tuple[str, str], list[tuple[float, float]]]


def dump_json(daemon: VtyDaemon) -> None:
    with daemon.vty(300) as session:
        session.socket.sendall(b"show bgp ipv4 unicast json\0")
        while (chunk := session.socket.recv(1 << 20)) and b"\0" not in chunk:
            pass


def run(name: str, work: str, table: Table, with_dump: bool, results: Results) -> None:
    receivers = RECEIVERS if work == "pass" else []
    # A tenth of the list's entries match a route; the rest are near misses.
    listed = table.prefixes[:LIST_ENTRIES] if work == "filter" else []
    denied = [prefix_text((at, 25 if n % 10 else size)) for n, (at, size) in enumerate(listed)]
    kept = len(table.prefixes) - len(listed[::10])
    with Lab() as lab:
        subject = Subject(lab, name, receivers, list(dict.fromkeys(denied)))
        with subject.measure(work, (kept, kept * len(receivers)), results):
            subject.peers.feed = memoryview(table.updates)
        if work == "pass":
            with subject.measure("lose", (0, 0), results):
                subject.peers.lose_feeder = True
        if with_dump and isinstance(subject.daemon, VtyDaemon):
            with subject.measure("dump", (kept, 0), results):
                dump_json(subject.daemon)
        subject.peers.close()


def report(results: Results) -> None:
    cpu = {key: statistics.median(turn[0] for turn in turns) for key, turns in results.items()}
    peak = {key: max(turn[1] for turn in turns) for key, turns in results.items()}
    for work, name in results:
        ours, bird = (work, name), (work, "bird")
        if name == "sim" and bird in results:
            print(
                f"{work}: {cpu[ours]:.2f} s, {cpu[ours] / cpu[bird]:.2f}x BIRD's {cpu[bird]:.2f} s;"
                f" {peak[ours] / peak[bird]:.2f}x its peak memory"
            )
    if ("filter", "sim") in results and ("take", "sim") in results:
        print(f"filter: {cpu['filter', 'sim'] / cpu['take', 'sim']:.2f}x the unfiltered CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--daemon", default="sim,bird,frr")
    parser.add_argument("--work", default=",".join(WORKLOADS))
    parser.add_argument("--prefixes", type=int, default=1_000_000)
    parser.add_argument("--scattered", action="store_true", help="one prefix to an UPDATE")
    parser.add_argument("--turns", type=int, default=5, help="of take and filter; medians count")
    options = parser.parse_args()
    table, works = make_table(options.prefixes, options.scattered), options.work.split(",")
    results: Results = {}
    for work in (work for work in works if work != "dump"):
        for turn in range(1 if work == "pass" else options.turns):
            for name in options.daemon.split(","):
                # FRR is slow, and would take many minutes to load the list.
                if name != "frr" or (work != "filter" and not turn):
                    run(name, work, table, work == "take" and "dump" in works and not turn, results)
    report(results)


if __name__ == "__main__":
    main()
