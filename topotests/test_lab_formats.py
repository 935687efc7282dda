"""The lab's files as people and their tools save them."""

import bz2
import gzip
import io
import json
import lzma
import random
import zipfile

import libarchive
import pytest
import yaml

from rondolab.document import Field
from rondolab.errors import LabError
from rondolab.scenario.reader import ScenarioReader
from rondolab.sweep.plan import Sweep
from rondolab.topology import caida, graphs


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "f").write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / "f"

    return save


def refusal(read, path):
    with pytest.raises(LabError) as raised:
        read(path)
    return str(raised.value)


def scenario(path):
    return ScenarioReader().read(Field.load(path))


def relations(path):
    topology = caida.read(path)
    return {(topology.routers[a].asn, topology.routers[b].asn, r) for a, b, r in topology.links}


TABLE = b"701|24|-1\n24|70000|0\n"


@pytest.mark.parametrize(
    "text",
    [
        "701,24,-1,bgp\r\n24,70000,0,mlp\r\n",
        "701\t24\t-1\n24\t70000\t0",
        "\ufeffsep=;\nAS links, 2025;;\n;;\nas1;as2;rel\n701,0;24,0;-1,0\n;;\n24;70000;0\n;;\n",
        '"# clique: 1 2","3"\n"provider","customer","code"\n"701","24","-1"\n"24","70000","0"\n',
        "0,1,2\n701.0,24.0,-1.0\n24.0,70000.0,0.0\n",
        '"# a, b",,\n"701|24|-1",,\n24|70000|0,,\n',
        ",701,24,\u22121\r,24\xa0,70000,0\r",
        "2025 graph\n701 24 -1\n24 70000 0\n",
        "24,701,-1\n701,24,1\n24,70000,0\n70000,24,0\n",  # SNAP's
    ],
)
def test_a_table_from_a_spreadsheet_reads_like_the_original(saved, text):
    assert relations(saved(text)) == {(701, 24, "c"), (24, 70000, "p")}


@pytest.mark.parametrize(
    "text, message",
    [
        ("7O1,24,-1\n1,2,0\n", "f:1: expected"),
        ("a,b,c\n701,24,x\n1,2,0\n", "f:2: expected AS,AS,-1"),
        ('1,2,0\n"13,335",1,0\n', "f:2: expected"),
        ("1;2;0\n1.000;2;0\n", "f:2: expected"),
        ("1\t2\t0\n13 335\t1\t0\n", "f:2: expected"),
        ("1,2,0\n4.2E+09,2,0\n", "f:2: expected"),
        ("1,2,0\n#REF!,3,0\n", "f:2: expected"),
        ("about 701,24,-1,bgp\n1,2,0,bgp\n", "f:1: expected"),
        ("1|2|0|bgp3|4|0\n", "f:1: expected"),
        ("customer,provider,code\n1,2,-1\n", "f:1: CAIDA's -1 names the provider first"),
    ],
)
def test_a_doubtful_row_is_refused(saved, text, message):
    assert message in refusal(caida.read, saved(text))


def zipped(data, *more):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("graph.txt", *more):
            archive.writestr(name, data)
    return stream.getvalue()


def test_archives_are_unpacked(saved, tmp_path):
    with libarchive.file_writer(str(tmp_path / "z"), "ustar", "zstd") as archive:
        archive.add_file_from_memory("graph.txt", len(TABLE), [TABLE])
    halves = [pack(TABLE[:7]) + pack(TABLE[7:]) for pack in (gzip.compress, bz2.compress)]
    for data in (*halves, zipped(TABLE, "__MACOSX/._graph.txt"), (tmp_path / "z").read_bytes()):
        assert relations(saved(data)) == {(701, 24, "c"), (24, 70000, "p")}
    assert "several files" in refusal(caida.read, saved(zipped(TABLE, "other.txt")))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_damage_to_an_archive_never_changes_the_graph(saved, pack):
    draw = random.Random(1)
    data = pack("".join(f"{n}|{draw.randrange(99, 999)}|-1\n" for n in range(1, 30)).encode())
    whole = relations(saved(data))
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            try:
                assert relations(saved(damaged)) == whole
            except LabError as error:
                assert "/f" in str(error)


def graphml(kind, value, more="", key="asn"):
    return f"""<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
      <key id="k" for="node" attr.name="{key}" attr.type="{kind}"><default>9</default></key>
      <graph><node id="a"><data key="k">{value}</data></node><node id="b"/>
      <edge source="a" target="b"/>{more}</graph></graphml>"""


def gml(value):
    return f'Creator "graph [x]"\ngraph [ node [ id 0 asn {value} ] node [ id 1 asn 9 ] ]'


