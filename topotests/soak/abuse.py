"""What is done to the network. Each kind has a thread of its own, and undoes what it does."""

import contextlib
import random
import signal
import time
from collections.abc import Callable, Iterator

from rondolab import snmp
from rondolab.daemons import VtyDaemon
from rondolab.testing.usage import CLEAN_EXIT
from rondolab.wait import wait_until

from .checks import require
from .model import FED, LINKS, as_of, neighbors
from .network import Network, address

# Longer than the hold time.
_OUTAGE_S = 3.5
_DUMPS = (
    "show bgp ipv4 unicast",
    "show bgp ipv6 unicast json",
    "show bgp ipv4 unicast regexp _10[0-9]$",
    "show bgp neighbors json",
    "show running-config",
)


def churn(network: Network, rng: random.Random) -> None:
    for _ in range(30):
        rng.choice(network.feeders).churn(rng, 50)
        time.sleep(0.1)
    if rng.random() < 0.2:
        network.feeders[1].connect()
        network.feeders[1].restore()


def pause(network: Network, rng: random.Random) -> None:
    for seconds in (rng.random(), _OUTAGE_S):
        network.routers[2].process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        network.routers[2].process.send_signal(signal.SIGCONT)


def kill(network: Network, rng: random.Random) -> None:
    time.sleep(rng.random())
    network.routers[3].check_alive()
    network.routers[3].kill()
    time.sleep(2 * rng.random())
    network.routers[3].start()


@contextlib.contextmanager
def kept_busy(network: Network, router: VtyDaemon) -> Iterator[None]:
    """Starts a load, a dump to a file and a dump that nobody reads, and waits for none of them."""
    commands = (
        f"bgp load mrt {network.lab.inner_dir}/long.mrt",
        "bgp dump mrt busy.bz2",
        "show bgp ipv4 unicast json detail",
    )
    with contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(router.vty()) for _ in commands]
        for session, command in zip(sessions, commands, strict=True):
            session.send(command)
        sessions[-1].socket.recv(1)
        yield


def stop_cleanly(daemon: VtyDaemon) -> None:
    status = daemon.stop()
    end = daemon.log()[-1000:]
    require(status == 0 and end.endswith(f"{CLEAN_EXIT}\n"), f"{daemon.name}, exit {status}: {end}")
    litter = [path.name for path in daemon.dir.iterdir() if path.suffix in (".tmp", ".pid", ".vty")]
    require(not litter, f"{daemon.name} left {litter} behind")


def stop(network: Network, rng: random.Random) -> None:
    time.sleep(rng.random())
    with kept_busy(network, network.routers[4]):
        time.sleep(rng.random() / 50)
        stop_cleanly(network.routers[4])
    network.routers[4].start()


def partition(network: Network, rng: random.Random) -> None:
    """Splits the network in two; some links fail in one direction only. 0 and 1 stay together."""
    apart = set(rng.sample([2, 3, 4], rng.randint(1, 3)))
    ways = [way for a, b in LINKS if (a in apart) != (b in apart) for way in ((a, b), (b, a))]
    network.cut(rng.sample(ways, len(ways) - rng.randrange(3)))
    time.sleep(_OUTAGE_S)
    network.cut([])


def dump(network: Network, rng: random.Random) -> None:
    for router in (network.routers[number] for number in FED):
        router.cli(*_DUMPS, "bgp dump mrt table.gz")
        for command in (*_DUMPS, "bgp dump mrt abandoned.mrt"):
            with router.vty() as session:
                session.send(command)
                time.sleep(rng.random() / 10)


def load(network: Network, rng: random.Random) -> None:
    network.routers[1].cli(f"bgp load mrt {network.lab.inner_dir}/table.mrt")
    time.sleep(rng.random())
    network.routers[1].cli("bgp unload mrt")


def reload(router: VtyDaemon) -> None:
    before = router.log().count("reloaded")
    router.process.send_signal(signal.SIGHUP)
    wait_until(lambda: router.log().count("reloaded") > before, 30, f"{router.name} to reload")


def configure(network: Network, rng: random.Random) -> None:
    for number in FED:
        router, name = network.routers[number], f"P{rng.randrange(10**6)}"
        peer = address(rng.choice(neighbors(number)[1:]), number)
        spare, bgp = f"10.200.{rng.randrange(256)}.1", f"router bgp {as_of(number)}"
        router.configure_batch(
            f"""ip prefix-list {name} permit 20.0.{rng.randrange(4) * 64}.0/18 le 24
                route-map {name} deny 10
                 match ip address prefix-list {name}
                route-map {name} permit 20
                 set as-path prepend {rng.randrange(1, 1000)}
                 set community 65000:{rng.randrange(1000)}
                {bgp}
                 neighbor {spare} peer-group CORE
                 neighbor {peer} route-map {name} {rng.choice(["in", "out"])}
                 aggregate-address 20.0.0.0/20 summary-only"""
        )
        time.sleep(rng.random())
        router.cli(f"clear bgp {peer}", "clear bgp * soft out")
        reload(router)
        router.cli("write memory")


@contextlib.contextmanager
def walking(network: Network) -> Iterator[None]:
    """Walks of both subagents, which are killed at the end."""
    master = network.master
    walks = [
        master.netns.spawn(*master.command("snmpwalk"), oid, env=master.env)
        for oid in (snmp.BGP_PATH_ORIGIN, snmp.ROUTE_IF_INDEX)
    ]
    yield
    for process in walks:
        process.send_signal(signal.SIGKILL)
        process.wait()


def walk(network: Network, rng: random.Random) -> None:
    for daemon in (network.routers[0], network.subagent):
        snmp.wait_registered(daemon)
    for oid in (snmp.BGP_PEER_STATE, snmp.BGP_PATH_ORIGIN, snmp.IF_ENTRY, snmp.ROUTE_IF_INDEX):
        require(bool(network.master.walk(oid)), f"a walk of {oid} found nothing")
    with walking(network):
        time.sleep(rng.random() / 10)
        network.master.daemon.kill()
    network.master.daemon.start()
    network.master.wait_ready()


Abuse = Callable[[Network, random.Random], None]
# With the longest rest between two turns, in seconds.
KINDS: dict[Abuse, float] = {
    churn: 0,
    pause: 20,
    kill: 20,
    stop: 20,
    partition: 20,
    dump: 10,
    load: 20,
    configure: 15,
    walk: 15,
}
