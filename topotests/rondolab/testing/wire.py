"""Builders and a small decoder for BGP messages, independent of bgpd-sim's codec.

Builders check nothing, so that a test can make a malformed message as easily as a good one.
"""

import ipaddress
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

OPEN, UPDATE, NOTIFICATION, KEEPALIVE, ROUTE_REFRESH = range(1, 6)
ORIGIN, AS_PATH, NEXT_HOP, MED, LOCAL_PREF, ATOMIC_AGGREGATE, AGGREGATOR, COMMUNITIES = range(1, 9)
MP_REACH, MP_UNREACH = 14, 15
OPTIONAL, TRANSITIVE, PARTIAL, EXTENDED_LENGTH = 0x80, 0x40, 0x20, 0x10
AS_SET, AS_SEQUENCE = 1, 2
AS_TRANS = 23456
MARKER = b"\xff" * 16
HEADER_BYTES = 19


def message(kind: int, body: bytes = b"") -> bytes:
    return MARKER + struct.pack("!HB", HEADER_BYTES + len(body), kind) + body


def keepalive() -> bytes:
    return message(KEEPALIVE)


def notification(code: int, subcode: int, data: bytes = b"") -> bytes:
    return message(NOTIFICATION, bytes([code, subcode]) + data)


def route_refresh(afi: int = 1, safi: int = 1, subtype: int = 0) -> bytes:
    return message(ROUTE_REFRESH, struct.pack("!HBB", afi, subtype, safi))


def capability(code: int, value: bytes = b"") -> bytes:
    return bytes([code, len(value)]) + value


def multiprotocol(afi: int, safi: int = 1) -> bytes:
    return capability(1, struct.pack("!HxB", afi, safi))


def four_byte_as(asn: int) -> bytes:
    return capability(65, asn.to_bytes(4))


def open_message(
    asn: int,
    router_id: str,
    hold: int = 180,
    capabilities: Iterable[bytes] | None = None,
    version: int = 4,
) -> bytes:
    """By default it offers IPv4 and IPv6 unicast, route refresh and 4-byte ASes."""
    if capabilities is None:
        capabilities = [multiprotocol(1), multiprotocol(2), capability(2), four_byte_as(asn)]
    offered = b"".join(capabilities)
    parameters = bytes([2, len(offered)]) + offered if offered else b""
    fixed = struct.pack("!BHH", version, asn if asn < 1 << 16 else AS_TRANS, hold)
    return message(OPEN, fixed + _packed(router_id) + bytes([len(parameters)]) + parameters)


def _packed(address: str) -> bytes:
    return ipaddress.ip_address(address).packed


def attribute(flags: int, code: int, value: bytes) -> bytes:
    if len(value) > 255 or flags & EXTENDED_LENGTH:
        return struct.pack("!BBH", flags | EXTENDED_LENGTH, code, len(value)) + value
    return bytes([flags, code, len(value)]) + value


def origin(value: int = 0) -> bytes:
    return attribute(TRANSITIVE, ORIGIN, bytes([value]))


def as_path(*ases: int, width: int = 4) -> bytes:
    runs = (ases[start : start + 255] for start in range(0, len(ases), 255))
    segments = (
        bytes([AS_SEQUENCE, len(run)]) + b"".join(asn.to_bytes(width) for asn in run)
        for run in runs
    )
    return attribute(TRANSITIVE, AS_PATH, b"".join(segments))


def next_hop(address: str) -> bytes:
    return attribute(TRANSITIVE, NEXT_HOP, _packed(address))


def med(value: int) -> bytes:
    return attribute(OPTIONAL, MED, value.to_bytes(4))


def local_pref(value: int) -> bytes:
    return attribute(TRANSITIVE, LOCAL_PREF, value.to_bytes(4))


def communities(*values: str) -> bytes:
    halves = (int(half).to_bytes(2) for value in values for half in value.split(":"))
    return attribute(OPTIONAL | TRANSITIVE, COMMUNITIES, b"".join(halves))


