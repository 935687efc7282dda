"""Profiles the routers with perf, and draws the stacks as a flame graph."""

import html
import re
import signal
import subprocess
import tempfile
import time
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from . import programs
from .errors import LabError

_WIDTH, _ROW, _CHARACTER = 1200, 17, 6.7
_NARROWEST = 0.6


def _record_command() -> list[str]:
    options = ["-q", "-a", "-g", "-e", "cpu-clock", "-F", "499", "-o", "-"]
    return [programs.find("perf"), "record", *options]


def require_perf() -> None:
    trial = subprocess.run([*_record_command(), "--", "true"], capture_output=True)
    if trial.returncode != 0:
        raise LabError(
            "--flamegraph needs perf to sample the whole host: run as root, or after "
            "sysctl -w kernel.perf_event_paranoid=0 kernel.kptr_restrict=0"
        )


def profile(pids: Sequence[int], seconds: float) -> Counter[str]:
    """Counts the processes' stacks, each written root first and joined by semicolons."""
    with tempfile.TemporaryFile() as data:
        dies_with_us = [programs.find("setpriv"), "--pdeathsig", "KILL"]
        with subprocess.Popen([*dies_with_us, *_record_command()], stdout=data) as perf:
            try:
                time.sleep(seconds)
            finally:
                perf.send_signal(signal.SIGINT)
        data.seek(0)
        script = [
            programs.find("perf"),
            "script",
            "-i",
            "-",
            "-F",
            "comm,pid,ip,sym",
            "--no-inline",
        ]
        text = subprocess.run(script, stdin=data, capture_output=True).stdout
    return fold(text.decode(errors="replace"), set(pids))


def fold(script: str, pids: set[int]) -> Counter[str]:
    stacks = Counter[str]()
    for sample in script.split("\n\n"):
        heading, *frames = sample.strip("\n").split("\n")
        who = re.fullmatch(r"\s*(.*?)\s+(\d+)\s*", heading)
        if who and int(who[2]) in pids:
            names = (frame.strip().partition(" ")[2] for frame in reversed(frames))
            stacks[";".join([who[1], *names])] += 1
    return stacks


@dataclass
class _Frame:
    samples: int = 0
    callees: dict[str, "_Frame"] = field(default_factory=dict)


def _boxes(name: str, frame: _Frame, x: float, y: int, total: int) -> Iterator[str]:
    width = _WIDTH * frame.samples / total
    if width < _NARROWEST:
        return
    room = int((width - 4) / _CHARACTER)
    label = name if len(name) <= room else name[: room - 1] + "…" if room > 2 else ""
    hue = 10 + zlib.crc32(name.encode()) % 40
    yield (
        f"<g><title>{html.escape(name)}: {frame.samples / total:.1%}</title>"
        f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{_ROW - 1}" '
        f'fill="hsl({hue},85%,66%)" stroke="white" stroke-width="0.4"/>'
        f'<text x="{x + 3:.1f}" y="{y + 12}">{html.escape(label)}</text></g>'
    )
    for callee_name, callee in sorted(frame.callees.items()):
        yield from _boxes(callee_name, callee, x, y - _ROW, total)
        x += _WIDTH * callee.samples / total


def _depth(frame: _Frame, least: float) -> int:
    drawn = (callee for callee in frame.callees.values() if callee.samples >= least)
    return 1 + max((_depth(callee, least) for callee in drawn), default=0)


def draw(stacks: Counter[str]) -> str:
    root = _Frame(stacks.total())
    for stack, samples in stacks.items():
        frame = root
        for name in stack.split(";"):
            frame = frame.callees.setdefault(name, _Frame())
            frame.samples += samples
    height = _ROW * _depth(root, root.samples * _NARROWEST / _WIDTH)
    boxes = _boxes(f"all ({root.samples:,} samples)", root, 0, height - _ROW, root.samples)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" '
        f'font-family="monospace" font-size="11">{"".join(boxes)}</svg>'
    )
