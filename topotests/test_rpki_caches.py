"""The RPKI-to-router client: against StayRTR, and a scripted cache for what that never does."""

import random
import signal
import socket
import struct
from ipaddress import ip_network

import pytest

from rondolab.testing import wait_until, wire
from rondolab.testing.rpki import FILTER, ROUTER, connect, listed, roas, states

A, B, C = (7, "10.1.0.0/16", 24), (8, "10.2.0.0/16", 16), (9, "2001:db8::/32", 48)
NOTIFY, SERIAL_QUERY, RESET_QUERY, RESPONSE, END, CACHE_RESET, ERROR = 0, 1, 2, 3, 7, 8, 10


def publish(lab, port, *records):
    (lab.dir / "next").write_text(roas(*records))
    (lab.dir / "next").replace(lab.dir / f"{port}.json")


def start_cache(lab, port, *records, flags=()):
    if records:
        publish(lab, port, *records)
    options = ["-checktime=false", "-refresh=1", "-metrics.addr=", f"-bind=127.0.0.1:{port}"]
    name = f"cache{len(lab.daemons)}"
    cache = lab.start(name, "stayrtr", *options, f"-cache={lab.dir}/{port}.json", *flags)
    wait_until(lambda: "started" in cache.log().lower())
    return cache


def block(*ports, lines="", host="127.0.0.1"):
    caches = [f" rpki cache {host} {port} preference {n}\n" for n, port in enumerate(ports, 1)]
    return f"rpki\n{lines}{''.join(caches)}exit\n"


def await_cache(router, preference, *records):
    def in_use():
        return router.json("show rpki cache-connection").get("connectedGroup"), listed(router)

    wait_until(lambda: in_use() == (preference, [*records]))


def test_a_cache_is_followed_through_changes_and_a_restart(lab):
    cache = start_cache(lab, 8281, A, C)
    lines = block(8281, lines=" rpki polling_period 3600\n", host="localhost")
    r1 = lab.sim("r1", lines + ROUTER + FILTER, "127.0.0.1", args=["-M", "rpki"])
    assert lines in r1.cli("show running-config")
    connect(lab).send(
        wire.announcement(["10.1.0.0/16", "10.2.0.0/16"], [65009, 7], "192.0.2.9"),
        wire.announcement(["2001:db8:1::/48", "2001:db8:2::/49"], [65009, 9], "2001:db8::9"),
    )
    wait_until(lambda: states(r1) == {"10.1.0.0/16": "valid", "10.2.0.0/16": "notfound"})
    wait_until(
        lambda: states(r1, "ipv6") == {"2001:db8:1::/48": "valid", "2001:db8:2::/49": "invalid"}
    )
    assert "Connected to group 1" in r1.cli("show rpki cache-connection")
    publish(lab, 8281, B)
    wait_until(lambda: states(r1) == {"10.1.0.0/16": "notfound"})
    cache.kill()
    await_cache(r1, None, B)
    start_cache(lab, 8281, A)
    await_cache(r1, 1, A)
    r1.configure("no rpki")
    wait_until(lambda: list(states(r1).values()) == ["", ""])


def test_failover_and_return_in_any_order(lab):
    data = {1: A, 2: B, 3: C}
    running = {n: start_cache(lab, 8280 + n, data[n]) for n in data}
    r1 = lab.sim("r1", block(8281, 8282, 8283, lines=" rpki retry_interval 1\n"), "127.0.0.1")
    best = 1
    await_cache(r1, 1, A)
    for n in (1, 1, 1, 2, 3, 2, 3, 1, 2, 1):
        if n in running:
            running.pop(n).kill()
        else:
            running[n] = start_cache(lab, 8280 + n, data[n])
        best = min(running, default=best)
        await_cache(r1, best if running else None, data[best])


