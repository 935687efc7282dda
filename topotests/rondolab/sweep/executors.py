"""Where trials run: on this host's cores, or on a Dask cluster. Both yield rows as they finish."""

import contextlib
import itertools
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from .. import programs
from ..errors import LabError
from .plan import Sweep, Trial
from .trials import Bench, Row

Rows = Generator[Row, None, None]
_CONNECT_TIMEOUT_S = 10
_QUEUED_ON_CLUSTER = 1000


def local(sweep: Sweep, trials: Sequence[Trial], jobs: int) -> Rows:
    """Threads are enough: each only talks to a forked bgpd-sim."""
    waiting = iter(trials)
    with ThreadPoolExecutor(jobs) as pool, contextlib.closing(Bench(sweep)) as bench:
        running = {pool.submit(bench.run, trial) for trial in itertools.islice(waiting, jobs)}
        while running:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            running |= {pool.submit(bench.run, one) for one in itertools.islice(waiting, len(done))}
            yield from (future.result() for future in done)


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise LabError("--scheduler needs Dask: apt-get install python3-distributed") from None
    try:
        return distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LabError(f"cannot reach a Dask scheduler at {address}: {error}") from None


def cluster(sweep: Sweep, trials: Sequence[Trial], address: str) -> Rows:
    """Dask runs a lost worker's trials again elsewhere."""
    package_folder = str(Path(__file__).parents[2])
    own_folders = [str(folder) for folder in programs.own_dirs()]

    # Dask sends a nested function by value, so a worker needs no PYTHONPATH to run this one.
    def on_worker(method: str, *arguments: object) -> Any:
        import importlib
        import sys

        if package_folder not in sys.path:
            sys.path.append(package_folder)
        finder = importlib.import_module("rondolab.programs")
        finder.installed_dirs[:] = map(Path, own_folders)
        return getattr(importlib.import_module("rondolab.sweep.worker").worker, method)(*arguments)

    with _connect(address) as client:
        from distributed import KilledWorker, as_completed

        shared, waiting = (str(sweep.path), sweep.fingerprint()), enumerate(trials)

        def submit(count: int) -> list[Any]:
            return [
                client.submit(on_worker, "run", *shared, *trial, priority=-order, pure=False)
                for order, trial in itertools.islice(waiting, count)
            ]

        finishing = as_completed(submit(_QUEUED_ON_CLUSTER), loop=client.loop)
        try:
            for future in finishing:
                yield future.result()
                finishing.update(submit(1))
        except (KilledWorker, ImportError) as error:
            raise LabError(f"a trial could not run on the cluster: {error}") from None
        with contextlib.suppress(OSError):
            client.run(on_worker, "release")
