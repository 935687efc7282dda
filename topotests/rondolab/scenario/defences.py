"""A scenario's `defences` key: who adopts each, and the ROAs and ASPAs that they go by."""

from ..document import Field, Prefix
from .events import EventReader
from .model import Defence
from .picker import Picker

_KEYS = {"rov": ["roas"], "aspa": ["publish", "file"], "otc": [], "max_prefix": ["limit"]}
_SIM_ONLY = ("rov", "aspa")


def _roa(asn: int, prefix: Prefix, longest: int) -> dict[str, object]:
    return {"asn": f"AS{asn}", "prefix": str(prefix), "maxLength": longest}


def _rov(
    adopters: frozenset[int], roas: Field | None, picker: Picker, events: EventReader
) -> Defence:
    routers = picker.topology.routers
    announced = [_roa(asn, net, net.prefixlen) for _, net, asn in events.legitimate]
    files, records = [], [] if roas else announced
    for item in roas.one_or_more() if roas else ():
        if item.is_mapping:
            keys = item.mapping(["prefix", "as"], ["max_length"])
            prefix, longest = keys["prefix"].prefix(), keys.get("max_length")
            length = longest.integer(prefix.prefixlen, prefix.max_prefixlen) if longest else 0
            numeric = keys["as"].text()[-1].isdecimal()
            asn = keys["as"].asn(lowest=0) if numeric else routers[picker.one(keys["as"])].asn
            records.append(_roa(asn, prefix, length or prefix.prefixlen))
        elif item.text() == "announced":
            records += announced
        else:
            files.append(item.file())
    return Defence(adopters, tuple(files), {"roas": records} if records or not files else None)


def _aspa(
    adopters: frozenset[int], keys: dict[str, Field], picker: Picker, events: EventReader
) -> Defence:
    files = tuple(item.file() for item in keys["file"].one_or_more()) if "file" in keys else ()
    if "publish" in keys:
        publishers = set(picker.many(keys["publish"], "aspa", events.attackers))
    elif files:
        return Defence(adopters, files)
    else:
        publishers = {*adopters, *(router for router, _, _ in events.legitimate)}
    topology = picker.topology
    records = [
        {"customer_asid": asn, "providers": topology.providers[asn] or [0]}
        for asn in sorted({topology.routers[router].asn for router in publishers})
    ]
    return Defence(adopters, files, {"aspas": records})


def _read_one(name: str, body: Field, picker: Picker, events: EventReader) -> Defence:
    required = ["adopt", "limit"] if name == "max_prefix" else ["adopt"]
    short = not body.is_mapping and len(required) == 1
    keys = {"adopt": body} if short else body.mapping(required, _KEYS[name])
    routers = picker.topology.routers
    unable = picker.topology.foreign if name in _SIM_ONLY else frozenset()
    adopters = frozenset(picker.many(keys["adopt"], name, events.attackers | unable))
    for router in (routers[index] for index in sorted(adopters & unable)):
        keys["adopt"].fail(f"{router.name} runs {router.daemon}, and only sim can adopt {name}")
    if name == "rov":
        return _rov(adopters, keys.get("roas"), picker, events)
    if name == "aspa":
        return _aspa(adopters, keys, picker, events)
    return Defence(adopters, limit=keys["limit"].integer(1, 2**32 - 1) if "limit" in keys else 0)


def read(field: Field, picker: Picker, events: EventReader) -> dict[str, Defence]:
    bodies = field.mapping((), list(_KEYS))
    return {name: _read_one(name, body, picker, events) for name, body in bodies.items()}
