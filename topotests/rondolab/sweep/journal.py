"""What lets an interrupted sweep resume."""

import json
from pathlib import Path

from .. import programs
from ..errors import LabError
from ..results_folder import JOURNAL_START
from .rows import Row

_UNRECORDED_VERSION = "0.1.0"  # whose rows do not say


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
            self.rows: dict[tuple[int, int], Row] = {}  # by point and trial
            self._keep(rows, _UNRECORDED_VERSION)
        except (ValueError, LookupError, TypeError):
            raise LabError(f"{path} is damaged: delete it to start the sweep again") from None
        if heading not in (None, ours, {"sweep": fingerprint}):
            raise LabError(
                f"{path.parent} holds a different sweep: delete it, or choose another --out"
            )
        self._file = path.open("ab")
        self._file.truncate(len(whole))
        if heading is None:
            self._append([ours])

    def _keep(self, rows: list[Row], version: str) -> None:
        for row in rows:
            self.rows[row["point"], row["trial"]] = row
            row.setdefault("version", version)

    def _append(self, entries: list[Row]) -> None:
        self._file.write("\n".join([*map(json.dumps, entries), ""]).encode())
        self._file.flush()

    def add(self, rows: list[Row]) -> None:
        self._keep(rows, programs.version)
        self._append(rows)

    def close(self) -> None:
        self._file.close()
