"""Log readers that stop, and floods of connections, while sessions hold for 3 s."""

import contextlib
import os
import re
import resource
import socket
import tty
from collections import Counter

from rondolab.testing import usage, wait_until
from rondolab.vty import Vty

WITNESS = """router bgp 65000
 bgp router-id 10.0.0.100
 neighbor ANY peer-group
 neighbor ANY remote-as external
 bgp listen range 127.0.0.0/24 peer-group ANY
"""
CONFIG = """router bgp 65001
 bgp router-id 10.0.0.1
 neighbor 127.0.0.100 remote-as external
 neighbor 127.0.0.100 timers 1 3
"""
LINES = 1000
FLOOD = 600
MONITOR = "XRONDO_monitor "


def outlast_the_hold_time(witness, meanwhile=lambda: None):
    def heard():
        meanwhile()
        return {name: peer["msgRcvd"] for name, peer in witness.peers().items()}

    before = heard()
    wait_until(lambda: all(heard()[name] > count + 3 for name, count in before.items()))


def assert_never_dropped(router):
    peer = router.peers()["127.0.0.100"]
    assert (peer["state"], peer["connectionsDropped"]) == ("Established", 0)


def log_lines(session, count, word="x" * 250):
    for _ in range(count):
        session.request(f"show route-map {word}")


def drain(fd):
    os.set_blocking(fd, False)
    data = b""
    with contextlib.suppress(BlockingIOError):
        while chunk := os.read(fd, 1 << 16):
            data += chunk
    return data.decode()


