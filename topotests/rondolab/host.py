"""What the host has, and how busy it is."""

import contextlib
import os
import platform
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SATURATED = 0.9  # the share of the usable cores beyond which timers start to run late


def read_number(path: str | Path, field: int = 0) -> int | None:
    try:
        return int(Path(path).read_text().split()[field])
    except (OSError, ValueError, IndexError):
        return None


def _field(path: str | Path, name: str) -> str:
    lines = (line.replace(":", " ", 1) for line in Path(path).read_text().splitlines())
    return next((line[len(name) :].strip() for line in lines if line.startswith(name)), "")


def meminfo_bytes(name: str) -> int:
    return int(_field("/proc/meminfo", name).split()[0]) * 1024


def own_bytes(name: str) -> int:
    return int(_field("/proc/self/status", name).split()[0]) * 1024


def tasks_of_user() -> int:
    """The threads that count towards ulimit -u."""
    count = 0
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended
            if folder.stat().st_uid == os.getuid():
                count += len(os.listdir(folder / "task"))
    return count


def cgroups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and its ancestors, in both cgroup versions."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (Path("/sys/fs/cgroup", controllers, one) for one in (group, *group.parents))


def available_memory() -> int:
    room = [meminfo_bytes("MemAvailable")]
    for group in cgroups("memory"):
        for name, used in (("memory.max", "anon "), ("memory.limit_in_bytes", "total_rss ")):
            if limit := read_number(group / name):
                room.append(limit - int(_field(group / "memory.stat", used) or 0))
    return min(room)


def usable_cores() -> float:
    cores = [float(len(os.sched_getaffinity(0)))]
    for group in cgroups("cpu"):
        quota = read_number(group / "cpu.max") or read_number(group / "cpu.cfs_quota_us")
        period = read_number(group / "cpu.max", 1) or read_number(group / "cpu.cfs_period_us")
        if quota and period and quota > 0:
            cores.append(quota / period)
    return min(cores)


def describe() -> dict[str, object]:
    return {
        "cpu": _field("/proc/cpuinfo", "model name") or platform.machine(),
        "cores": usable_cores(),
        "memory_mib": meminfo_bytes("MemTotal") >> 20,
        "kernel": platform.release(),
    }


@dataclass(frozen=True)
class CpuSample:
    """The time, and how long the cores that we may use have been idle."""

    at: float
    idle: float
    cores: int

    @staticmethod
    def take() -> "CpuSample":
        ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
        rows = [line.split(maxsplit=6) for line in Path("/proc/stat").read_text().splitlines()]
        ticks = [int(row[4]) + int(row[5]) for row in rows if row and row[0] in ours]
        return CpuSample(time.monotonic(), sum(ticks) / os.sysconf("SC_CLK_TCK"), len(ticks) or 1)

    def busy_since(self, earlier: "CpuSample") -> float:
        """From 0 to 1. Time stolen by a hypervisor counts as busy."""
        capacity = (self.at - earlier.at) * self.cores
        return min(1.0, max(0.0, 1 - (self.idle - earlier.idle) / capacity))
