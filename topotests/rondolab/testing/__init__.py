"""What topology tests import: `from rondolab.testing import wait_until, wire`."""

import csv
from pathlib import Path

from ..vty import CommandError
from ..wait import wait_until
from . import wire
from .checked_lab import CheckedLab
from .scenarios import events_of
from .speaker import Speaker

__all__ = [
    "CheckedLab",
    "CommandError",
    "Speaker",
    "awaiting_speaker",
    "events_of",
    "read_csv",
    "wait_until",
    "wire",
]


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def awaiting_speaker(asn: int) -> str:
    """A router that takes both families from a speaker at 127.0.0.9, in AS 65009."""
    return f"""
router bgp {asn}
 bgp router-id 10.0.0.1
 no bgp ebgp-requires-policy
 neighbor 127.0.0.9 remote-as 65009
 neighbor 127.0.0.9 passive
 address-family ipv6 unicast
  neighbor 127.0.0.9 activate
"""
