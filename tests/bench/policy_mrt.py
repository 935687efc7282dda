"""What a prefix list and origin validation add to a feed, and MRT files beside bgpdump.

usage: policy_mrt.py PREFIX [filter|rpki|mrt]
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "topotests"))

from rondolab.testing import CheckedLab, wait_until, wire

ROUTES, ATTRIBUTE_SETS, ENTRIES, ROAS, RUNS = 1_000_000, 150_000, 100_000, 800_000, 3

ROUTER = """router bgp 65001
 bgp router-id 10.0.0.1
 no bgp ebgp-requires-policy
 neighbor 127.0.0.9 remote-as 65009
 neighbor 127.0.0.9 passive
 neighbor 127.0.0.9 route-map NOTHING out
"""


def make_feed(dice, blocks):
    """UPDATEs for these /24s, in their random order."""
    messages = []
    for n in range(ATTRIBUTE_SETS):
        path = wire.as_path(65009, dice.randrange(1, 60000), 100000 + n)
        nlri = b"".join(b"\x18" + block.to_bytes(3) for block in blocks[n::ATTRIBUTE_SETS])
        messages.append(wire.update(nlri, [wire.origin(), path, wire.next_hop("192.0.2.9")]))
    return b"".join(messages)


def dotted(block):
    return ".".join(map(str, block.to_bytes(3))) + ".0"


def make_list(dice, blocks):
    """Entries that cover routes of the feed. It permits them all, so the table is as large."""
    lines = {}
    while len(lines) < ENTRIES - 1:
        length = dice.choice([18, 20, 22, 23, 24, 24, 24, 24])
        block = dice.choice(blocks) >> 24 - length << 24 - length
        lines[f"ip prefix-list BIG permit {dotted(block)}/{length} le 24\n"] = None
    return "".join(lines) + "ip prefix-list BIG permit any\n"


def take_feed(lab, name, config, feed):
    router = lab.sim(name, config, "127.0.0.1")
    peer = lab.speaker("127.0.0.9", 65009).connect("127.0.0.1")
    peer.establish()
    before = router.process.cpu_seconds()
    peer.send(feed)
    wait_until(lambda: router.peers()["127.0.0.9"]["pfxRcd"] == ROUTES)
    return router, router.process.cpu_seconds() - before


def compare_filters(lab, feed, entries):
    configs = {
        "unfiltered": ROUTER,
        "prefix list": f"{entries}{ROUTER} neighbor 127.0.0.9 prefix-list BIG in\n",
        "in a route-map": f"{entries}route-map M permit 10\n match ip address prefix-list BIG\n"
        f"{ROUTER} neighbor 127.0.0.9 route-map M in\n",
    }
    costs = {name: [] for name in configs}
    for run in range(RUNS):
        for index, (name, config) in enumerate(configs.items()):
            router, seconds = take_feed(lab, f"r{run}{index}", config, feed)
            costs[name].append(seconds)
            router.kill()
    for name, seconds in costs.items():
        ratio = statistics.median(seconds) / statistics.median(costs["unfiltered"])
        print(f"{name:15} {statistics.median(seconds):.2f} s of CPU, {ratio:.2f}x")


def timed(router, *commands):
    router.cli("clear thread cpu")
    started = time.monotonic()
    router.cli(*commands)
    seconds = time.monotonic() - started
    rows = router.json("show thread cpu")["loops"][0]["callbacks"]
    longest = max(row["wallMaxUsec"] for row in rows) / 1000
    return f"{seconds:5.2f} s (longest callback {longest:4.1f} ms)"


def compare_files(lab, feed):
    source, _ = take_feed(lab, "source", ROUTER, feed)
    for name in ("table.mrt", "table.gz", "table.bz2"):
        dump = timed(source, f"bgp dump mrt {lab.dir / name}")
        fresh = lab.sim(f"for-{name}", ROUTER, "127.0.0.2")
        load = timed(fresh, f"bgp load mrt {lab.dir / name}")
        fresh.stop()
        print(f"{name:9} dump {dump}, load {load}")
    started = time.monotonic()
    subprocess.run(["bgpdump", "-mv", "-O", os.devnull, lab.dir / "table.mrt"], check=True)
    print(f"bgpdump -m of table.mrt {time.monotonic() - started:.2f} s")


def measure_validation(lab, feed, blocks):
    rows = [
        {"asn": 100000 + n % ATTRIBUTE_SETS, "prefix": f"{dotted(block)}/24", "maxLength": 24}
        for n, block in enumerate(blocks[:ROAS])
    ]
    (lab.dir / "roas.json").write_text(json.dumps({"roas": rows}))
    block = ["rpki", f"roa-file {lab.dir}/roas.json", "exit"]
    plain, unchecked = take_feed(lab, "plain", ROUTER, feed)
    plain.kill()
    router, checked = take_feed(lab, "checked", "\n".join([*block, ROUTER]), feed)
    print(f"feed with {ROAS} ROAs {checked:.2f} s of CPU, without {unchecked:.2f} s")
    (lab.dir / "roas.json").write_text(json.dumps({"roas": rows[1000:]}))
    print(f"reading them again, 1000 fewer {timed(router, 'configure', *block)}")
    router.kill()


def main(prefix, part=None):
    os.environ["RONDO_PREFIX"] = prefix
    dice = random.Random(1)
    blocks = dice.sample(range(1 << 16, 127 << 16), ROUTES)
    feed = make_feed(dice, blocks)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, CheckedLab(Path(folder)) as lab:
        if part in (None, "filter"):
            compare_filters(lab, feed, make_list(dice, blocks))
        if part in (None, "rpki"):
            measure_validation(lab, feed, blocks)
        if part in (None, "mrt"):
            compare_files(lab, feed)


if __name__ == "__main__":
    main(*sys.argv[1:])
