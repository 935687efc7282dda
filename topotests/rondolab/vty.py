"""A client for FRR's vty socket protocol, which bgpd-sim speaks too."""

import socket
from pathlib import Path
from typing import NamedTuple, Self

from .errors import LabError

_TRAILER_BYTES = 4


class Reply(NamedTuple):
    status: int
    text: str


class CommandError(LabError):
    def __init__(self, command: str, reply: Reply) -> None:
        super().__init__(
            f"'{command}' was refused with status {reply.status}: {reply.text.strip()}"
        )
        self.reply = reply


def connect_unix(path: Path, timeout: float | None) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(str(path))
    except OSError:
        connection.close()
        raise
    return connection


class Vty:
    """One CLI session. It starts in view mode."""

    def __init__(self, path: Path, timeout: float | None = 60) -> None:
        self.socket = connect_unix(path, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.socket.close()

    def send(self, command: str) -> None:
        self.socket.sendall(command.encode() + b"\0")

    def receive(self) -> Reply:
        data = bytearray()
        while data[-_TRAILER_BYTES:-1] != b"\0\0\0":
            chunk = self.socket.recv(1 << 18)
            if not chunk:
                raise ConnectionResetError("the daemon closed its vty socket")
            data += chunk
        return Reply(data[-1], data[:-_TRAILER_BYTES].decode(errors="replace"))

    def request(self, command: str) -> Reply:
        self.send(command)
        return self.receive()

    def run(self, command: str, check: bool = True) -> str:
        reply = self.request(command)
        if check and reply.status != 0:
            raise CommandError(command, reply)
        return reply.text
