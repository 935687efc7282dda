"""What runs on a Dask worker."""

import socket
import threading
from pathlib import Path

from ..errors import LabError
from .bench import Bench
from .plan import Sweep

_IDLE_S = 60


class _Worker:
    """A cluster worker's bench, which goes when the sweep's client has been quiet for a while."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._benches: dict[str, Bench] = {}
        self._running = 0
        self._timer: threading.Timer | None = None

    def release(self) -> None:
        with self._lock:
            while self._benches and not self._running:
                self._benches.popitem()[1].close()

    def call(self, path: str, mode: str, fingerprint: str, method: str, task: object) -> object:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if fingerprint not in self._benches:
                sweep = Sweep(Path(path), mode)
                if sweep.fingerprint() != fingerprint:
                    raise LabError(f"{path} or its files differ on worker {socket.gethostname()}")
                self._benches[fingerprint] = Bench(sweep)
            self._running += 1
        try:
            return getattr(self._benches[fingerprint], method)(task)
        finally:
            with self._lock:
                self._running -= 1
                if not self._running:
                    self._timer = threading.Timer(_IDLE_S, self.release)
                    self._timer.daemon = True
                    self._timer.start()


worker = _Worker()
