"""The subagent against a scripted master, which also misbehaves."""

import contextlib
import random
import shutil
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from rondolab import snmp
from rondolab.testing import wait_until

OPEN, CLOSE, REGISTER, GET, GET_NEXT, GET_BULK = 1, 2, 3, 5, 6, 7
TEST_SET, COMMIT_SET, UNDO_SET, CLEANUP_SET, NOTIFY, RESPONSE = 8, 9, 10, 11, 12, 18
NO_SUCH_OBJECT, NO_SUCH_INSTANCE, END_OF_VIEW = 128, 129, 130
SESSION = 0x01020304
IF_NUMBER = (1, 3, 6, 1, 2, 1, 2, 1)
IF_INDEX = (1, 3, 6, 1, 2, 1, 2, 2, 1, 1)
IF_DESCR = (1, 3, 6, 1, 2, 1, 2, 2, 1, 2)


class Master:
    def __init__(self, lab, order=">"):
        self.order = order
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.settimeout(20)
        self.listener.bind(str(lab.dir / "agentx"))
        self.listener.listen()
        self.netns = lab.netns("host")
        self.netns.ip("link add up0 type veth peer name up1")
        self.daemon = snmp.start_rondo_snmp(lab, str(lab.dir / "agentx"), self.netns)
        self.accept()

    def connect(self):
        self.socket = self.listener.accept()[0]
        self.socket.settimeout(20)
        self.stream = self.socket.makefile("rb")

    def accept(self):
        self.connect()
        self.acknowledge(OPEN)
        self.registrations = [self.acknowledge(REGISTER) for _ in range(9)]
        snmp.wait_registered(self.daemon)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def pdu(self, kind, payload=b"", packet=7, session=SESSION, flags=0, size=None):
        flags |= 0x10 if self.order == ">" else 0
        size = len(payload) if size is None else size
        return self.pack("4B4I", 1, kind, flags, 0, session, 9, packet, size) + payload

    def oid(self, ids=(), include=False):
        prefix, rest = (ids[4], ids[5:]) if len(ids) > 4 and ids[:4] == (1, 3, 6, 1) else (0, ids)
        return self.pack(f"4B{len(rest)}I", len(rest), prefix, include, 0, *rest)

    def range(self, start, end=(), include=False):
        return self.oid(start, include) + self.oid(end)

    def receive(self):
        _, kind, flags, _, _, _, packet, size = struct.unpack(">4B4I", self.stream.read(20))
        assert flags == 0x10
        return kind, packet, self.stream.read(size)

    def acknowledge(self, expected):
        kind, packet, payload = self.receive()
        assert kind == expected
        self.socket.sendall(self.pdu(RESPONSE, self.pack("IHH", 100, 0, 0), packet))
        return payload

    def response(self):
        kind, packet, payload = self.receive()
        assert (kind, packet) == (RESPONSE, 7)
        return struct.unpack(">HH", payload[4:8]), list(varbinds(payload[8:]))

    def ask(self, kind, payload=b"", **header):
        self.socket.sendall(self.pdu(kind, payload, **header))
        return self.response()

    def values(self, kind, *parts):
        error, found = self.ask(kind, b"".join(parts))
        assert error == (0, 0)
        return found


def varbinds(data):
    while data:
        kind, _, count, prefix = struct.unpack(">HHBB", data[:6])
        name = ((1, 3, 6, 1, prefix) if prefix else ()) + struct.unpack_from(f">{count}I", data, 8)
        data = data[8 + 4 * count :]
        number = int.from_bytes(data[:4])
        if kind >= NO_SUCH_OBJECT:
            value, size = kind, 0
        elif kind in (4, 64):
            value, size = data[4 : 4 + number], 4 + (number + 3) // 4 * 4
        else:
            value, size = number, {6: 4 + 4 * data[0], 70: 8}.get(kind, 4)
        yield name, value
        data = data[size:]


@pytest.fixture(params=[">", "<"], ids=["big-endian", "little-endian"])
def master(lab, request):
    return Master(lab, request.param)


