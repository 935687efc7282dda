"""A tick that serves many sessions together, with io_uring and without."""

import os
import signal
from pathlib import Path

import pytest

from rondolab.testing import wait_until

SPOKES = [f"127.0.0.{number}" for number in range(2, 10)]


def config(number, neighbors):
    lines = [f"router bgp 6500{number}", f"bgp router-id 10.255.0.{number}", "timers bgp 1 3"]
    lines += [f"neighbor {address} remote-as external" for address in neighbors]
    return "\n".join([*lines, "no bgp ebgp-requires-policy", f"network 10.{number}.0.0/16"])


def keepalives(daemon, address):
    return daemon.json(f"show bgp neighbors {address}")[address]["messageStats"]["keepalivesRecv"]


def has_ring(daemon):
    return any(
        "io_uring" in os.readlink(fd) for fd in Path(f"/proc/{daemon.process.pid}/fd").iterdir()
    )


@pytest.mark.parametrize("io_uring", ["1", "0"])
def test_a_dead_peer_and_a_silent_one_cost_only_their_own_sessions(lab, io_uring):
    hub = lab.sim("hub", config(1, SPOKES), "127.0.0.1", env={"RONDO_IO_URING": io_uring})
    spokes = [
        lab.sim(f"r{number}", config(number, ["127.0.0.1"]), address)
        for number, address in enumerate(SPOKES, 2)
    ]
    hub.wait_established()
    wait_until(lambda: all(keepalives(hub, address) >= 3 for address in SPOKES))
    refused = "without io_uring" in hub.log()
    assert has_ring(hub) == (io_uring == "1" and not refused)

    spokes[2].kill()
    os.kill(spokes[5].process.pid, signal.SIGSTOP)
    wait_until(lambda: hub.peers()[SPOKES[5]]["state"] != "Established")
    spokes[5].kill()
    neighbors = hub.json("show bgp neighbors")
    assert neighbors[SPOKES[5]]["lastNotificationReason"] == "Hold Timer Expired"
    for number, address in enumerate(SPOKES):
        assert neighbors[address]["connectionsDropped"] == (number in (2, 5))
        if number not in (2, 5):
            sent = neighbors[address]["messageStats"]["keepalivesSent"]
            assert keepalives(hub, address) >= 4
            assert keepalives(spokes[number], "127.0.0.1") >= sent - 2 >= 2