class Readers:
    """Each method starts a router with a log that nobody reads, and returns the reading end."""

    def __init__(self, lab, stack):
        self.lab, self.stack, self.routers = lab, stack, {}

    def _own(self, fd):
        self.stack.callback(os.close, fd)
        return fd

    def _start(self, name, config=""):
        address = f"127.0.0.{len(self.routers) + 1}"
        self.routers[name] = self.lab.sim(name, f"log commands\n{config}\n{CONFIG}", address)
        return self.routers[name]

    def _start_on(self, name, stream, fd):
        router = self._start(name)
        router.stop()
        argv = [word for word in router.argv if word not in ("--log", "stdout")]
        argv += ["--log-level", "debug"] + ["--log", "stdout"] * (stream == "stdout")
        router.process, router.stopped = router.netns.spawn(*argv, **{stream: fd}), False
        os.close(fd)
        router.wait_ready()
        return router

    def stdout(self):
        reader, writer = os.pipe()
        self._start_on("stdout", "stdout", writer)
        return self._own(reader)

    def stderr(self):
        reader, writer = socket.socketpair()
        self._start_on("stderr", "stderr", writer.detach())
        return self._own(reader.detach())

    def terminal(self):
        reader, writer = os.openpty()
        tty.setraw(writer)
        self._start_on("terminal", "stdout", writer)
        return self._own(reader)

    def fifo(self):
        os.mkfifo(self.lab.dir / "pipe")
        reader = os.open(self.lab.dir / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        self._start("fifo", f"log file {self.lab.dir}/pipe")
        return self._own(reader)

    def syslog(self):
        """The lab gets a /dev of its own, in which the socket is ours."""
        dev = self.lab.dir / "dev"
        dev.mkdir()
        reader = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        reader.bind(str(dev / "log"))
        self.lab.root.run("mount", "--bind", dev, "/dev")
        self._start("syslog", "log syslog")
        return self._own(reader.detach())

    def monitor(self):
        """A second monitor keeps up, so the log as a whole loses nothing."""
        router = self._start("monitor")
        stalled, self.eager = (self.stack.enter_context(Vty(router.socket_path)) for _ in range(2))
        stalled.run(MONITOR)
        self.eager.run(MONITOR)
        return stalled.socket.fileno()


def test_no_log_reader_holds_a_router_up(lab):
    witness = lab.sim("witness", WITNESS, "127.0.0.100")
    with contextlib.ExitStack() as stack:
        readers = Readers(lab, stack)
        kinds = ("stdout", "stderr", "terminal", "fifo", "monitor", "syslog")
        ends = {kind: getattr(readers, kind)() for kind in kinds}
        sessions = {}
        for kind, router in readers.routers.items():
            router.wait_established()
            sessions[kind] = stack.enter_context(router.vty(timeout=10))
            drain(ends[kind])
            log_lines(sessions[kind], 1, "begin")
            assert wait_until(lambda kind=kind: "begin" in drain(ends[kind]))
        # Without a descriptor to spare, the log cannot open the terminal for itself.
        terminal = readers.routers["terminal"].process.pid
        limits = resource.prlimit(terminal, resource.RLIMIT_NOFILE)
        resource.prlimit(terminal, resource.RLIMIT_NOFILE, (3, limits[1]))
        for session in sessions.values():
            for _ in range(LINES // 50):
                log_lines(session, 50)
                drain(readers.eager.socket.fileno())
        outlast_the_hold_time(witness)
        resource.prlimit(terminal, resource.RLIMIT_NOFILE, limits)
        for kind, session in sessions.items():
            text = drain(ends[kind])
            log_lines(session, 1, "end")
            while "route-map end" not in text:
                text += wait_until(lambda kind=kind: drain(ends[kind]))
            lost = sum(map(int, re.findall(r"(\d+) log lines were lost", text)))
            whole = len(re.findall(r"x{250}(?:\n|<)", text))
            assert lost and LINES <= whole + lost <= LINES + 1, kind
    # Now the readers have gone.
    for router in readers.routers.values():
        assert_never_dropped(router)
    wait_until(
        lambda: readers.routers["monitor"].json("show logging")["monitor"]["level"] == "disabled"
    )


def test_a_seventeenth_monitor_is_refused(lab):
    r1 = lab.sim("r1", "", "127.0.0.1")
    with contextlib.ExitStack() as stack:
        replies = [stack.enter_context(Vty(r1.socket_path)).request(MONITOR) for _ in range(17)]
    assert [reply.status for reply in replies] == [0] * 16 + [13]
    assert "Too many clients follow the log" in replies[-1].text


def test_floods_of_connections_cost_a_bounded_amount(lab):
    witness = lab.sim("witness", WITNESS, "127.0.0.100")
    config = """ neighbor 127.3.0.1 remote-as external
 neighbor 127.3.0.1 passive
 neighbor ANY peer-group
 neighbor ANY remote-as external
 bgp listen range 127.1.0.0/16 peer-group ANY"""
    r1 = lab.sim("r1", CONFIG + config, "127.0.0.1")
    r1.wait_established("127.0.0.100")
    before = usage.allocations(r1), usage.descriptors(r1)
    made, held = 0, []

    def connect_more():
        """Strangers, the range, a neighbor and the witness's own address; silent, or babbling."""
        nonlocal made
        for _ in range(min(30, FLOOD - made)):
            made += 1
            host = f"{made // 250}.{made % 250 + 1}"
            for source in (f"127.2.{host}", f"127.1.{host}", "127.3.0.1", "127.0.0.100"):
                client = stack.enter_context(lab.root.socket())
                client.bind((source, 0))
                client.connect(("127.0.0.1", 179))
                with contextlib.suppress(ConnectionError):
                    client.send(b"GET / HTTP/1.0\r\n\r\n\r\n" * (made % 2))
        held.append(usage.descriptors(r1) - before[1])

    with contextlib.ExitStack() as stack:
        for _ in range(256):
            stack.enter_context(r1.vty())
        for _ in range(50):
            assert stack.enter_context(Vty(r1.socket_path)).receive().status == 13
        outlast_the_hold_time(witness, connect_more)
        while made < FLOOD:
            connect_more()
    # Dynamic neighbors, lingering connections, CLI clients and a few more.
    assert max(held) <= 100 + 128 + 256 + 4
    wait_until(lambda: usage.descriptors(r1) <= before[1])
    # The group remembers what its latest member came to.
    kept = Counter({"Buffer": 2, "BGP peer settings": 3})
    wait_until(lambda: not usage.allocations(r1) - before[0] - kept)
    assert_never_dropped(r1)
    log = r1.log()
    assert log.count("\n") < 100
    for line in (
        "rejected: not a neighbor",
        "CLI client was turned away",
        "bgp listen limit is 100",
    ):
        assert line in log
