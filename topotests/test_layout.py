"""Dependencies point one way: doc/architecture.md describes the order."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parent.parent

# A part may include itself and the rows above it, but not the other parts of its own row.
LIBRARY = [
    ["lib/base/"],
    ["lib/event/"],
    ["lib/cli/", "lib/netlink/", "lib/compat/"],
    ["lib/northbound/"],
    ["lib/daemon/"],
    ["lib/rondo.h"],
]
BGPD_SIM = [
    ["bgpd-sim/wire/"],
    ["bgpd-sim/outcome/"],
    ["bgpd-sim/(settings|host|worker)"],
    ["bgpd-sim/policy/"],
    # The router: these call each other.
    ["bgpd-sim/(router|peer|link/|session/|rib/|rpki/|mrt/|debug/)"],
    ["bgpd-sim/config/", "bgpd-sim/show/", "bgpd-sim/kernel/", "bgpd-sim/observe"],
    ["bgpd-sim/packed/"],
    ["bgpd-sim/main.c"],
]
SNMP = [["snmp/agentx/"], ["snmp/mibs/"], ["snmp/[^/]*$"]]
ORDERS = [LIBRARY + BGPD_SIM, LIBRARY + SNMP, LIBRARY + [["vtysh/"]]]

PROTOCOL_CODE = ["bgpd-sim/wire", "bgpd-sim/policy", "bgpd-sim/session", "bgpd-sim/rib"]
SYSTEM_CALLS = (
    "socket|connect|accept4?|bind|[gs]etsockopt|ioctl|f?open|f?close|f?read|f?write|writev|"
    "(send|recv)(to|from|m?msg)?|f?printf|f?puts|clock_gettime|gettimeofday|time|rand|random|"
    "getrandom"
)


def sources(*folders):
    """The text of each C file, by its path from the top."""
    paths = (path for folder in folders for path in (TOP / folder).rglob("*.[ch]"))
    found = {str(path.relative_to(TOP)): path.read_text() for path in paths}
    assert found
    return found


def code(text):
    """Without comments and strings."""
    return re.sub(r"""/\*.*?\*/|//[^\n]*|"(\\.|[^"\\])*"|'(\\.|[^'\\])'""", "", text, flags=re.S)


def includes(*folders):
    for path, text in sources(*folders).items():
        for name in re.findall(r'^#\s*include [<"](.*)[>"]', text, re.M):
            public = name.removeprefix("rondo/")
            places = [name] if public == name else [f"lib/{public}", f"snmp/{public}"]
            yield from ((path, place) for place in places if (TOP / place).is_file())


def seat(order, path):
    """The row and the part that a file belongs to."""
    seats = ((row, part) for row, parts in enumerate(order) for part in parts)
    return next((one for one in seats if re.match(one[1], path)), None)


def is_allowed(path, header):
    if (path, header) == ("bgpd-sim/router.c", "bgpd-sim/config/config.h"):  # to free its model
        return True
    if path.startswith("snmp/") and header == "bgpd-sim/observe.h":
        return True
    for order in ORDERS:
        ours, theirs = seat(order, path), seat(order, header)
        if ours and theirs:
            return ours == theirs or theirs[0] < ours[0]
    return False


def test_includes_point_one_way():
    edges = list(includes("lib", "bgpd-sim", "snmp", "vtysh"))
    assert len(edges) > 500
    assert [edge for edge in edges if not is_allowed(*edge)] == []


@pytest.mark.parametrize(
    "path, header",
    [
        ("lib/base/log.c", "lib/event/loop.h"),
        ("lib/cli/vty.c", "lib/netlink/mirror.h"),
        ("lib/daemon/daemon.c", "bgpd-sim/router.h"),
        ("bgpd-sim/rib/send.c", "bgpd-sim/show/peers.h"),
        ("snmp/mibs/bgp_mibs.c", "bgpd-sim/router.h"),
        ("bgpd-sim/main.c", "snmp/agentx/agentx.h"),
    ],
)
def test_the_order_forbids(path, header):
    assert not is_allowed(path, header)


def test_codecs_and_policy_need_only_the_base_library():
    headers = {header for _, header in includes("bgpd-sim/wire", "bgpd-sim/policy")}
    assert {one.split("/")[1] for one in headers if one.startswith("lib/")} == {"base"}


def test_protocol_code_touches_no_socket_file_or_clock():
    call = re.compile(rf"(?<![\w.>])({SYSTEM_CALLS})\(")
    for path, text in sources(*PROTOCOL_CODE).items():
        text = re.sub(r"__attribute__\(\(.*\)\)", "", code(text))
        assert not call.findall(text), path


@pytest.mark.parametrize("folder, words", [("lib", "bgp|snmp|agentx"), ("bgpd-sim", "snmp|agentx")])
def test_a_part_knows_nothing_of_what_is_built_on_it(folder, words):
    texts = sources(folder).items()
    assert [path for path, text in texts if re.search(words, code(text), re.I)] == []


def lab_imports():
    """The modules of rondolab that each one imports, inside functions too."""
    paths = {path.with_suffix(""): path for path in (TOP / "topotests/rondolab").rglob("*.py")}
    graph = {}
    for module, path in paths.items():
        graph[module] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                for alias in node.names:
                    choices = [source / alias.name, source, source / "__init__"]
                    graph[module].add(next(one for one in choices if one in paths))
    return graph


def test_the_lab_has_no_import_cycle_and_needs_no_test_code():
    graph = lab_imports()
    assert sum(map(len, graph.values())) > 100
    graphlib.TopologicalSorter(graph).prepare()
    product = (imports for module, imports in graph.items() if module.parent.name != "testing")
    assert not any(one.parent.name == "testing" for imports in product for one in imports)
