"""Random networks run once on FRR and once on bgpd-sim, and every path is compared.

RONDO_DIFFERENTIAL_SEEDS=COUNT or FIRST,COUNT chooses the seeds.
"""

import os
import re

import pytest

from random_networks import AS_SET_AGGREGATES, Generator
from rondolab.testing import wait_until

*FIRST, COUNT = map(int, os.environ.get("RONDO_DIFFERENTIAL_SEEDS", "8").split(","))
PATIENCE = 30
PLAIN = ("origin", "metric", "locPrf", "weight", "atomicAggregate", "aggregatorAs", "aggregatorId")
WITH_TEXT = ("aspath", "community", "largeCommunity", "extendedCommunity")


def essentials(prefix, path):
    found = {key: path.get(key) for key in (*PLAIN, "originatorId", "otc", "valid", "multipath")}
    found |= {key: path.get(key, {}).get("string") for key in WITH_TEXT}
    if found["extendedCommunity"]:  # FRR neither sorts those that it adds nor drops repeats
        found["extendedCommunity"] = sorted(set(found["extendedCommunity"].split()))
    if prefix in AS_SET_AGGREGATES:  # FRR neither inherits ATOMIC_AGGREGATE nor keeps a set's order
        found["aspath"] = re.sub(
            "{(.*?)}", lambda set_: str(sorted({*set_[1].split(",")})), found["aspath"]
        )
        del found["atomicAggregate"]
    found["best"] = path.get("bestpath", {}).get("overall")
    found["clusters"] = path.get("clusterList", {}).get("list")
    found["nexthop"] = path["nexthops"][0]["ip"]
    return {key: value for key, value in found.items() if value is not None}


def table(daemon):
    return {
        (prefix, path["peer"]["peerId"], "aggregated" in path): essentials(prefix, path)
        for prefix in daemon.routes()
        for path in daemon.json(f"show bgp ipv4 unicast {prefix}").get("paths", [])
    }


def differences(frr, sim):
    """Those of the first router that has any: the rest may only follow from them."""
    for theirs, ours in zip(frr, sim, strict=True):
        expected, got = table(theirs), table(ours)
        if expected != got:
            return [
                f"{ours.name} {key}\n  FRR: {expected.get(key)}\n  sim: {got.get(key)}"
                for key in sorted(expected.keys() | got.keys(), key=lambda key: key[::-1])
                if expected.get(key) != got.get(key)
            ]
    return []


@pytest.mark.parametrize("seed", range(sum(FIRST), sum(FIRST) + COUNT))
def test_same_paths_as_frr(lab, seed):
    routers = Generator(seed).network()

    def launch(start, name):
        netns = lab.netns(name)
        netns.ip(*(f"address add {one.address}/32 dev lo" for one in routers))
        return [
            start(f"{name}{one.number}", one.config, one.address, netns=netns, wait=False)
            for one in routers
        ]

    frr, sim = launch(lab.frr, "frr"), launch(lab.sim, "sim")
    for daemon in frr + sim:
        daemon.wait_ready()
        daemon.wait_established()

    def agree():
        for _ in range(2):
            found = differences(frr, sim)
            assert not found, "\n".join(found)
        return True

    wait_until(agree, PATIENCE, "equal tables")
    assert any(table(daemon) for daemon in sim)
