"""Compressed MRT files, and path identifiers that a record's subtype does not admit to."""

import bz2
import gzip
import lzma
import random
import subprocess
from pathlib import Path

import pytest

from rondolab.testing import wire
from test_mrt import CONFIG, announced, bgp4mp, bgpdump, load, table

STORED = Path(__file__).parent / "stored" / "994f52b"


@pytest.fixture
def router(lab):
    return lab.sim("r1", CONFIG, "127.0.0.1")


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zstd]


def many(count, start=0):
    return b"".join(
        announced("10.0.0.2", f"10.{n // 256}.{n % 256}.0/24") for n in range(start, start + count)
    )


@pytest.mark.parametrize("pack", PACKERS)
def test_every_member_is_read_and_no_damage_is_missed(router, pack):
    first, second = pack(many(1500)), pack(many(1500, 1500))
    report = load(router, first + pack(b"") + second)
    assert report.startswith("Loaded 3000 routes") and "%" not in report
    assert "%" not in load(router, pack(b""))
    for size in (len(second) // 2, len(second) - 1, 5):
        assert "cut off" in load(router, first + second[:size])
    dice = random.Random(1)
    for _ in range(10):
        damaged = bytearray(first)
        damaged[dice.randrange(20, len(first) - 2)] ^= 0x10
        assert "%" in load(router, damaged + second)


def test_a_cut_in_bzip2_costs_only_its_block(router):
    whole = bz2.compress(many(4000), compresslevel=1)[:-100]
    count = len(bz2.BZ2Decompressor().decompress(whole)) // len(many(1))
    assert count > 1000
    assert load(router, whole).startswith(f"Loaded {count} routes")


def test_a_timestamp_is_not_taken_for_a_signature(router):
    for stamp in (b"BZh9", b"\x5d\0\0\x80"):
        assert load(router, stamp + many(1)[4:]).startswith("Loaded 1 route ")


def opened(*offers, subtype=4):
    """Each offer is an AFI, and 1 for receiving, 2 for sending or 3 for both."""
    add_path = wire.capability(69, b"".join(bytes([0, afi, 1, way]) for afi, way in offers))
    return bgp4mp("10.0.0.2", wire.open_message(65010, "1.1.1.1", 90, [add_path]), subtype)


def update(prefix, ids, withdraw=False, subtype=4):
    """An identifier of None leaves the field out."""
    run = b"".join((b"" if n is None else n.to_bytes(4)) + wire.nlri([prefix]) for n in ids)
    common = [wire.origin(), wire.as_path(65010)]
    if ":" not in prefix:
        attributes = [*common, wire.next_hop("192.0.2.9")]
        message = wire.update(withdraw=run) if withdraw else wire.update(run, attributes)
    elif withdraw:
        message = wire.update((), [wire.attribute(0x80, wire.MP_UNREACH, b"\0\2\1" + run)])
    else:
        reach = wire.mp_reach([], "2001:db8::9")[3:] + run
        message = wire.update((), [*common, wire.attribute(0x80, wire.MP_REACH, reach)])
    return bgp4mp("10.0.0.2", message, subtype)


V4, V6 = "10.1.0.0/16", "2001:db8::/32"
# With this identifier the bytes are just as well two plain prefixes.
LIKE_A_PREFIX = 0x180A0900
BOTH_WAYS = [(1, 3), (2, 3)]

CASES = {
    "offered": (
        [opened(*BOTH_WAYS), update(V4, [0]), update(V4, [1, 2]), update(V6, [0, 1])],
        {(V4, 0), (V4, 1), (V4, 2), (V6, 0), (V6, 1)},
    ),
    "withdrawn": (
        [opened(*BOTH_WAYS)]
        + [update(prefix, [0, 1, 2]) for prefix in (V4, V6)]
        + [update(prefix, [0, 2], withdraw=True) for prefix in (V4, V6)],
        {(V4, 1), (V6, 1)},
    ),
    "not negotiated": (
        [opened(*BOTH_WAYS), update(V4, [LIKE_A_PREFIX]), update("0.0.0.0/0", [None])],
        {(V4, 0), ("10.9.0.0/24", 0), ("0.0.0.0/0", 0)},
    ),
    "negotiated": (
        [opened((1, 1), subtype=7), opened((1, 2)), update(V4, [LIKE_A_PREFIX])],
        {(V4, LIKE_A_PREFIX)},
    ),
    "declined": (
        [opened((1, 3)), opened((1, 2), subtype=7), update(V4, [0])],
        {(V4, 0), ("0.0.0.0/0", 0)},
    ),
    "only to receive": ([opened((1, 1)), update(V4, [0])], {(V4, 0), ("0.0.0.0/0", 0)}),
    "seen earlier": (
        [opened((1, 2)), update(V4, [1]), update(V4, [LIKE_A_PREFIX])],
        {(V4, 1), (V4, LIKE_A_PREFIX)},
    ),
    "until the next OPEN": (
        [opened((1, 2)), update(V4, [1]), opened(), update(V4, [LIKE_A_PREFIX])],
        {(V4, 1), (V4, 0), ("10.9.0.0/24", 0)},
    ),
    "one family": ([opened((2, 2)), update(V6, [7]), update(V4, [None])], {(V6, 7), (V4, 0)}),
    "one family, all marked": (
        [opened((1, 2)), update(V4, [7], subtype=9), update(V6, [None], subtype=9)],
        {(V4, 7), (V6, 0)},
    ),
    "no OPEN": ([update(V4, [0]), update(V6, [1])], {(V4, 0), (V6, 1)}),
}


def paths(router):
    router.cli(f"bgp dump mrt {router.dir}/dump")
    return table(bgpdump(router.dir / "dump"))


@pytest.mark.parametrize("case", CASES)
def test_path_identifiers_under_the_wrong_subtype(router, case):
    records, expected = CASES[case]
    assert "%" not in load(router, b"".join(records))
    assert {(prefix, int(n)) for prefix, n in paths(router)["10.0.0.2"]} == expected


def test_birds_file_loads_alike_under_the_plain_subtype(router, test_data):
    data = (test_data / "mrt/daemons/bird-mrtdump_bgp").read_bytes()
    load(router, data)
    expected = paths(router)
    router.cli("bgp unload mrt")
    assert "%" not in load(router, data.replace(b"\0\x10\0\x09\0\0", b"\0\x10\0\x04\0\0"))
    assert paths(router) == expected and len(expected["192.168.0.10"]) == 6


@pytest.mark.parametrize("name", ["table.mrt.gz", "updates.mrt.bz2"])
def test_files_of_994f52b_load_whole(router, name):
    assert "%" not in router.cli(f"bgp load mrt {STORED / name}")
    found = paths(router)
    assert found == table(bgpdump(STORED / name))
    assert set(found["127.0.0.9"]) == {("10.1.0.0/16", "7"), ("2001:db8::/32", "0")}