def nlri(prefixes: Iterable[str]) -> bytes:
    networks = map(ipaddress.ip_network, prefixes)
    return b"".join(
        bytes([net.prefixlen]) + net.network_address.packed[: (net.prefixlen + 7) // 8]
        for net in networks
    )


def mp_reach(prefixes: Iterable[str], *next_hops: str, afi: int = 2) -> bytes:
    hops = b"".join(map(_packed, next_hops))
    value = struct.pack("!HBB", afi, 1, len(hops)) + hops + b"\0" + nlri(prefixes)
    return attribute(OPTIONAL, MP_REACH, value)


def mp_unreach(prefixes: Iterable[str], afi: int = 2) -> bytes:
    return attribute(OPTIONAL, MP_UNREACH, struct.pack("!HB", afi, 1) + nlri(prefixes))


def update(
    announce: Iterable[str] | bytes = (),
    attributes: Iterable[bytes] = (),
    withdraw: Iterable[str] | bytes = (),
) -> bytes:
    """Prefixes are text, or bytes that go out as they are."""
    reach = announce if isinstance(announce, bytes) else nlri(announce)
    gone = withdraw if isinstance(withdraw, bytes) else nlri(withdraw)
    path = b"".join(attributes)
    return message(UPDATE, len(gone).to_bytes(2) + gone + len(path).to_bytes(2) + path + reach)


def announcement(prefixes: Sequence[str], path: Iterable[int], hop: str, *extra: bytes) -> bytes:
    """A well-formed UPDATE for prefixes of one family."""
    common = [origin(), as_path(*path)]
    if ":" in prefixes[0]:
        return update((), [mp_reach(prefixes, hop), *common, *extra])
    return update(prefixes, [*common, next_hop(hop), *extra])


@dataclass
class Message:
    kind: int
    body: bytes


@dataclass
class Open(Message):
    version: int
    asn: int  # from the 4-byte capability, if there is one
    hold: int
    router_id: str
    capabilities: dict[int, list[bytes]]


@dataclass
class Notification(Message):
    code: int
    subcode: int
    data: bytes


@dataclass
class Update(Message):
    announced: list[str]  # both lists include the multiprotocol prefixes
    withdrawn: list[str]
    attributes: dict[int, bytes]
    flags: dict[int, int]

    def as_path(self, width: int = 4) -> list[int]:
        data, ases = self.attributes[AS_PATH], []
        while data:
            end = 2 + data[1] * width
            ases += [int.from_bytes(data[at : at + width]) for at in range(2, end, width)]
            data = data[end:]
        return ases


def _split(data: bytes, length_bytes: int) -> tuple[bytes, bytes]:
    """A field that starts with its length, and what follows it."""
    end = length_bytes + int.from_bytes(data[:length_bytes])
    if end > len(data):
        raise ValueError(f"a field overruns its container: {data.hex()}")
    return data[length_bytes:end], data[end:]


def _tagged(data: bytes, length_bytes: int) -> Iterator[tuple[int, bytes]]:
    while data:
        tag = data[0]
        value, data = _split(data[1:], length_bytes)
        yield tag, value


def _prefixes(data: bytes, afi: int, add_path: bool) -> Iterator[str]:
    at = 0
    while at < len(data):
        at += 4 if add_path else 0
        length, end = data[at], at + 1 + (data[at] + 7) // 8
        address = ipaddress.ip_address(data[at + 1 : end].ljust(4 if afi == 1 else 16, b"\0"))
        yield f"{address}/{length}"
        at = end


def _decode_open(body: bytes) -> Open:
    version, asn, hold, identifier = struct.unpack_from("!BHH4s", body)
    extended = body[9:11] == b"\xff\xff"
    parameters = _tagged(body[13:], 2) if extended else _tagged(body[10:], 1)
    offered: dict[int, list[bytes]] = {}
    for code, value in _tagged(b"".join(value for tag, value in parameters if tag == 2), 1):
        offered.setdefault(code, []).append(value)
    asn = int.from_bytes(offered[65][0]) if 65 in offered else asn
    return Open(OPEN, body, version, asn, hold, str(ipaddress.ip_address(identifier)), offered)


def _decode_update(body: bytes, add_path: bool) -> Update:
    gone, rest = _split(body, 2)
    path, reach = _split(rest, 2)
    announced, withdrawn = (list(_prefixes(part, 1, add_path)) for part in (reach, gone))
    result = Update(UPDATE, body, announced, withdrawn, {}, {})
    while path:
        flags, code = path[:2]
        result.attributes[code], path = _split(path[2:], 2 if flags & EXTENDED_LENGTH else 1)
        result.flags[code] = flags
    if value := result.attributes.get(MP_REACH):
        announced += _prefixes(_split(value[3:], 1)[1][1:], int.from_bytes(value[:2]), add_path)
    if value := result.attributes.get(MP_UNREACH):
        withdrawn += _prefixes(value[3:], int.from_bytes(value[:2]), add_path)
    return result


def decode(data: bytes, add_path: bool = False) -> Message:
    """Decodes one whole message."""
    if data[:16] != MARKER or int.from_bytes(data[16:18]) != len(data):
        raise ValueError(f"bad header: {data[:HEADER_BYTES].hex()}")
    kind, body = data[18], data[HEADER_BYTES:]
    if kind == OPEN:
        return _decode_open(body)
    if kind == UPDATE:
        return _decode_update(body, add_path)
    if kind == NOTIFICATION:
        return Notification(kind, body, body[0], body[1], body[2:])
    return Message(kind, body)
