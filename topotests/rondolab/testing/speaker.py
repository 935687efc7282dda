"""A scripted BGP peer: it sends exactly what the test says, and nothing by itself."""

import time
from collections.abc import Iterable
from socket import AF_INET, AF_INET6, IPPROTO_TCP, SO_REUSEADDR, SOL_SOCKET, TCP_NODELAY
from socket import socket as Socket
from typing import Self

from ..sandbox import Namespace
from ..wait import wait_until
from . import wire


class Speaker:
    """One connection at a time. A collision takes two speakers with the same address."""

    socket: Socket

    def __init__(self, netns: Namespace, address: str, asn: int, router_id: str = "") -> None:
        self.address = address
        self.asn = asn
        self.router_id = router_id or ("192.0.2.254" if ":" in address else address)
        self.add_path = False  # whether received prefixes carry path identifiers
        self._netns = netns
        self._sockets: list[Socket] = []
        self._listener: Socket | None = None
        self._received = bytearray()

    def _bound_socket(self, port: int) -> Socket:
        new = self._netns.socket(AF_INET6 if ":" in self.address else AF_INET)
        self._sockets.append(new)
        new.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)
        new.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
        new.bind((self.address, port))
        return new

    def _use(self, connection: Socket) -> Self:
        self.socket = connection
        self._received.clear()
        return self

    def connect(self, address: str, port: int = 179, timeout: float = 20) -> Self:
        """Dials until the router listens."""

        def dial() -> Socket | None:
            attempt = self._bound_socket(0)
            attempt.settimeout(timeout)
            if attempt.connect_ex((address, port)) == 0:
                return attempt
            attempt.close()
            return None

        return self._use(wait_until(dial, timeout, f"{address} to listen"))

    def listen(self, port: int = 179) -> Self:
        self._listener = self._bound_socket(port)
        self._listener.listen()
        return self

    def accept(self, timeout: float = 20) -> Self:
        assert self._listener, "call listen() first"
        self._listener.settimeout(timeout)
        self._sockets.append(self._listener.accept()[0])
        return self._use(self._sockets[-1])

    def send(self, *messages: bytes) -> None:
        self.socket.settimeout(60)
        self.socket.sendall(b"".join(messages))

    def send_open(self, hold: int = 180, capabilities: Iterable[bytes] | None = None) -> None:
        self.send(wire.open_message(self.asn, self.router_id, hold, capabilities))

    def establish(self, hold: int = 180, capabilities: Iterable[bytes] | None = None) -> wire.Open:
        """Exchanges OPEN and KEEPALIVE, and returns the router's OPEN."""
        self.send_open(hold, capabilities)
        theirs = self.expect(wire.OPEN)
        assert isinstance(theirs, wire.Open)
        self.expect(wire.KEEPALIVE)
        self.send(wire.keepalive())
        return theirs

    def receive_bytes(self, timeout: float = 20) -> bytes:
        """The next whole message, or nothing once the router has closed the connection."""
        data = self._received
        while len(data) < (size := max(wire.HEADER_BYTES, int.from_bytes(data[16:18]))):
            self.socket.settimeout(max(timeout, 0.001))
            try:
                chunk = self.socket.recv(1 << 16)
            except ConnectionResetError:
                chunk = b""
            if not chunk:
                return b""
            data += chunk
        whole = bytes(data[:size])
        del data[:size]
        return whole

    def receive(self, timeout: float = 20) -> wire.Message | None:
        data = self.receive_bytes(timeout)
        return wire.decode(data, self.add_path) if data else None

    def _next_except(self, passed: set[int], timeout: float) -> wire.Message | None:
        deadline = time.monotonic() + timeout
        while (got := self.receive(deadline - time.monotonic())) and got.kind in passed:
            if time.monotonic() > deadline:
                raise TimeoutError(f"the expected message did not come in {timeout:g} s")
        return got

    def expect(self, kind: int, timeout: float = 20) -> wire.Message:
        """The next message of a kind. Only KEEPALIVEs and UPDATEs may come before it."""
        got = self._next_except({wire.KEEPALIVE, wire.UPDATE} - {kind}, timeout)
        assert got and got.kind == kind, f"expected type {kind}, got {got or 'end of stream'}"
        return got

    def expect_update(self, timeout: float = 20) -> wire.Update:
        """The next UPDATE that is not an End-of-RIB."""
        while True:
            got = self.expect(wire.UPDATE, timeout)
            assert isinstance(got, wire.Update)
            if got.announced or got.withdrawn:
                return got

    def expect_notification(
        self, code: int, subcode: int | None = None, timeout: float = 20
    ) -> wire.Notification:
        """Skips anything else, the router's OPEN included."""
        got = self._next_except({wire.OPEN, wire.KEEPALIVE, wire.UPDATE}, timeout)
        assert isinstance(got, wire.Notification), f"no NOTIFICATION: {got or 'end of stream'}"
        assert got.code == code and subcode in (None, got.subcode), f"got {got}"
        return got

    def expect_closed(self, timeout: float = 20) -> None:
        got = self._next_except({wire.KEEPALIVE, wire.UPDATE}, timeout)
        assert got is None, f"expected the end of the stream, got {got}"

    def close(self) -> None:
        while self._sockets:
            self._sockets.pop().close()
