"""What topology tests import: `from rondolab.testing import wait_until, wire`."""

import csv
from pathlib import Path

from ..vty import CommandError
from ..wait import wait_until
from . import wire
from .checked_lab import CheckedLab
from .speaker import Speaker

__all__ = ["CheckedLab", "CommandError", "Speaker", "read_csv", "wait_until", "wire"]


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
