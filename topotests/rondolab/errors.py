"""The one exception that rondo-lab shows as a plain message, with no traceback."""

import difflib
from collections.abc import Iterable


class LabError(Exception):
    """Something the user can put right: bad input, a host limit or a missing program."""


class DaemonEnded(LabError):  # noqa: N818
    """A program that the lab had started has gone, without being asked to."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Names the valid word nearest to `word`, or else the first few."""
    valid = list(choices)
    nearest = difflib.get_close_matches(word.lower(), valid, n=1) or difflib.get_close_matches(
        word, valid, n=1
    )
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return "choose from " + ", ".join(valid[:24]) + (", ..." if len(valid) > 24 else "")
