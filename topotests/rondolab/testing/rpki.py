"""What the tests of RPKI share."""

import json
from typing import Any

from ..daemons import VtyDaemon
from . import awaiting_speaker
from .checked_lab import CheckedLab
from .speaker import Speaker

ROUTER = """
route-map CHECK deny 10
 match rpki invalid
route-map CHECK permit 20
""" + awaiting_speaker(65001)
FILTER = "router bgp 65001\n neighbor 127.0.0.9 route-map CHECK in\n"

_KEYS = ("asn", "prefix", "maxLength", "expires")
_STATES = {"rpkiValid": "valid", "rpkiInvalid": "invalid", "rpkiNotFound": "notfound"}


def roas(*records: tuple[Any, ...]) -> str:
    """A file of ROAs, each given as AS, prefix, maximum length and perhaps expiry."""
    rows = [dict(zip(_KEYS, (f"AS{asn}", *rest), strict=False)) for asn, *rest in records]
    return json.dumps({"roas": rows})


def states(router: VtyDaemon, family: str = "ipv4") -> dict[str, str]:
    return {
        prefix: next((name for key, name in _STATES.items() if key in paths[0]), "")
        for prefix, paths in router.routes(family).items()
    }


def listed(router: VtyDaemon, command: str = "prefix-table") -> list[tuple[int, str, int]]:
    rows = router.json(f"show rpki {command}")["prefixes"]
    return [(r["asn"], f"{r['prefix']}/{r['prefixLenMin']}", r["prefixLenMax"]) for r in rows]


def connect(lab: CheckedLab) -> Speaker:
    peer = lab.speaker("127.0.0.9", 65009).connect("127.0.0.1")
    peer.establish()
    return peer
