"""MRT logs after a kill, a cut and a full disk, with bgpdump as the judge."""

import bz2
import gzip
import random
import struct

import pytest

from rondolab.testing import wait_until, wire
from test_mrt import CONFIG, announced, bgpdump
from test_mrt_input import many

PACK = {"mrt": bytes, "gz": gzip.compress, "bz2": bz2.compress}
UNPACK = {"mrt": bytes, "gz": gzip.decompress, "bz2": bz2.decompress}


def prefixes(*paths):
    lines = (line.split("|") for path in paths for line in bgpdump(path).splitlines())
    return [fields[5] for fields in lines if fields[2] == "A"]


def send(lab, router, numbers, *extra):
    peer = lab.speaker("127.0.0.9", 65009).connect("127.0.0.1")
    peer.establish(hold=0)
    sent = [f"20.{n // 256}.{n % 256}.0/24" for n in numbers]
    peer.send(*(wire.announcement([prefix], [65009], "192.0.2.9", *extra) for prefix in sent))
    summary = "show bgp ipv4 unicast summary"
    wait_until(lambda: router.json(summary)["peers"]["127.0.0.9"]["pfxRcd"] == len(sent))
    return sent


def wait_on_disk(folder, prefix):
    wait_until(lambda: prefix in prefixes(*folder.glob("log*")))


@pytest.mark.parametrize("suffix", PACK)
def test_a_log_survives_kills(lab, suffix):
    log = lab.dir / f"log.{suffix}"
    router, sent = lab.sim("r1", f"dump bgp updates {log}\n{CONFIG}", "127.0.0.1"), []
    for start in (0, 10):
        sent += send(lab, router, range(start, start + 10))
        wait_on_disk(lab.dir, sent[-1])
        router.kill()
        router.start()
        wait_until(lambda sent=sent: prefixes(log) == sent)
    sent += send(lab, router, range(20, 30))
    assert router.stop() == 0
    assert prefixes(log) == sent
    assert UNPACK[suffix](log.read_bytes()) and list(lab.dir.glob("log*")) == [log]


@pytest.mark.parametrize("suffix", ["gz", "bz2"])
def test_kills_in_a_flood_neither_lose_nor_repeat_what_was_on_disk(lab, suffix):
    log, dice = lab.dir / f"log.{suffix}", random.Random(1)
    router, sent = lab.sim("r1", f"dump bgp updates {log}\n{CONFIG}", "127.0.0.1"), []
    for start in (0, 700, 1400):
        noise = wire.attribute(0xC0, 99, dice.randbytes(3000))
        sent += send(lab, router, range(start, start + 700), noise)
        wait_on_disk(lab.dir, sent[-1])
        router.kill()
        router.start()
    assert router.stop() == 0
    assert prefixes(log) == sent and UNPACK[suffix](log.read_bytes())


@pytest.mark.parametrize("suffix", ["gz", "bz2"])
def test_a_move_that_a_kill_interrupted_is_made_once(lab, suffix):
    log, before = lab.dir / f"log.{suffix}", PACK[suffix](many(2))
    log.write_bytes(before[:-11] + bytes(50))
    progress = struct.pack("=IqQq11s5x", 1, 56, log.stat().st_ino, len(before), before[-11:])
    spool = bytes(8) + len(progress).to_bytes(4) + progress + many(2, 2)
    (lab.dir / f"{log.name}.spool").write_bytes(spool)
    assert lab.sim("r1", f"dump bgp updates {log}\n{CONFIG}", "127.0.0.1").stop() == 0
    assert UNPACK[suffix](log.read_bytes()) == many(4) and list(lab.dir.glob("log*")) == [log]


def test_the_file_of_an_earlier_interval_is_completed(lab):
    pattern = f"{lab.dir}/log[x].%s.bz2"
    router = lab.sim("r1", f"dump bgp updates {pattern} 1h\n{CONFIG}", "127.0.0.1")
    sent = send(lab, router, range(5))
    wait_on_disk(lab.dir, sent[-1])
    router.kill()
    [first] = lab.dir.glob("log*.bz2")
    old = first.rename(lab.dir / "log[x].1.bz2")
    with first.with_suffix(".bz2.spool").rename(f"{old}.spool").open("ab") as spool:
        spool.write(announced("10.0.0.2", "30.0.0.0/8") + many(1)[:40])
    router.start()
    wait_until(lambda: prefixes(old) == [*sent, "30.0.0.0/8"])
    assert router.stop() == 0
    assert not list(lab.dir.glob("*.spool"))


@pytest.mark.parametrize("suffix", PACK)
@pytest.mark.parametrize("fault", ["two runs", "cut", "cut and appended to", "no log"])
def test_a_log_that_was_left_unreadable_is_mended(lab, suffix, fault):
    pack, log = PACK[suffix], lab.dir / f"log.{suffix}"
    first, cut, last = pack(many(3)), pack(many(1, 3))[:40], pack(many(3, 4))
    content, kept = {
        "two runs": (first + pack(b"") + last, [0, 1, 2, 4, 5, 6]),
        "cut": (first + cut, [0, 1, 2]),
        "cut and appended to": (first + cut + last, [0, 1, 2, 4, 5, 6]),
        "no log": (b"somebody's notes, in the wrong place\n", []),
    }[fault]
    log.write_bytes(content)
    router = lab.sim("r1", f"dump bgp updates {log}\n{CONFIG}", "127.0.0.1")
    sent = send(lab, router, [1])
    assert router.stop() == 0
    assert prefixes(log) == [f"10.0.{n}.0/24" for n in kept] + sent
    assert UNPACK[suffix](log.read_bytes())
    others = {path.name: path.read_bytes() for path in lab.dir.glob("log*") if path != log}
    assert others in ({}, {f"{log.name}.damaged": content})
    assert others or fault != "no log"


@pytest.mark.parametrize("suffix", ["gz", "bz2"])
def test_a_full_disk_spares_what_was_written(lab, suffix):
    small = lab.dir / "small"
    small.mkdir()
    lab.root.run("mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", small)
    router = lab.sim("r1", f"dump bgp updates {small}/log.{suffix}\n{CONFIG}", "127.0.0.1")
    sent = send(lab, router, [0], wire.attribute(0xC0, 99, random.Random(1).randbytes(4000)))
    assert router.stop() == 0
    router.start()
    wait_until(lambda: "spool" in lab.root.run("ls", small).stdout)
    lab.root.run("dd", "if=/dev/zero", f"of={small}/filler", "count=999", check=False)
    # This fits in the spool's page, but not in the log's last.
    free = -int(lab.root.run("stat", "-c%s", f"{small}/log.{suffix}").stdout) % 4096
    sent += send(lab, router, [1], wire.attribute(0xC0, 99, random.Random(2).randbytes(free - 100)))
    wait_until(lambda: "No space left" in router.log())
    assert router.stop() == 0
    lab.root.run("rm", f"{small}/filler")
    router.start()
    assert router.stop() == 0
    lab.root.run("cp", f"{small}/log.{suffix}", lab.dir)
    assert prefixes(lab.dir / f"log.{suffix}") == sent
