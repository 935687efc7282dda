"""A daemon that starts while duplicate address detection is still running."""

import pytest

from rondolab.testing import wait_until


@pytest.mark.parametrize(
    ("kernel", "loopback", "args"),
    [(False, False, []), (True, False, []), (True, True, []), (True, False, ["-l", "fd00::1"])],
)
def test_it_dials_once_its_address_is_usable(lab, kernel, loopback, args):
    here, there = lab.netns("here"), lab.netns("there")
    lab.link(here, "", there, "fd00::2/64")
    settings = ("accept_dad=1", "dad_transmits=1", "router_solicitation_delay=0")
    here.run("sysctl", *(f"net.ipv6.conf.eth0.{setting}" for setting in settings))
    here.ip("address flush dev eth0")
    if loopback:
        here.ip("address add fd99::1/128 dev lo")
    peer = lab.speaker("fd00::2", 65009, "2.2.2.2", netns=there).listen()
    here.ip("address add fe80::1/64 dev eth0", "address add fd00::1/64 dev eth0")
    text = "router bgp 65001\n bgp router-id 1.1.1.1\n neighbor fd00::2 remote-as 65009\n"
    router = lab.sim("r1", text, netns=here, kernel=kernel, args=args)
    peer.accept(timeout=10).establish()
    neighbor = wait_until(lambda: router.json("show bgp neighbors fd00::2")["fd00::2"])
    assert neighbor["hostLocal"] == "fd00::1"
