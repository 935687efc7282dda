"""A short soak; `./dev soak` is the long one."""

import subprocess
import sys
from pathlib import Path


def test_a_short_soak(prefix):
    command = [sys.executable, "-m", "soak", "--duration", "10", "--prefixes", "400"]
    done = subprocess.run(
        command, cwd=Path(__file__).parent, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0 and "passed" in done.stdout, done.stdout + done.stderr
