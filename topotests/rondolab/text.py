"""Users' text, which is UTF-8 with or without a byte-order mark."""

from pathlib import Path

from .errors import LabError


def decode(path: Path, data: bytes) -> str:
    """The text of a file, with every line ending as a newline."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        # NUL is valid UTF-8, but no text has one, and UTF-16 is full of them.
        return data.replace(b"\0", b"\xff").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LabError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