def test_a_cache_without_data_gives_way(lab):
    start_cache(lab, 8281)
    start_cache(lab, 8282, B)
    r1, r2 = lab.sim("r1", block(8281, 8282), "127.0.0.1"), lab.sim("r2", block(8281), "127.0.0.2")
    await_cache(r1, 2, B)
    wait_until(lambda: "it has no data" in r2.log())
    assert r2.stop(timeout=10) == 0


@pytest.mark.parametrize("version", [0, 1])
def test_versions_and_other_payloads(lab, test_data, version):
    path = test_data / "rpki/stayrtr-test.rpki.json"
    start_cache(lab, 8281, flags=[f"-protocol={version}", f"-cache={path}"])
    r1 = lab.sim("r1", block(8281), "127.0.0.1")
    r2 = lab.sim("r2", f"rpki\n roa-file {path}", "127.0.0.2", args=["--rpki-snapshot"])
    await_cache(r1, 1, *listed(r2))


def test_the_caches_intervals_hold_and_its_roas_expire(lab):
    flags = ["-notifications=false", "-rtr.refresh=1", "-rtr.expire=2"]
    cache = start_cache(lab, 8281, B, flags=flags)
    r1 = lab.sim("r1", block(8281) + ROUTER + FILTER, "127.0.0.1")
    r2 = lab.sim("r2", block(8281, lines=" rpki expire_interval 600\n"), "127.0.0.2")
    connect(lab).send(wire.announcement(["10.1.0.0/16"], [65009, 1], "192.0.2.9"))
    wait_until(lambda: states(r1) == {"10.1.0.0/16": "notfound"})
    publish(lab, 8281, A)
    wait_until(lambda: not states(r1) and listed(r2) == [A])
    cache.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: states(r1) == {"10.1.0.0/16": "notfound"})
    assert listed(r2) == [A]
    r2.configure("rpki\n rpki reset")
    assert r2.stop(timeout=10) == 0


def pdu(kind, field=0, body=b"", version=1):
    return struct.pack("!BBHI", version, kind, field, 8 + len(body)) + body


def prefix(record, announce=True, version=1):
    net = ip_network(record[1])
    body = bytes([announce, net.prefixlen, record[2], 0]) + net.network_address.packed
    return pdu(net.version, 0, body + record[0].to_bytes(4), version)


def answer(serial, *payload, session=5, version=1):
    end = struct.pack("!4I", serial, 3600, 600, 7200)[: 16 if version else 4]
    return (
        pdu(RESPONSE, session, b"", version) + b"".join(payload) + pdu(END, session, end, version)
    )


class ScriptedCache:
    def __init__(self, lab):
        self.listener = lab.root.socket(socket.AF_INET)
        self.listener.bind(("127.0.0.1", 8281))
        self.listener.listen()
        self.listener.settimeout(20)
        self.connection = None

    def hang_up(self):
        if self.connection:
            self.connection.close()

    def accept(self, version=1):
        """Takes a connection and its first query, and returns whom it is from."""
        connection, (address, _) = self.listener.accept()
        self.hang_up()
        self.connection = connection
        connection.settimeout(20)
        assert self.receive() == pdu(RESET_QUERY, version=version)
        return address

    def send(self, data):
        self.connection.sendall(data)

    def receive(self):
        head = self.connection.recv(8, socket.MSG_WAITALL)
        size = int.from_bytes(head[4:]) - 8
        return head + (self.connection.recv(size) if size > 0 else b"")

    def notify(self, known):
        self.send(pdu(NOTIFY, 5, (known + 1).to_bytes(4)))
        assert self.receive() == pdu(SERIAL_QUERY, 5, known.to_bytes(4))


@pytest.fixture
def cache(lab):
    scripted = ScriptedCache(lab)
    yield scripted
    scripted.hang_up()
    scripted.listener.close()