def test_get_and_search_ranges(master):
    assert {payload[1] for payload in master.registrations} == {100}
    names = [
        (*IF_NUMBER, 0),
        (*IF_DESCR, 1),
        (*IF_DESCR, 9),
        IF_NUMBER,
        (*IF_DESCR[:-1], 99, 1),
        (),
    ]
    values = [3, b"lo", NO_SUCH_INSTANCE, NO_SUCH_INSTANCE, NO_SUCH_OBJECT, NO_SUCH_OBJECT]
    assert master.values(GET, *map(master.range, names)) == list(zip(names, values, strict=True))

    first, second = (*IF_INDEX, 1), (*IF_INDEX, 2)
    for search, found in [
        (master.range(()), ((*IF_NUMBER, 0), 3)),
        (master.range((*IF_NUMBER, 0)), (first, 1)),
        (master.range(first), (second, 2)),
        (master.range(first, include=True), (first, 1)),
        (master.range((*first, 0), include=True), (second, 2)),
        (master.range(first, end=second), (first, END_OF_VIEW)),
        (master.range(first, end=(*second, 0)), (second, 2)),
        (master.range((*IF_INDEX, 3)), ((*IF_DESCR, 1), b"lo")),
        (master.range((*IF_INDEX, *[2**32 - 1] * 118)), ((*IF_DESCR, 1), b"lo")),
        (master.range((2,)), ((2,), END_OF_VIEW)),
    ]:
        assert master.values(GET_NEXT, search) == [found]


def test_get_bulk(master):
    ranges = master.range(IF_NUMBER), master.range(IF_INDEX, (*IF_INDEX, 3)), master.range(IF_DESCR)
    found = master.values(GET_BULK, master.pack("HH", 1, 3), *ranges)
    assert [value for _, value in found] == [3, 1, b"lo", 2, b"up1", END_OF_VIEW, b"up0"]
    assert found[5][0] == (*IF_INDEX, 2)
    assert master.values(GET_BULK, master.pack("HH", 9, 0), ranges[0]) == found[:1]

    everything = master.values(GET_BULK, master.pack("HH", 0, 65535), master.range(()))
    names = [name for name, _ in everything[:-1]]
    assert len(names) > 3 * 41 and names == sorted(set(names))
    assert everything[-1] == (names[-1], END_OF_VIEW)
    assert len(master.values(GET_BULK, master.pack("HH", 0, 65535), master.range(()) * 5000)) < 5000


def test_requests_that_cannot_be_served_keep_the_session(master):
    search = master.range((*IF_NUMBER, 0))
    varbind = master.pack("HH", 2, 0) + master.oid((*IF_NUMBER, 0)) + master.pack("I", 1)
    assert master.ask(TEST_SET, varbind) == ((17, 1), [])
    assert master.ask(COMMIT_SET) == ((14, 1), [])
    assert master.ask(UNDO_SET) == ((15, 1), [])
    master.socket.sendall(master.pdu(CLEANUP_SET, packet=8))
    assert master.ask(GET, search, session=5) == ((257, 0), [])
    assert master.ask(GET, master.pack("I", 3) + b"red\0" + search, flags=8) == ((262, 0), [])
    for kind, payload in [
        (GET, search + search[:-8]),
        (GET, master.range((1,) * 129)),
        (GET_BULK, b""),
        (99, b""),
    ]:
        assert master.ask(kind, payload) == ((266, 0), [])
    for byte in master.pdu(GET, search):
        master.socket.sendall(bytes([byte]))
    assert master.response()[1] == [((*IF_NUMBER, 0), 3)]
    status = master.daemon.json("show agentx")
    assert (status["sessions"], status["badPdus"], status["setsRefused"]) == (1, 4, 1)


