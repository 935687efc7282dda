"""What topology tests import: `from rondolab.testing import wait_until, wire`."""

from ..vty import CommandError
from ..wait import wait_until
from . import wire
from .checked_lab import CheckedLab
from .speaker import Speaker

__all__ = ["CheckedLab", "CommandError", "Speaker", "wait_until", "wire"]
