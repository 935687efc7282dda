"""The lab refuses a router's bad lines, unless the scenario asks to skip them."""

import csv
import json

import pytest


def routes(tmp_path):
    with (tmp_path / "out/routes.csv").open() as file:
        return {(row["as"], row["prefix"]) for row in csv.DictReader(file)}


def refusal(rondo_lab, tmp_path, scenario):
    (tmp_path / "s.yaml").write_text(json.dumps(scenario))
    said = rondo_lab("run", "s.yaml", "--out", "out", status=1).stderr
    assert "skip_bad_lines: true" in said and not (tmp_path / "out/results.json").exists()
    return said


@pytest.mark.parametrize(
    ("mode", "daemon"), [("packed", "sim"), ("process", "sim"), ("process", "frr")]
)
def test_a_scenario_s_lines(rondo_lab, play, tmp_path, mode, daemon):
    def lines(mistake, network):
        return f"{mistake}\nno bgp network import-check\nnetwork {network}"

    first = {"as": 1, "daemon": daemon, "config": lines("netwrok 1", "192.0.2.0/24")}
    scenario = {
        "mode": mode,
        "topology": {"routers": {"a": first, "b": 2}, "links": [{"peers": ["a", "b"]}]},
        "events": [{"config": {"as": "a", "lines": lines("nieghbor 2", "198.51.100.0/24")}}],
    }
    said = refusal(rondo_lab, tmp_path, scenario)
    assert "netwrok 1" in said and "nieghbor 2" in said
    play(scenario | {"skip_bad_lines": True})
    assert "netwrok 1" in (tmp_path / "out/report.html").read_text()
    assert routes(tmp_path) >= {("1", "192.0.2.0/24"), ("1", "198.51.100.0/24")}


def test_a_containerlab_node_s_file(rondo_lab, play, tmp_path):
    nodes = {f"r{n}": {"binds": [f"r{n}.conf:/etc/frr/frr.conf"]} for n in (1, 2)}
    topology = {"nodes": nodes, "links": [{"endpoints": ["r1:eth1", "r2:eth1"]}]}
    (tmp_path / "lab.yml").write_text(json.dumps({"topology": topology}))
    for n in (1, 2):
        (tmp_path / f"r{n}.conf").write_text(
            f"interface eth1\n ip address 10.0.0.{n}/24\nrouter bgp {n}\n netwrok 1\n"
            f" no bgp ebgp-requires-policy\n neighbor 10.0.0.{3 - n} remote-as {3 - n}\n"
            f" neighbor 10.0.0.{3 - n} timers connect 1\n"
        )
    scenario = {"topology": {"containerlab": "lab.yml"}}
    said = refusal(rondo_lab, tmp_path, scenario)
    assert "r1.conf:4" in said and "r2.conf:4" in said
    assert play(scenario | {"skip_bad_lines": True})["established"] == 1
