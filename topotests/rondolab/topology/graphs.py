"""GraphML and GML, as the Internet Topology Zoo writes them. Each node becomes an AS."""

import io
import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from ..document import parse_as
from ..errors import LabError
from .files import read_bytes, read_text
from .generate import nth_as
from .model import PLAIN, SIBLING, Links, Router, Topology


def _parse(path: Path) -> Any:
    import networkx  # slow to load

    data = read_bytes(path)
    is_xml = data.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
    text = "" if is_xml else read_text(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            if is_xml:
                return networkx.read_graphml(io.BytesIO(data.lstrip()))
            # The Zoo's files have parallel links without declaring them.
            text = re.sub(r"\bgraph(\s*)\[", r"graph\1[ multigraph 1 ", text, count=1)
            return networkx.parse_gml(text, label=None)
    except Exception as error:  # networkx lets many kinds escape on a malformed file
        kind = "GraphML" if is_xml else "GML"
        raise LabError(f"{path}: not valid {kind}, or cut off: {str(error)[:300]}") from None


def _ases(path: Path, nodes: dict[Any, Any]) -> dict[Any, int]:
    """The nodes' `asn` attributes, or else their positions."""
    if not any("asn" in attributes for attributes in nodes.values()):
        return {node: nth_as(position) for position, node in enumerate(nodes)}
    found = {node: parse_as(str(attributes.get("asn"))) or 0 for node, attributes in nodes.items()}
    for node, asn in found.items():
        if not asn:
            raise LabError(f"{path}: node {node} has no valid 'asn', though other nodes have one")
    return found


def read(path: Path) -> Topology:
    graph = _parse(path)
    nodes = dict(graph.nodes(data=True))
    if not nodes:
        raise LabError(f"{path}: the graph has no nodes")
    ases = _ases(path, nodes)
    labels = {node: str(attributes.get("label", "")).strip() for node, attributes in nodes.items()}
    uses = Counter(labels.values())
    index = {node: position for position, node in enumerate(sorted(nodes, key=ases.__getitem__))}
    routers = []
    for node in index:
        # A name must be unique, and must not pass for an AS number.
        label = labels[node]
        usable = label and uses[label] == 1 and parse_as(label) is None
        routers.append(Router(label if usable else f"{label or 'node'}#{node}", ases[node]))
    pairs = {(min(index[a], index[b]), max(index[a], index[b])) for a, b in graph.edges() if a != b}
    links = [
        (a, b, SIBLING if routers[a].asn == routers[b].asn else PLAIN) for a, b in sorted(pairs)
    ]
    topology = Topology(routers, Links.of(links))
    if extra := graph.number_of_edges() - len(pairs):
        topology.notes.append(f"{path}: parallel links and self-loops left out: {extra}")
    return topology
