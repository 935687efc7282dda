"""What lets an interrupted sweep resume."""

import fcntl
import json
from pathlib import Path

from ..errors import LabError
from .plan import Trial
from .trials import Row


class Journal:
    """Finished trials, one JSON object a line, after a line that identifies the sweep."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self._file = path.open("a+b")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LabError(f"another sweep is writing to {path.parent}") from None
        self._file.seek(0)
        data = self._file.read()
        whole = data[: data.rfind(b"\n") + 1]  # an interruption may have cut the last line
        try:
            heading, *rows = list(map(json.loads, whole.splitlines())) or [None]
            self.rows = {Trial(row["point"], row["trial"]): row for row in rows}
        except (ValueError, LookupError, TypeError):
            raise LabError(f"{path} is damaged: delete it to start the sweep again") from None
        if heading not in (None, {"sweep": fingerprint}):
            raise LabError(
                f"{path.parent} holds a different sweep: delete it, or choose another --out"
            )
        self._file.truncate(len(whole))
        if heading is None:
            self._append({"sweep": fingerprint})

    def _append(self, entry: Row) -> None:
        self._file.write(json.dumps(entry).encode() + b"\n")
        self._file.flush()

    def add(self, row: Row) -> None:
        self._append(row)
        self.rows[Trial(row["point"], row["trial"])] = row

    def close(self) -> None:
        self._file.close()
