"""A scenario's `defences` key: who adopts each, and the ROAs and ASPAs that they go by."""

from dataclasses import replace

from ..document import Field, spelling
from ..topology.model import Topology
from .events import EventReader
from .model import Defence
from .picker import Picker
from .sets import RouterSet

_KEYS = {"rov": ["roas"], "aspa": ["publish", "file"], "otc": [], "max_prefix": ["limit"]}
_SIM_ONLY = ("rov", "aspa")


def _rov(defence: Defence, roas: Field | None, picker: Picker, events: EventReader) -> Defence:
    announced = [(asn, str(net), net.prefixlen) for _, net, asn in events.legitimate]
    files, records = [], [] if roas else announced
    for item in roas.one_or_more() if roas else ():
        if item.is_mapping:
            keys = item.mapping(["prefix", "as"], ["max_length"])
            prefix, longest = keys["prefix"].prefix(), keys.get("max_length")
            length = longest.integer(prefix.prefixlen, prefix.max_prefixlen) if longest else 0
            numeric = keys["as"].text()[-1].isdecimal()
            asn = keys["as"].asn(lowest=0) if numeric else picker.asn(picker.one(keys["as"]))
            records.append((asn, str(prefix), length or prefix.prefixlen))
        elif item.text() == "announced":
            records += announced
        else:
            files.append(item.file())
    return replace(
        defence, files=tuple(files), roas=tuple(records) if records or not files else None
    )


def _aspa(defence: Defence, keys: dict[str, Field], picker: Picker, events: EventReader) -> Defence:
    files = tuple(item.file() for item in keys["file"].one_or_more()) if "file" in keys else ()
    if "publish" in keys:
        publishers = [picker.select(keys["publish"], "aspa", events.attackers)]
    else:
        announcers = RouterSet([router for router, _, _ in events.legitimate])
        publishers = [] if files else [defence.chosen, announcers]
    return replace(defence, files=files, publishers=tuple(publishers))


def _keys(name: str, body: Field) -> dict[str, Field]:
    required = ["adopt", "limit"] if name == "max_prefix" else ["adopt"]
    short = not body.is_mapping and len(required) == 1
    return {"adopt": body} if short else body.mapping(required, _KEYS[name])


def _unable(name: str, topology: Topology) -> frozenset[int]:
    return topology.foreign if name in _SIM_ONLY else frozenset()


def _leader(name: str, defences: dict[str, dict[str, Field]], topology: Topology) -> str:
    """The defence whose `adopt` is a set of routers, and not another defence's name."""
    passed = [name]
    while True:
        adopt = defences[name]["adopt"]
        if adopt.is_mapping or adopt.is_list or adopt.text() in topology.by_name:
            return name
        if (named := spelling(adopt.text())) not in _KEYS:
            return name
        if named not in defences:
            adopt.fail(f"there is no defence '{adopt.text()}' here to take the adopters of")
        if named in passed:
            adopt.fail(f"the adopters go round in a circle: {', '.join([*passed, named])}")
        passed.append(name := named)


def _read_one(
    name: str, defences: dict[str, dict[str, Field]], picker: Picker, events: EventReader
) -> Defence:
    keys, topology = defences[name], picker.topology
    routers, unable = topology.routers, _unable(name, topology)
    leader = _leader(name, defences, topology)
    spared = events.attackers | _unable(leader, topology)
    defence = Defence(topology, picker.select(defences[leader]["adopt"], leader, spared))
    for router in (routers[index] for index in sorted(unable and defence.adopters & unable)):
        keys["adopt"].fail(f"{router.name} runs {router.daemon}, and only sim can adopt {name}")
    if name == "rov":
        return _rov(defence, keys.get("roas"), picker, events)
    if name == "aspa":
        return _aspa(defence, keys, picker, events)
    return replace(defence, limit=keys["limit"].integer(1, 2**32 - 1) if "limit" in keys else 0)


def read(field: Field, picker: Picker, events: EventReader) -> dict[str, Defence]:
    defences = {name: _keys(name, body) for name, body in field.mapping((), list(_KEYS)).items()}
    return {name: _read_one(name, defences, picker, events) for name in defences}
