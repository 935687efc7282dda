"""Reads graph files, compressed or not."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import LabError

_MAX_BYTES = 256 << 20
_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(8)
    opener = next((one for magic, one in _OPENERS.items() if start.startswith(magic)), open)
    try:
        with opener(path, "rb") as file:
            data: bytes = file.read(_MAX_BYTES + 1)
    except EOFError:
        raise LabError(f"{path}: the compressed file is cut off; download it again") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise LabError(f"{path}: the compressed file is damaged: {error}") from None
    if len(data) > _MAX_BYTES:
        raise LabError(f"{path}: larger than the limit of {_MAX_BYTES >> 20} MiB")
    return data


def read_text(path: Path) -> str:
    data = read_bytes(path)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LabError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
