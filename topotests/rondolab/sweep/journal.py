"""What lets an interrupted sweep resume."""

import json
from pathlib import Path

from ..errors import LabError
from ..results_folder import JOURNAL_START
from .plan import Trial
from .trials import Row


class Journal:
    """Finished trials, one JSON object a line, after a line that identifies the sweep."""

    def __init__(self, path: Path, fingerprint: str, home_files: str) -> None:
        ours = {"sweep": fingerprint} | ({"home_files": home_files} if home_files else {})
        data = path.read_bytes() if path.exists() else b""
        if not JOURNAL_START.startswith(data[: len(JOURNAL_START)]):
            raise LabError(f"{path} is not a sweep's journal: move it, or choose another --out")
        whole = data[: data.rfind(b"\n") + 1]  # an interruption may have cut the last line
        try:
            heading, *rows = list(map(json.loads, whole.splitlines())) or [None]
            self.rows = {Trial(row["point"], row["trial"]): row for row in rows}
        except (ValueError, LookupError, TypeError):
            raise LabError(f"{path} is damaged: delete it to start the sweep again") from None
        if heading not in (None, ours, {"sweep": fingerprint}):
            raise LabError(
                f"{path.parent} holds a different sweep: delete it, or choose another --out"
            )
        self._file = path.open("ab")
        self._file.truncate(len(whole))
        if heading is None:
            self._append(ours)

    def _append(self, entry: Row) -> None:
        self._file.write(json.dumps(entry).encode() + b"\n")
        self._file.flush()

    def add(self, row: Row) -> None:
        self._append(row)
        self.rows[Trial(row["point"], row["trial"])] = row

    def close(self) -> None:
        self._file.close()
