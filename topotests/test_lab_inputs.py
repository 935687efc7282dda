"""Scenario and topology files: what they mean, and what is said about a bad one."""

import bz2
import gzip
from collections import Counter

import pytest

from rondolab.document import Field
from rondolab.errors import LabError
from rondolab.scenario.reader import ScenarioReader
from rondolab.sweep.plan import Sweep, Trial
from rondolab.sweep.summary import half_width
from rondolab.topology import caida, containerlab, generate, graphs


def scenario(tmp_path, text, **options):
    (tmp_path / "s.yaml").write_text(text)
    return ScenarioReader().read(Field.load(tmp_path / "s.yaml"), **options)


def relations(topology):
    return {(topology.routers[a].asn, topology.routers[b].asn, r) for a, b, r in topology.links}


MESH = "topology: {mesh: 3}\n"
EVENT = MESH + "events:\n  - "
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    "text, message",
    [
        (MESH + "evnts: []", "s.yaml:2: evnts: unknown key 'evnts'; did you mean 'events'?"),
        (
            MESH + "clock: virtal",
            "s.yaml:2: clock: unknown value 'virtal'; did you mean 'virtual'?",
        ),
        (MESH + "seed: 1\nseed: 2", "s.yaml:3: seed: this key is given twice"),
        (MESH + "clock: virtual\nmode: netns", "s.yaml:3: mode: the virtual clock needs"),
        (MESH + "settings: {mrai: 0.5}", "settings.mrai: '0.5' is not a whole number of seconds"),
        (MESH + "settings: {damping: {half_life: 15}}", "give whole minutes"),
        (MESH + "attacker: 2", "no event of the scenario says 'as: attacker'"),
        (MESH + "defences: {rov: {adopt: {share: 30}}}", "write 0.25 or 25%"),
        (MESH + "events: [", "s.yaml:2: not valid YAML"),
        (EVENT + "{at: 0, anounce: {}}", "s.yaml:3: events[0].anounce: unknown key"),
        (EVENT + "{at: -1, crash: 1}", "events[0].at: '-1' is not a time"),
        (EVENT + "crash: 9", "AS 9 is not in the topology; the nearest is 3"),
        (EVENT + "announce: {as: 1}", "the key 'prefix' is missing"),
        (EVENT + "announce: {as: 1, prefix: 10.0.0.1/8}", "did you mean '10.0.0.0/8'?"),
        (EVENT + "withdraw: {as: 1, prefix: 10.0.0.0/8}", "AS1 is not announcing 10.0.0.0/8"),
        (EVENT + "link_up: [1, 2]", "already up"),
        (EVENT + "{crash: 1, restart: 1}", "cannot be given together with 'crash'"),
        (
            EVENT + "hijack: {as: 1, prefix: 10.0.0.0/8, type: forged-origin}",
            "nobody is announcing",
        ),
        ("topology: {caida: gone.txt}", "s.yaml:1: topology.caida: cannot read"),
        ("topology: {caida: /dev/zero}", "not a regular file"),
        ("topology: {mesh: 99999}", "is not a whole number from 2 to 4472"),
        ("topology: {routers: {left: 1, b: 2}, links: [[lft, b]]}", "did you mean 'left'?"),
        ("topology: {links: [[1, 2], [2, 1]]}", "already linked"),
        ("topology: {links: [[1, 23456]], routers: {1: {daemon: frr}, 23456: }}", "no sessions"),
        ("topology: &a {mesh: *a}", "an alias contains itself"),
        ("scenario: other.yaml", "give it to 'rondo-lab sweep'"),
        ("name: x\ntopology: {nodes: {}}", "topology: {containerlab: s.yaml}"),
        ("topology:\n\tmesh: 2", "s.yaml:2: not valid YAML: there is a tab"),
        (BOMB, "its aliases expand"),
        ("", "the file is empty"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(LabError) as raised:
        scenario(tmp_path, text)
    assert message in str(raised.value)


def test_scalars_are_not_guessed_at(tmp_path):
    text = "topology: {routers: {no: 010, '1:30': AS1.10}, links: [[no, '1:30']]}"
    routers = scenario(tmp_path, text).topology.routers
    assert [(one.name, one.asn) for one in routers] == [("no", 10), ("1:30", 65546)]


def test_events_are_sorted_and_a_withdrawal_knows_what_was_announced(tmp_path):
    text = EVENT + "{at: 1min, hijack: {as: 3, prefix: 10.0.0.0/8, type: more-specific}}\n"
    text += "  - withdraw: {as: 3, prefix: 10.0.0.0/8}\n"
    text += "  - {at: 20ms, announce: {as: 1, prefix: 10.0.0.0/8}}"
    announce, hijack, withdraw = scenario(tmp_path, text).events
    assert (announce.at_us, hijack.at_us, withdraw.at_us) == (20_000, 60_000_000, None)
    assert withdraw.actions[0].arguments["prefixes"] == ["10.0.0.0/9", "10.128.0.0/9"]


def test_samples_are_seeded_and_nested_and_spare_the_attacker(tmp_path):
    def adopters(share, seed):
        text = "topology: {generate: 101}\nevents: [{leak: attacker}]\n"
        read = scenario(
            tmp_path, text + f"defences: {{otc: {{adopt: {{share: {share}}}}}}}", seed=seed
        )
        assert read.roles["attacker"] not in read.defences["otc"].adopters
        return read.defences["otc"].adopters

    assert len(adopters("30%", 1)) == 30
    assert adopters(0.3, 1) < adopters(0.5, 1) < adopters(1, 1)
    assert adopters(0.3, 1) != adopters(0.3, 2)


SERIAL = b"# comment\n1|2|-1|bgp\n3|2|0|mlp\n"
SNAP = b"# Edges: 4\n   -1 (<FromNodeId> is a customer)\n2\t1\t-1\n1\t2\t1\n2\t3\t0\n3\t2\t0\n"


@pytest.mark.parametrize(
    "data",
    [
        SERIAL,
        SNAP,
        bz2.compress(SERIAL),
        gzip.compress(SNAP),
        b"\xef\xbb\xbf1|2|-1\r\n\r\n 2 | 3 | 0",
    ],
    ids=["serial-2", "snap", "bzip2", "gzip", "windows"],
)
def test_relationship_layouts_agree(tmp_path, data):
    (tmp_path / "graph").write_bytes(data)
    assert relations(caida.read(tmp_path / "graph")) == {(1, 2, "c"), (2, 3, "p")}


@pytest.mark.parametrize(
    "data, message",
    [
        (bz2.compress(SERIAL)[:-9], "cut off"),
        (gzip.compress(SNAP)[:-9], "cut off"),
        (SERIAL[:-5], "graph:3: the file is cut off"),
        (b"1|2|-1\n3|", "graph:2: expected AS|AS|-1"),
        (SNAP[:-6], "4 edges promised, 3 found"),
        (b"1|2|-1\n2|1|-1\n", "graph:2: an earlier line relates"),
        (b"1\t2\t-1\n3\t2\t1\n", "cannot tell which way -1 points"),
        (b"# a\n\n1|2|0\n  # b\n3|3|0\n", "graph:5: AS 3 is linked to itself"),
        (b"1|2|0\n0|2|0\n", "graph:2: AS numbers go from 1"),
        (b"1|4294967296|0\n", "graph:1: AS numbers go from 1"),
        (b"1|2|0\n3|4|0\n2|1|0\n1|2|-1\n", "graph:4: an earlier line relates"),
        (b"1|2|0\n1|3|1\n", "graph:2: expected"),
        (b"# nothing\n", "no links"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_graph_is_refused(tmp_path, data, message):
    (tmp_path / "graph").write_bytes(data)
    with pytest.raises(LabError) as raised:
        caida.read(tmp_path / "graph")
    assert message in str(raised.value)


def test_gml_with_parallel_links_and_repeated_labels(tmp_path):
    nodes = "".join(f'node [ id {n} label "{name}" ]\n' for n, name in enumerate("AAB"))
    edges = "edge [ source 0 target 2 ]\n" * 2 + "edge [ source 1 target 2 ]\n"
    (tmp_path / "g.gml").write_text(f"graph [\n{nodes}{edges}]")
    topology = graphs.read(tmp_path / "g.gml")
    assert [router.name for router in topology.routers] == ["A#0", "A#1", "B"]
    assert relations(topology) == {(1, 3, "n"), (2, 3, "n")}
    (tmp_path / "g.gml").write_text(f"graph [\n{nodes}{edges}")
    with pytest.raises(LabError, match="cut off"):
        graphs.read(tmp_path / "g.gml")


def test_public_graphs(test_data):
    snap = caida.read(test_data / "caida/as-caida20071105.txt.gz")
    assert len(snap.routers) == 26475
    assert len(snap.links) == 53381 and Counter(link[2] for link in snap.links)["s"] == 225
    assert (3491, 17557, "c") in relations(snap)
    sizes = {"Abilene.graphml": 11, "Fccn.gml": 23, "Geant2012.graphml": 40, "Kdl.graphml": 754}
    for name, size in sizes.items():
        assert len(graphs.read(test_data / "zoo" / name).by_name) == size


def test_the_generated_internet_is_a_seeded_hierarchy():
    topology = generate.internet(2000, seed=1)
    assert topology == generate.internet(2000, seed=1) != generate.internet(2000, seed=2)
    assert all(a < b for a, b, _ in topology.links)
    assert [asn for asn, above in topology.providers.items() if not above] == list(range(1, 8))
    assert (
        200 < len(topology.customer_counts) <= 300 and max(topology.customer_counts.values()) > 80
    )


def test_containerlab_commands_are_parsed_and_never_run(tmp_path):
    (tmp_path / "r1.conf").write_text(
        "int eth1\n ip address 10.1.0.1/30\nip route 10.9.0.0 255.255.0.0 Null0\nrouter bgp 1\n"
    )
    (tmp_path / "lab.yml").write_text("""
        topology:
          kinds: {linux: {image: frr}}
          nodes:
            r1: {kind: linux, binds: ["__clabNodeName__.conf:/etc/frr/frr.conf"]}
            pc:
              exec:
                - ip addr add dev eth1 10.1.0.2/30
                - sh -c 'ip r add default via 10.1.0.1 && touch x'
          links: [{endpoints: ["r1:eth1", "pc:eth1"]}]
    """)
    topology = containerlab.read(tmp_path / "lab.yml")
    assert topology.wiring.setup == {
        "r1": [],
        "pc": [
            "address replace 10.1.0.2/30 dev eth1",
            "route append 0.0.0.0/0 via 10.1.0.1 proto static",
        ],
    }
    assert "not run: touch x" in topology.notes[0]


@pytest.mark.parametrize("count, t", [(2, 12.706), (10, 2.262), (11, 2.228), (31, 2.042)])
def test_confidence_intervals_use_students_t(count, t):
    values = [1.0] + [0.0] * (count - 1)  # whose standard error is 1 / count
    assert half_width(values) == pytest.approx(t / count, rel=1e-3)


@pytest.mark.parametrize("path", ["events.0.crash", "events[0].crash"])
def test_a_parameter_is_a_path_into_the_scenario(tmp_path, path):
    (tmp_path / "s.yaml").write_text(EVENT + "crash: 1\nclock: virtual\nseed: 7")
    (tmp_path / "sweep.yaml").write_text(f"scenario: s.yaml\nparameters:\n  {path}: [2, 3]")
    sweep = Sweep(tmp_path / "sweep.yaml")
    assert sweep.scenario(Trial(1, 0)).events[0].label == "crash AS3"
    assert "scenario's seed" in next(sweep.notes())
