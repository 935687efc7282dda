"""A route server in bgpd-sim and in BIRD: CPU and peak memory, side by side.

Every client announces its own prefixes and has its own export filter, which refuses routes with
the community 0:ITS_AS. The same routes are then divided among a quarter as many clients. The work
is done when the daemon reports the right counts and its CPU time has stopped.
"""

import argparse
import random
import re
import selectors
import time
from dataclasses import dataclass, field
from pathlib import Path

from rondolab.daemons import Bird, Daemon, VtyDaemon
from rondolab.lab import Lab
from rondolab.testing import wire
from rondolab.testing.speaker import Speaker

SERVER, SERVER_AS = "127.0.0.1", 65001
PREFIXES_PER_UPDATE = 7
PATIENCE = 600


@dataclass
class Client:
    address: str
    asn: int
    feed: bytearray = field(default_factory=bytearray)


def make_clients(count: int, routes: int) -> tuple[list[Client], int]:
    """The clients, and how many routes are kept from one of them. One UPDATE in ten is."""
    rng = random.Random(1)
    clients = [Client(f"127.1.{n // 200}.{n % 200 + 1}", 20000 + n) for n in range(count)]
    numbers = rng.sample(range(20 << 16, 100 << 16), routes)
    refused = 0
    for turn, start in enumerate(range(0, routes, PREFIXES_PER_UPDATE)):
        client, chosen = clients[turn % count], numbers[start : start + PREFIXES_PER_UPDATE]
        tags = [f"{client.asn}:{rng.randrange(50)}"]
        if rng.random() < 0.1:
            tags.insert(0, f"0:{clients[(turn + rng.randrange(1, count)) % count].asn}")
            refused += len(chosen)
        client.feed += wire.announcement(
            [f"{'.'.join(map(str, number.to_bytes(3)))}.0/24" for number in chosen],
            [client.asn, *rng.sample(range(1, 20000), rng.randint(1, 3))],
            "192.0.2.1",
            wire.communities(*tags),
        )
    return clients, refused


def sim_config(clients: list[Client]) -> str:
    lines = []
    for client in clients:
        lines += [
            f"bgp community-list standard AS{client.asn} permit 0:{client.asn}",
            f"route-map AS{client.asn} deny 10",
            f" match community AS{client.asn}",
            f"route-map AS{client.asn} permit 20",
        ]
    lines += [f"router bgp {SERVER_AS}", " bgp router-id 10.0.0.1", " no bgp ebgp-requires-policy"]
    for client in clients:
        settings = [f"remote-as {client.asn}", "passive", "disable-connected-check"]
        settings += ["route-server-client", f"route-map AS{client.asn} out"]
        lines += [f" neighbor {client.address} {setting}" for setting in settings]
    return "\n".join(lines)


def bird_config(clients: list[Client]) -> str:
    lines = [
        "router id 10.0.0.1;",
        f"template bgp G {{ local {SERVER} as {SERVER_AS}; strict bind yes; multihop; passive;",
        "  rs client; }",
    ]
    for client in clients:
        lines += [
            f"protocol bgp from G {{ neighbor {client.address} as {client.asn}; ipv4 {{",
            f"  import all; export where (0, {client.asn}) !~ bgp_community; next hop keep; }}; }}",
        ]
    return "\n".join(lines)


def advertised(daemon: Daemon) -> int:
    if isinstance(daemon, Bird):
        return sum(map(int, re.findall(r"(\d+) exported", daemon.cli("show protocols all"))))
    assert isinstance(daemon, VtyDaemon)
    return sum(int(peer["pfxSnt"]) for peer in daemon.peers().values())


def exchange(selector: selectors.BaseSelector, seconds: float) -> None:
    """Sends what is left of the feeds, and discards all that comes."""
    buffer, end = bytearray(1 << 20), time.monotonic() + seconds
    while time.monotonic() < end:
        for key, events in selector.select(0.05):
            connection, feed = key.data
            if events & selectors.EVENT_READ and not connection.recv_into(buffer):
                raise SystemExit("a session ended")
            if events & selectors.EVENT_WRITE:
                del feed[: connection.send(feed)]
                if not feed:
                    selector.modify(connection, selectors.EVENT_READ, key.data)


def measure(name: str, count: int, routes: int) -> tuple[float, float]:
    clients, refused = make_clients(count, routes)
    # BIRD sends no client its own routes.
    expected = routes * (count - (name == "bird")) - refused
    with Lab() as lab, selectors.DefaultSelector() as selector:
        daemon: Daemon = (
            lab.bird(name, bird_config(clients))
            if name == "bird"
            else lab.sim(name, sim_config(clients), SERVER)
        )
        for client in clients:
            speaker = Speaker(lab.root, client.address, client.asn).connect(SERVER)
            speaker.establish(hold=0)
            speaker.socket.setblocking(False)
            events = selectors.EVENT_READ | selectors.EVENT_WRITE
            selector.register(speaker.socket, events, (speaker.socket, client.feed))
        start = cpu = daemon.process.cpu_seconds()
        for _ in range(2 * PATIENCE):
            exchange(selector, 0.5)
            before, cpu = cpu, daemon.process.cpu_seconds()
            if cpu - before < 0.011 and advertised(daemon) == expected:
                break
        else:
            raise SystemExit(f"{name} advertises {advertised(daemon)} routes, not {expected}")
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
    print(f"{count:4} clients  {name:5} {cpu - start:6.2f} s CPU  {peak:4.0f} MiB", flush=True)
    return cpu - start, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--daemon", default="sim,bird")
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--routes", type=int, default=200_000, help="of all clients together")
    options = parser.parse_args()
    for count in (options.clients, max(2, options.clients // 4)):
        costs = {name: measure(name, count, options.routes) for name in options.daemon.split(",")}
        if costs.keys() == {"sim", "bird"}:
            cpu, peak = (a / b for a, b in zip(costs["sim"], costs["bird"], strict=True))
            print(f"{count:4} clients  {cpu:.2f}x BIRD's CPU, {peak:.2f}x its peak memory")


if __name__ == "__main__":
    main()
