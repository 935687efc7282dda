"""What runs on a Dask worker."""

import socket
import threading
from pathlib import Path

from ..errors import LabError
from .plan import Sweep, Trial
from .trials import Bench, Row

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

    def run(self, path: str, fingerprint: str, point: int, number: int) -> Row:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if fingerprint not in self._benches:
                sweep = Sweep(Path(path))
                if sweep.fingerprint() != fingerprint:
                    raise LabError(f"{path} or its files differ on worker {socket.gethostname()}")
                self._benches[fingerprint] = Bench(sweep)
            self._running += 1
        try:
            return self._benches[fingerprint].run(Trial(point, number))
        finally:
            with self._lock:
                self._running -= 1
                if not self._running:
                    self._timer = threading.Timer(_IDLE_S, self.release)
                    self._timer.daemon = True
                    self._timer.start()


worker = _Worker()
