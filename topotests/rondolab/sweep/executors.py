"""Where a Bench works: on this host's cores, or on a Dask cluster."""

import contextlib
import itertools
import pickle
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Protocol

from .. import programs
from ..errors import LabError
from .bench import Bench
from .plan import Sweep

Results = Generator[Any, None, None]
_CONNECT_TIMEOUT_S = 10
_QUEUED_ON_CLUSTER = 1000


class Executor(Protocol):
    def map(self, method: str, tasks: Iterable[object], jobs: int) -> Results:
        """Calls a method of Bench with each task, and yields the results as they come."""

    def close(self) -> None: ...


class _Local:
    """Threads are enough: each only talks to a bgpd-sim."""

    def __init__(self, sweep: Sweep) -> None:
        self._bench = Bench(sweep)

    def map(self, method: str, tasks: Iterable[object], jobs: int) -> Results:
        call, waiting = getattr(self._bench, method), iter(tasks)
        with ThreadPoolExecutor(jobs) as pool:
            try:
                running = {pool.submit(call, one) for one in itertools.islice(waiting, jobs)}
                while running:
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    running |= {
                        pool.submit(call, one) for one in itertools.islice(waiting, len(done))
                    }
                    yield from (future.result() for future in done)
            except BaseException:
                self.close()  # ends the work that the pool would wait for
                raise

    def close(self) -> None:
        self._bench.close()


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise LabError("--scheduler needs Dask: apt-get install python3-distributed") from None
    try:
        return distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LabError(f"cannot reach a Dask scheduler at {address}: {error}") from None


class _Cluster:
    """Dask runs a lost worker's tasks again elsewhere."""

    def __init__(self, sweep: Sweep, address: str) -> None:
        package_folder = str(Path(__file__).parents[2])
        own_folders = [str(folder) for folder in programs.own_dirs()]

        # Dask sends a nested function by value, so a worker needs no PYTHONPATH to run this one.
        def on_worker(method: str, arguments: bytes) -> Any:
            import importlib
            import sys

            if package_folder not in sys.path:
                sys.path.append(package_folder)
            finder = importlib.import_module("rondolab.programs")
            finder.installed_dirs[:] = map(Path, own_folders)
            worker = importlib.import_module("rondolab.sweep.worker").worker
            return getattr(worker, method)(*pickle.loads(arguments))

        self._on_worker = on_worker
        self._sweep = str(sweep.path), sweep.mode, sweep.fingerprint()
        self._client = _connect(address)

    def map(self, method: str, tasks: Iterable[object], jobs: int) -> Results:
        from distributed import KilledWorker, as_completed

        waiting = enumerate(pickle.dumps((*self._sweep, method, task)) for task in tasks)

        def submit(count: int) -> list[Any]:
            return [
                self._client.submit(self._on_worker, "call", task, priority=-order, pure=False)
                for order, task in itertools.islice(waiting, count)
            ]

        finishing = as_completed(submit(_QUEUED_ON_CLUSTER), loop=self._client.loop)
        try:
            for future in finishing:
                yield future.result()
                finishing.update(submit(1))
        except (KilledWorker, ImportError) as error:
            raise LabError(f"a trial could not run on the cluster: {error}") from None

    def close(self) -> None:
        with self._client, contextlib.suppress(OSError, ImportError):
            self._client.run(self._on_worker, "release", pickle.dumps(()))


def choose(sweep: Sweep, scheduler: str | None) -> Executor:
    if scheduler:
        return _Cluster(sweep, scheduler)
    return _Local(sweep)