def test_a_request_is_parsed_whole_before_anything_else(master):
    search, name = master.range((*IF_NUMBER, 0)), master.oid((*IF_NUMBER, 0))
    values = {2: bytes(4), 4: master.pack("I", 1) + bytes(4), 5: b"", 6: name, 70: bytes(8)}
    varbinds = b"".join(master.pack("HH", kind, 0) + name + data for kind, data in values.items())
    assert master.ask(TEST_SET, varbinds) == ((17, 1), [])
    for kind, payload, header in [
        (GET, search[:-8], {"session": 5}),
        (GET, master.pack("I", 99) + b"red\0", {"flags": 8}),
        (GET, master.pack("I", 3) + b"red\0" + search[:-8], {"flags": 8}),
        (GET, master.range((*IF_NUMBER, *[1] * 121)), {}),
        (GET_BULK, master.pack("HH", 1, 0) + search + search[:-8], {}),
        (TEST_SET, varbinds[:-4], {}),
        (TEST_SET, master.pack("HH", 3, 0) + name, {}),
        (COMMIT_SET, bytes(4), {}),
    ]:
        assert master.ask(kind, payload, **header) == ((266, 0), [])
    assert master.ask(COMMIT_SET, flags=8) == ((14, 1), [])  # it has no context to read
    assert master.ask(GET, bytes(4) + search, flags=8) == ((0, 0), [((*IF_NUMBER, 0), 3)])
    # Each answer takes 28 bytes, and 1 MiB is the most.
    assert master.ask(GET_NEXT, master.range(()) * 40_000) == ((5, 2**20 // 28 + 1), [])


def test_what_is_not_for_this_session_leaves_it_alone(master):
    assert master.ask(CLOSE, b"\5\0\0\0", session=5) == ((257, 0), [])
    master.netns.ip("link set up0 up", "link set up1 up")
    packet = master.receive()[1]
    master.acknowledge(NOTIFY)
    not_open = master.pack("IHH", 0, 257, 0)
    for stray in (b"", packet), (not_open, 0), (not_open, 1000), (bytes(8), 1001):
        master.socket.sendall(master.pdu(RESPONSE, *stray))
    assert master.values(GET, master.range((*IF_NUMBER, 0)))
    status = master.daemon.json("show agentx")
    assert (status["sessions"], status["badPdus"], status["notificationsSent"]) == (1, 4, 1)

    master.socket.sendall(master.pdu(RESPONSE, not_open, packet))
    master.connect()
    packet = master.receive()[1]
    master.socket.sendall(master.pdu(RESPONSE, bytes(8), packet + 1))
    assert master.ask(GET, master.range(IF_NUMBER), session=0) == ((257, 0), [])
    master.socket.sendall(master.pdu(RESPONSE, bytes(8), packet))
    assert master.receive()[0] == REGISTER


def test_a_broken_stream_is_closed_and_opened_again(lab):
    master = Master(lab)
    for sent, reason in [
        (b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", "not AgentX"),
        (master.pdu(GET, size=0xFFFFFFFC), "more than 1048576 bytes"),
        (master.pdu(GET, b"odd"), "not AgentX"),
    ]:
        master.socket.sendall(sent)
        assert master.receive()[::2] == (CLOSE, b"\2\0\0\0")
        master.accept()
        assert reason in master.daemon.json("show agentx")["lastError"]
    master.socket.sendall(master.pdu(CLOSE, b"\5\0\0\0"))
    master.accept()
    assert "reason 5 (shutdown)" in master.daemon.json("show agentx")["lastError"]
    assert master.daemon.stop() == 0
    assert master.receive()[::2] == (CLOSE, b"\5\0\0\0")


def test_mangled_requests_are_all_answered(master):
    rng = random.Random(1)
    for _ in range(1500):
        payload = bytearray(
            master.pack("HH", 1, 2) * rng.randrange(2) + master.range(IF_INDEX, IF_DESCR) * 2
        )
        for _ in range(rng.randrange(4)):
            payload[rng.randrange(len(payload))] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
        kind, flags = rng.choice([GET, GET_NEXT, GET_BULK]), rng.choice([0, 0, 0, 8])
        assert master.ask(kind, bytes(payload), flags=flags)[0][0] in (0, 262, 266)


def test_a_master_that_does_not_read_is_not_read_either(lab):
    master = Master(lab)
    request = master.pdu(GET_BULK, master.pack("HH", 0, 100) + master.range(()))
    master.socket.settimeout(0.5)
    sent = 0
    with contextlib.suppress(TimeoutError):
        while sent < 100_000:
            master.socket.sendall(request)
            sent += 1
    assert sent < 100_000
    assert master.daemon.json("show agentx")["getBulks"] < 500
    master.socket.settimeout(20)
    for _ in range(sent):
        assert master.receive()[0] == RESPONSE


def test_notifications_wait_for_the_master(lab):
    master = Master(lab)
    master.netns.ip("link set up0 up", "link set up1 up")
    for _ in range(2):
        trap, index, *_ = varbinds(master.acknowledge(NOTIFY))
        assert trap[0] == (1, 3, 6, 1, 6, 3, 1, 1, 4, 1, 0) and index[0][:-1] == IF_INDEX
    wait_until(lambda: master.daemon.json("show agentx")["notificationsSent"] == 2)


def test_the_example_builds_against_the_installation_and_serves_its_table(lab, toolchain):
    shutil.copytree(Path(__file__).parent.parent / "doc/examples/agentx", lab.dir / "ports")
    subprocess.run(["make", "-B"], cwd=lab.dir / "ports", env=toolchain, check=True)
    master = snmp.Master(lab)
    lab.start("ports", lab.dir / "ports/ports", master.address)
    cells = wait_until(lambda: master.walk("1.3.6.1.4.1.8072.9999.9999.1.1"))
    assert cells == {"2.1": '"east"', "2.2": '"west"', "3.1": "5000000000", "3.2": "7"}