def test_changes_agree_with_a_set_and_a_reset_replaces_it(lab, cache):
    line = "rpki\n rpki cache 127.0.0.1 8281 source 127.0.0.7 preference 1"
    r1 = lab.sim("r1", line, "127.0.0.1")
    assert cache.accept() == "127.0.0.7"
    cache.send(answer(0))
    dice, held = random.Random(1), set()
    for serial in range(20):
        cache.notify(serial)
        changes = []
        for _ in range(dice.randrange(30)):
            record = (dice.randrange(3), f"10.{dice.randrange(4)}.0.0/16", dice.randint(16, 18))
            held ^= {record}
            changes.append(prefix(record, record in held))
        data = answer(serial + 1, *changes)
        cut = dice.randrange(len(data))
        cache.send(data[:cut])
        cache.send(data[cut:])
        wait_until(lambda held=held: set(listed(r1)) == held)
    cache.notify(20)
    cache.send(pdu(CACHE_RESET))
    assert cache.receive() == pdu(RESET_QUERY)
    cache.send(answer(1, prefix(C), prefix(C), session=6))
    await_cache(r1, 1, C)


def test_a_cache_without_data_is_asked_again_when_it_has_some(lab, cache):
    r1 = lab.sim("r1", block(8281), "127.0.0.1")
    cache.accept()
    cache.send(pdu(ERROR, 2, bytes(8)) + pdu(NOTIFY, 5, bytes(4)))
    assert cache.receive() == pdu(RESET_QUERY)
    cache.send(answer(1, prefix(A)))
    await_cache(r1, 1, A)


def test_sessions_wait_for_the_first_roas(lab, cache):
    r1 = lab.sim("r1", block(8281) + ROUTER + FILTER, "127.0.0.1")
    cache.accept()
    data = answer(1, prefix(A))
    cache.send(data[:-24])
    peer = lab.speaker("127.0.0.9", 65009).connect("127.0.0.1")
    peer.send_open()
    with pytest.raises(TimeoutError):
        peer.receive(timeout=0.5)
    cache.send(data[-24:])
    peer.expect(wire.OPEN)
    assert listed(r1) == [A]


@pytest.mark.parametrize("port", [8281, 8282], ids=["mute", "dead"])
def test_sessions_do_without_a_cache_that_does_not_answer(lab, cache, port):
    r1 = lab.sim("r1", block(port) + ROUTER + FILTER, "127.0.0.1")
    connect(lab).send(wire.announcement(["10.1.0.0/16"], [65009, 1], "192.0.2.9"))
    wait_until(lambda: states(r1) == {"10.1.0.0/16": ""})


def test_a_faulty_answer_is_reported_and_changes_nothing(lab, cache):
    faults = [
        (answer(2, prefix(B), prefix(C, announce=False)), 6),
        (answer(2, prefix(B), prefix(A)), 7),
        (answer(2, prefix(B), session=6), 0),
        (answer(2, prefix((1, "10.0.0.0/8", 7))), 0),
        (answer(2, pdu(4)), 0),
        (answer(2, pdu(99)), 5),
        (answer(2, version=0), 8),
        (prefix(B), 0),
        (b"HTTP/1.1 400 Bad Request\r\n", 0),
    ]
    r1 = lab.sim("r1", block(8281), "127.0.0.1")
    for data, code in faults:
        cache.accept()
        cache.send(answer(1, prefix(A)))
        cache.notify(1)
        cache.send(data)
        assert cache.receive()[:4] == pdu(ERROR, code)[:4]
        await_cache(r1, None, A)
        r1.cli("rpki reset")
    cache.accept()
    cache.send(answer(1, prefix(B))[:-24])
    assert listed(r1) == [A]


@pytest.mark.parametrize("refusal", [b"", pdu(ERROR, 4, bytes(8), version=0)], ids=["mute", "told"])
def test_a_cache_that_refuses_version_1_is_asked_in_version_0(lab, cache, refusal):
    r1 = lab.sim("r1", block(8281), "127.0.0.1")
    cache.accept()
    cache.send(refusal)
    cache.hang_up()
    cache.accept(version=0)
    cache.send(answer(1, prefix(A, version=0), version=0))
    await_cache(r1, 1, A)