@pytest.mark.parametrize(
    "text, asn",
    [
        (graphml("double", "701"), 701),
        (graphml("float", "701.0", key="ASN"), 701),
        (graphml("double", "4.2E9"), 4_200_000_000),
        (graphml("string", " AS701 "), 701),
        (graphml("string", "1.10"), 65546),
        (graphml("string", "70000.0"), 70000),
        (gml("701.0"), 701),
        (gml('"1.10"'), 65546),
    ],
    ids=range(8),
)
def test_a_graphs_asn_is_read_by_its_type(saved, text, asn):
    assert [router.asn for router in graphs.read(saved(text)).routers] == [9, asn]


@pytest.mark.parametrize(
    "text, message",
    [
        (graphml("double", "1.10"), "node a: the 'asn' 1.1 is not a whole number"),
        (graphml("double", "NaN"), "not a whole number"),
        (graphml("string", "701.0"), "may mean AS 701, or AS 45940736"),
        (graphml("int", 1, '<edge source="a" target="c"/>'), "node c, which is not declared"),
        (graphml("int", 1, '<node id="a"/>'), "2 nodes with the id a"),
        (graphml("int", 1, '</graph><graph><node id="c"/>'), "second or nested graph"),
        (gml("1.10"), "not a whole number"),
    ],
    ids=range(7),
)
def test_a_doubtful_graph_is_refused(saved, text, message):
    assert message in refusal(graphs.read, saved(text))


@pytest.mark.parametrize(
    "topology",
    [{"links": [[1, 701.0]]}, {"routers": {"a": 701.0}}, {"mesh": 2, "routers": {701.0: {}}}],
)
def test_a_float_is_not_taken_for_asdot(saved, topology):
    assert "may mean AS 701" in refusal(scenario, saved(json.dumps({"topology": topology})))


def test_json_reads_like_yaml(saved):
    data = {"name": "a \U0001f30d", "topology": {"links": [[70000.0, "AS1.0"]]}, "seed": 7.0}
    read = scenario(saved(json.dumps(data, indent="\t")))
    assert (read.name, read.seed, list(read.topology.by_as)) == (data["name"], 7, [65536, 70000])


@pytest.mark.parametrize("read", [scenario, caida.read, graphs.read])
@pytest.mark.parametrize("encoding, line", [("utf-16", 1), ("utf-16-le", 1), ("cp1252", 2)])
def test_only_utf_8_is_text(saved, read, encoding, line):
    message = refusal(read, saved("# a\r\n# Zürich\r\n".encode(encoding)))
    assert f"f:{line}: not UTF-8 text; save the file as UTF-8" in message


def test_a_no_break_space_is_named_wherever_it_matters(saved):
    text = "topology:\n  links:\n    - [1, 2] # x\n    - {peers: [2, 3], delay: 1 ms}\nseed: 2 \n"
    for at in (at for at, letter in enumerate(text) if letter == " " and text[at - 1] != "#"):
        message = refusal(scenario, saved(f"{text[:at]}\xa0{text[at + 1:]}"))
        line = text.count("\n", 0, at) + 1
        assert "no-break space" in message and f"f:{line}:" in message, at
    prose = "# a\xa0b\nname: 10\xa0km\ndescription: 'oui\xa0: non'\ntopology: {mesh: 2}"
    assert scenario(saved(prose)).name == "10\xa0km"


def test_a_parameter_may_not_undo_an_earlier_one(saved):
    text = "scenario: {topology: {mesh: 2}}\nparameters: {settings.mrai: [1, 2], settings: [{}]}"
    assert "would undo the parameter 'settings.mrai'" in refusal(Sweep, saved(text))


def test_merges_agree_with_pyyaml(saved):
    draw, lines = random.Random(1), []
    for n in range(12):
        bases = ", ".join(f"*m{draw.randrange(n)}" for _ in range(min(n, 2)))
        lines.append(f"m{n}: &m{n} {{k{draw.randrange(5)}: v{n}, <<: [{bases}]}}")
    text = "\n".join(lines)
    assert yaml.safe_load(Field.load(saved(text)).flow_text()) == yaml.safe_load(text)


def test_nested_merges_do_not_multiply(saved):
    text = "&m0 {mrai: 3}"
    for n in range(1, 60):
        text = f"&m{n} {{<<: [{text}, *m{n - 1}]}}"
    assert scenario(saved(f"topology: {{mesh: 2}}\nsettings: {text}")).settings.mrai == 3


def test_aliases_of_long_text_are_bounded_too(saved):
    text = f"a: &a {'x' * 5000}\nb: &b [{'*a,' * 99}]\nc: [{'*b,' * 99}]"
    assert "f:3: its aliases expand" in refusal(Field.load, saved(text))
