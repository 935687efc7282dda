"""Waiting for a condition."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_until(condition: Callable[[], T | None], timeout: float = 20, what: str = "") -> T:
    """Returns the condition's first true result.

    A failed assertion or a missing key counts as "not yet", and is the cause of the TimeoutError.
    """
    deadline = time.monotonic() + timeout
    pause = 0.002
    while True:
        cause = None
        try:
            if result := condition():
                return result
        except (AssertionError, LookupError) as error:
            cause = error
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what or 'a condition'}") from cause
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
