"""The rarer `bgp bestpath` lines. Each case runs on FRR too, as the control."""

import socket
import struct

import pytest

from rondolab.testing import wait_until, wire

PREFIX = "192.0.2.0/24"
SET, SEQUENCE, CONFED, CONFED_SET = 1, 2, 3, 4
# The speakers, by their address's last byte: two outside, two other members, one inside.
ASES = {11: 11, 12: 12, 21: 65002, 22: 65003, 31: 65001, 99: 99}


def path(*segments):
    body = b"".join(struct.pack(f"!BB{len(s) - 1}I", s[0], len(s) - 1, *s[1:]) for s in segments)
    return wire.attribute(wire.TRANSITIVE, wire.AS_PATH, body)


def number(flags, code, *values):
    return wire.attribute(flags, code, struct.pack(f"!{len(values)}I", *values))


class Rig:
    def __init__(self, lab, kind):
        self.lab, self.kind, self.speakers = lab, kind, {}
        self.address = f"127.0.{kind == 'frr':d}.1"
        self.net = self.address[:-1]
        self.start = lambda config: getattr(lab, kind)(kind, config, self.address)

    def run(self, options, *numbers):
        lines = ["router bgp 65001", "bgp router-id 10.0.0.1", "no bgp ebgp-requires-policy"]
        lines += ["bgp confederation identifier 100", "bgp confederation peers 65002 65003"]
        lines += ["bgp disable-ebgp-connected-route-check", "bgp bestpath compare-routerid"]
        lines += [f"bgp bestpath {option}" for option in options]
        for n in numbers:
            lines += [f"neighbor {self.net}{n} {rest}" for rest in self.session(n)]
            self.speakers[n] = self.lab.speaker(f"{self.net}{n}", ASES[n], f"10.0.0.{n}")
            self.speakers[n].listen()
        self.router = self.start("\n".join(lines))
        for speaker in self.speakers.values():
            speaker.accept()
            speaker.establish()
        return self

    def session(self, n):
        yield f"remote-as {ASES[n]}"
        yield from ("timers connect 1", "disable-connected-check", f"update-source {self.address}")

    def send(self, n, *attributes, origin=0):
        common = [wire.origin(origin), wire.next_hop(f"10.0.0.{n}")]
        inside = [number(wire.TRANSITIVE, 5, 100)] if ASES[n] > 65000 else []
        self.speakers[n].send(wire.update([PREFIX], [*common, *attributes, *inside]))

    def expect(self, best, *others, count=2):
        def chosen():
            paths = self.router.routes()[PREFIX]
            used = [p for p in paths if p.get("bestpath") or p.get("multipath")]
            used.sort(key=lambda p: not p.get("bestpath"))
            assert len(paths) == count
            assert [int(p["peerId"].split(".")[3]) for p in used] == [best, *others]
            return True

        wait_until(chosen)

    def switch(self, option, on=True):
        self.router.configure(f"router bgp 65001\n{'' if on else 'no '}bgp bestpath {option}")


@pytest.fixture(params=["sim", "frr"])
def rig(request, lab):
    return Rig(lab, request.param)


def test_as_path_confed(rig):
    rig.run([], 21, 22)
    rig.send(21, path((CONFED, 65002, 65004, 65005), (SEQUENCE, 7)))
    rig.send(22, path((CONFED, 65003), (CONFED_SET, 65006, 65007, 65008), (SEQUENCE, 7)))
    rig.expect(21)
    rig.switch("as-path confed")
    rig.expect(22)
    assert "Confederation based AS Path" in rig.router.cli(f"show bgp ipv4 unicast {PREFIX}")
    rig.switch("as-path ignore")
    rig.expect(21)


@pytest.mark.parametrize("options", [[], ["med confed"], ["med missing-as-worst confed"]])
def test_meds_are_compared_within_a_confederation(rig, options):
    rig.run(options, 21, 22)
    rig.send(21, path((CONFED, 65002)), number(wire.OPTIONAL, 4, 20))
    rig.send(22, path((CONFED, 65003)), number(wire.OPTIONAL, 4, 10))
    rig.expect(22)
    rig.send(22, path((CONFED, 65003), (SEQUENCE, 8)), number(wire.OPTIONAL, 4, 10))
    rig.send(21, path((CONFED, 65002), (SEQUENCE, 7)), number(wire.OPTIONAL, 4, 20))
    rig.expect(21)
    assert ("med confed" in rig.router.cli("show running-config")) == bool(options)


def test_peer_type_multipath_relax(rig):
    rig.run([], 12, 21, 31)
    rig.send(12, path((SEQUENCE, 12, 7)))
    rig.send(31, path((SEQUENCE, 12, 7)))
    rig.send(21, path((CONFED, 65002), (SEQUENCE, 12, 7)))
    rig.expect(12, count=3)
    rig.switch("peer-type multipath-relax")
    rig.expect(12, 31, count=3)
    rig.send(31, path((SEQUENCE, 12, 8)))
    rig.expect(12, count=3)
    rig.switch("as-path multipath-relax")
    wait_until(lambda: sum("multipath" in p for p in rig.router.routes()[PREFIX]) >= 2)
    rig.switch("peer-type multipath-relax", False)
    rig.expect(12, count=3)


def test_multipath_as_set(rig):
    def hears(speaker, as_path, communities):
        wanted = {wire.AS_PATH: as_path[3:], 8: struct.pack(f"!{len(communities)}I", *communities)}
        while not wanted.items() <= (heard := speaker.expect_update().attributes).items():
            pass
        return socket.inet_ntoa(heard[wire.NEXT_HOP])

    def send(n, *ases):
        rig.send(n, path((SEQUENCE, n, *ases)), number(wire.OPTIONAL | wire.TRANSITIVE, 8, n << 16))

    rig.run(["as-path multipath-relax as-set"], 11, 12, 31, 99)
    inside, outside, both = rig.speakers[31], rig.speakers[99], [11 << 16, 12 << 16]
    send(11, 5, 7)
    send(12, 6, 7)
    assert hears(inside, path((SET, 5, 6, 7, 11, 12)), both) == rig.address
    hears(outside, path((SEQUENCE, 100), (SET, 5, 6, 7, 11, 12)), both)
    send(12, 5, 8)
    hears(inside, path((SET, 5, 7, 8, 11, 12)), both)
    rig.speakers[12].send(wire.update(withdraw=[PREFIX]))
    assert hears(inside, path((SEQUENCE, 11, 5, 7)), both[:1]) == "10.0.0.11"
    assert "multipath-relax as-set" in rig.router.cli("show running-config")
    if rig.kind == "sim":
        send(12, 6, 7)
        hears(inside, path((SET, 5, 6, 7, 11, 12)), both)
        rig.switch("as-path multipath-relax no-as-set")
        hears(inside, path((SEQUENCE, 11, 5, 7)), both[:1])
