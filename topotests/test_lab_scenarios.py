"""Scenarios played by rondo-lab, in every mode."""

import json
import os
import struct
import subprocess
from pathlib import Path

import pytest

from rondolab.testing import read_csv, wait_until

SHIPPED = Path(__file__).parent / "scenarios"
MODES = ["process", "netns", "packed"]
MIXED_MODES = ["process", "packed"]

NETWORK = """
topology:
  routers: {t1: 1, t2: 2, m3: {as: 3, daemon: %s}, m4: 4, s5: 5, s6: {as: 6, daemon: %s}, s7: 7}
  links:
    - {peers: [t1, t2]}
    - {provider: t1, customer: m3}
    - {provider: t2, customer: m4}
    - {provider: m3, customer: s5}
    - {provider: m3, customer: s6}
    - {provider: m4, customer: s6}
    - {siblings: [m4, s7]}
"""

# Each event, and then how many routers' traffic reaches the victim, the attacker and nothing.
STORY = [
    ("announce: {as: 5, prefix: [198.51.100.0/24, '2001:db8::/32']}", 7, 0, 0),
    ("leak: s6", 3, 4, 0),
    ("stop_leak: s6", 7, 0, 0),
    ("hijack: {as: 6, prefix: 198.51.100.0/24, type: forged-origin}", 3, 4, 0),
    ("withdraw: {as: 6, prefix: 198.51.100.0/24}", 7, 0, 0),
    ("link_down: [t1, t2]", 4, 0, 3),
    ("link_up: [t1, t2]", 7, 0, 0),
    ("link_down: {between: [m3, s5], silent: true}", 1, 0, 6),
    ("link_up: [m3, s5]", 7, 0, 0),
    ("crash: m3", 1, 0, 6),
    ("restart: m3", 7, 0, 0),
    ("reset: [t2, m4]", 7, 0, 0),
    ("flap: {as: 5, prefix: 198.51.100.0/24, count: 2, interval: 100ms}", 7, 0, 0),
    ("config: {as: 6, lines: network 192.0.2.0/24}", 7, 0, 0),
    ("hijack: {as: 7, prefix: 198.51.100.0/24, type: more-specific}", 1, 6, 0),
]
PATHS = {
    "198.51.100.0/24": ["3 5", "1 3 5", "5", "2 1 3 5", "", "3 5", "4 2 1 3 5"],
    "2001:db8::/32": ["3 5", "1 3 5", "5", "2 1 3 5", "", "3 5", "4 2 1 3 5"],
    "192.0.2.0/24": ["3 6", "4 6", "6", "6", "3 6", "", "4 6"],
    "198.51.100.0/25": ["2 4 7", "4 7", "1 2 4 7", "7", "3 1 2 4 7", "4 7", ""],
    "198.51.100.128/25": ["2 4 7", "4 7", "1 2 4 7", "7", "3 1 2 4 7", "4 7", ""],
}


def paths_in(folder):
    found = {}
    for row in sorted(read_csv(folder / "routes.csv"), key=lambda row: int(row["as"])):
        found.setdefault(row["prefix"], []).append(row["as_path"])
    return found


def traffic(events):
    return [(event["victim"], event["attacker"], event["blackhole"]) for event in events]


def story(steps, daemons=("sim", "sim")):
    events = "".join(f"  - {step[0]}\n" for step in steps)
    return NETWORK % daemons + f"settings: {{keepalive: 1, hold: 3}}\nevents:\n{events}"


@pytest.fixture(scope="module")
def stories(prefix, tmp_path_factory):
    """These runs mostly wait for timers, so they all start together."""
    folder = tmp_path_factory.mktemp("stories")
    (folder / "ours.yaml").write_text(story(STORY) + "collector: [t1]\nclock: virtual")
    (folder / "mixed.yaml").write_text(story(STORY[:2], ("frr", "bird")))
    runs = {}
    for name, mode in [*(("ours", one) for one in MODES), *(("mixed", one) for one in MIXED_MODES)]:
        command = [prefix / "bin/rondo-lab", "run", f"{name}.yaml", "--mode", mode]
        command += ["--out", f"{name}-{mode}"]
        runs[name, mode] = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)

    def finished(name, mode):
        assert runs[name, mode].wait(300) == 0
        out = folder / f"{name}-{mode}"
        return out, json.loads((out / "results.json").read_text())["events"]

    yield finished
    for run in runs.values():
        run.kill()
        run.wait()


@pytest.mark.parametrize("mode", MODES)
def test_every_event_does_the_same_in_every_mode(stories, mode):
    folder, events = stories("ours", mode)
    assert traffic(events) == [step[1:] for step in STORY]
    assert all(event["converged"] and event["updates"] for event in events)
    assert [event["captured"] for event in events[:5]] == [0, 4, 0, 4, 0]
    assert events[7]["convergence_s"] > 1, "only the hold timer notices a silent failure"
    assert paths_in(folder) == PATHS  # noqa: SIM300
    dump = subprocess.check_output(["bgpdump", "-m", folder / "updates.mrt"], text=True)
    assert "|1|198.51.100.0/25|1 2 4 7|" in dump and "|W|" in dump


@pytest.mark.parametrize("mode", MIXED_MODES)
def test_frr_and_bird_follow_the_same_policy(stories, mode):
    folder, events = stories("mixed", mode)
    assert traffic(events) == [step[1:] for step in STORY[:2]]
    leaked = ["3 5", "4 6 3 5", "5", "6 3 5", "", "3 5", "4 6 3 5"]
    assert paths_in(folder) == {"198.51.100.0/24": leaked, "2001:db8::/32": leaked}


@pytest.mark.parametrize(
    "mode, daemon", [("packed", "sim"), ("process", "sim"), ("packed", "bird")]
)
def test_leaks_add_up_until_they_are_stopped(play, tmp_path, mode, daemon):
    leaked = ["10.2.0.0/16", "2001:db8::/32", "10.3.0.0/16"]
    links = [{"provider": 1, "customer": 3}, {"provider": 2, "customer": 3}]
    events = [
        {"announce": {"as": 1, "prefix": ["10.1.0.0/16", *leaked]}},
        {"leak": {"as": 3, "prefix": "10.1.0.0/16"}},
        {"stop_leak": 3},
        *({"leak": {"as": 3, "prefix": prefix}} for prefix in leaked),
    ]
    events[-1]["watch"] = leaked[0]
    routers = {"1": 1, "2": 2, "3": {"as": 3, "daemon": daemon}}
    scenario = {"topology": {"routers": routers, "links": links}, "events": events}
    assert play(scenario, "--mode", mode)["events"][-1]["captured"] == 2
    routes = read_csv(tmp_path / "out/routes.csv")
    assert {row["prefix"] for row in routes if row["as"] == "2"} == set(leaked)


def test_a_withdrawal_ends_hijacks_of_every_type(play, tmp_path):
    hijack = "hijack: {as: 6, prefix: 198.51.100.0/24, type: %s}"
    steps = [STORY[0], (hijack % "exact",), (hijack % "more-specific",), STORY[4]]
    assert traffic(play(story(steps) + "clock: virtual")["events"])[-1] == (7, 0, 0)
    assert paths_in(tmp_path / "out") == {prefix: PATHS[prefix] for prefix in list(PATHS)[:2]}


def test_events_that_overlap_or_outlast_one_another(play, tmp_path):
    events = play("""
topology: {mesh: 4}
clock: virtual
events:
  - {at: 0, config: {as: 4, lines: bgp shutdown}}
  - {at: 1, restart: 4}
  - {at: 2, announce: {as: 3, prefix: 192.0.2.0/24}}
  - {at: 3, flap: {as: 3, prefix: 192.0.2.0/24, count: 2, interval: 10}}
  - {at: 4, withdraw: {as: 3, prefix: 192.0.2.0/24}}
  - {at: 60, link_down: {between: [1, 2], silent: true}}
  - {at: 61, announce: {as: 1, prefix: 10.0.0.0/8}}
  - {at: 62, link_up: [1, 2]}
""")["events"]
    assert not events[3]["converged"], "the flap was still going on"
    assert events[-1]["converged"] and not events[-1]["drops"]
    # AS 2 has had what the silent link held back, and AS 4 is still shut down.
    assert paths_in(tmp_path / "out")["10.0.0.0/8"] == ["", "1", "1"]


@pytest.mark.parametrize("mode", MIXED_MODES)
def test_an_injected_file_that_is_cut_off_gets_a_note(play, tmp_path, mode):
    (tmp_path / "cut.mrt").write_bytes(struct.pack("!IHHI", 1735689600, 16, 4, 60) + bytes(20))
    text = "topology: {mesh: 2}\nevents: [inject: {as: 1, file: cut.mrt}]"
    play(text, "--mode", mode)
    report = (tmp_path / "out/report.html").read_text()
    assert "records of cut.mrt" in report and "The file is cut off" in report


def test_a_bad_configuration_line_is_placed_in_the_scenario(rondo_lab, tmp_path):
    text = "topology:\n  mesh: 2\n  routers:\n    1:\n      config: |\n        network 10.0.0.0/8\n"
    (tmp_path / "s.yaml").write_text(text + "        neighbor @2 wieght 5\n")
    assert "s.yaml:7: topology.routers.1.config: " in rondo_lab("run", "s.yaml", status=1).stderr
    assert not (tmp_path / "rondo-results").exists()


def test_names_stay_text(play, tmp_path):
    name = "=<script>$(touch x)$ [/b]"
    scenario = {
        "name": name,
        "topology": {"routers": {name: 1, "b": 2}, "links": [[name, "b"]]},
        "events": [{"announce": {"router": name, "prefix": "192.0.2.0/24"}}],
    }
    assert play(scenario)["scenario"] == name
    assert "<script>" not in (tmp_path / "out/report.html").read_text()
    assert read_csv(tmp_path / "out/traffic.csv")[0]["router"] == "'" + name


@pytest.fixture
def up(rondo_lab):
    yield lambda path: rondo_lab("up", path, "--out", "out")
    rondo_lab("down")
    assert "no lab is up" in rondo_lab("status", status=1).stderr


def test_a_ping_crosses_a_live_chain(up, rondo_lab):
    up(SHIPPED / "chain.yaml")
    assert "already up" in rondo_lab("up", SHIPPED / "chain.yaml", status=1).stderr
    assert "3 of 3 sessions up" in rondo_lab("status").stdout
    assert "65002 65003 65004" in rondo_lab("vtysh", "AS65001", "-c", "show ip bgp").stdout
    assert "did you mean 'west'?" in rondo_lab("vtysh", "wets", status=1).stderr
    assert (
        "ttl=62" in rondo_lab("exec", "west", *"ping -c1 -I 192.0.2.1 203.0.113.1".split()).stdout
    )


def test_a_live_packed_lab_runs_its_clock_after_a_change(up, rondo_lab, tmp_path):
    (tmp_path / "s.yaml").write_text("topology: {generate: 100}\nclock: virtual")
    up("s.yaml")
    rondo_lab("vtysh", "AS99", "-c", "conf t", "-c", "router bgp 99", "-c", "network 192.0.2.0/24")
    wait_until(lambda: "99 i" in rondo_lab("vtysh", "AS100", "-c", "show ip bgp").stdout)


@pytest.mark.parametrize("defence, event", [("rov", "hijack"), ("aspa", "leak"), ("otc", "leak")])
def test_each_defence_works_between_processes(play, defence, event):
    text = story([STORY[0], (f"{event}: {{as: 6, prefix: 198.51.100.0/24}}",)])
    events = play(text + f"defences: {{{defence}: {{adopt: {{share: 1}}}}}}")["events"]
    assert traffic(events) == [(7, 0, 0), (6, 1, 0)]


CONTAINERLAB = """
name: pair
topology:
  defaults: {kind: linux, image: "frrouting/frr:v8.4.1"}
  nodes:
    r1: {binds: ["r1.conf:/etc/frr/frr.conf"]}
    r2: {binds: ["r2.conf:/etc/frr/frr.conf"]}
    pc: {exec: [ip addr add 192.168.2.9/24 dev eth1, ip route add default via 192.168.2.1]}
  links:
    - endpoints: ["r1:eth1", "r2:eth1"]
    - endpoints: ["r2:eth2", "pc:eth1"]
"""
CONTAINER = """frr defaults datacenter
interface eth1
 ip address 172.16.0.{0}/30
interface {2}
 ip address 192.168.{0}.1/24
ip route 10.{0}.0.0/16 Null0
router bgp 6500{0}
 neighbor 172.16.0.{1} remote-as external
 network 192.168.{0}.0/24
 redistribute static
 redistribute connected
"""


def test_a_containerlab_file_brings_its_addresses_and_static_routes(up, rondo_lab, tmp_path):
    (tmp_path / "pair.clab.yml").write_text(CONTAINERLAB)
    (tmp_path / "r1.conf").write_text(CONTAINER.format(1, 2, "lo"))
    (tmp_path / "r2.conf").write_text(CONTAINER.format(2, 1, "eth2"))
    events = "events: [{announce: {as: r1, prefix: 203.0.113.0/24}}]"
    (tmp_path / "s.yaml").write_text(f"topology: {{containerlab: pair.clab.yml}}\n{events}")
    up("s.yaml")
    paths = paths_in(tmp_path / "out")
    assert paths["10.1.0.0/16"] == paths["203.0.113.0/24"] == ["", "65001"]
    assert "203.0.113.1/32" not in paths
    assert paths["192.168.2.0/24"] == ["65002", ""]
    assert "ttl=63" in rondo_lab("exec", "pc", "ping", "-c1", "203.0.113.1").stdout


@pytest.mark.parametrize("daemon, until", [("sim", 3), ("frr", 5.5)])
def test_processes_have_not_converged_while_a_route_is_damped(play, daemon, until):
    events = play(f"""
        topology: {{mesh: 2, routers: {{2: {{daemon: {daemon}}}}}}}
        settings: {{damping: {{suppress: 1500}}}}
        events:
          - {{at: 0, announce: {{as: 1, prefix: 192.0.2.0/24}}}}
          - {{at: 0.5, flap: {{as: 1, prefix: 192.0.2.0/24, count: 3, interval: 300ms}}}}
          - {{at: {until}, withdraw: {{as: 1, prefix: 192.0.2.0/24}}}}
    """)["events"]
    assert [event["converged"] for event in events[1:]] == [False, True]


def test_processes_wait_for_mrai(play):
    events = [{"announce": {"as": 1, "prefix": f"10.{n}.0.0/16"}} for n in (1, 2)]
    results = play({"topology": {"links": [[1, 2]]}, "settings": {"mrai": 2}, "events": events})
    assert results["routes"] == 4


@pytest.mark.parametrize("mode", MIXED_MODES)
def test_as_trans_is_a_network_like_any_other(play, tmp_path, mode):
    (tmp_path / "graph").write_text("1|23456|-1\n23456|70000|-1\n")
    text = (
        "topology: {caida: graph}\ntimeout: 30\nevents: [announce: {as: 70000, prefix: 10.0.0.0/8}]"
    )
    assert "AS_TRANS" in play(text, "--mode", mode)["warnings"][0]
    assert paths_in(tmp_path / "out") == {"10.0.0.0/8": ["23456 70000", "70000", ""]}


@pytest.mark.parametrize("mode", MIXED_MODES)
def test_an_attacker_that_has_crashed_captures_nobody(play, mode):
    events = "[hijack: {as: 1, prefix: 10.0.0.0/8}, crash: 1, restart: 1]"
    results = play(f"topology: {{mesh: 3}}\nevents: {events}", "--mode", mode)
    assert [event["captured"] for event in results["events"]] == [3, 0, 3]


def test_containerlab_routers_meet_on_a_bridge(play, tmp_path):
    nodes = {f"r{n}": {"binds": [f"r{n}.conf:/etc/frr/frr.conf"]} for n in (1, 2)}
    links = [{"endpoints": [f"r{n}:eth1", f"ix:port{n}"]} for n in (1, 2)]
    topology = {"nodes": nodes | {"ix": {"kind": "bridge"}}, "links": links}
    (tmp_path / "ix.yml").write_text(json.dumps({"topology": topology}))
    for n in (1, 2):
        (tmp_path / f"r{n}.conf").write_text(CONTAINER.format(n, 3 - n, "lo"))
    play("topology: {containerlab: ix.yml}")
    assert paths_in(tmp_path / "out")["10.1.0.0/16"] == ["", "65001"]


def test_a_lab_that_is_not_up_yet_goes_with_its_command(prefix, rondo_lab, tmp_path):
    (tmp_path / "s.yaml").write_text("topology: {mesh: 2}\nevents: [{at: 1h, crash: 1}]")
    command = [prefix / "bin/rondo-lab", "up", "s.yaml"]
    env = os.environ | {"RONDO_LAB": f"test-{os.getpid()}"}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.PIPE) as starter:
        try:
            assert any(b"waiting to crash" in line for line in starter.stderr)
            assert "not up yet" in rondo_lab("status", status=1).stderr
        finally:
            starter.kill()
    wait_until(lambda: "no lab is up" in rondo_lab("status", status=1).stderr)


def test_announcing_the_routers_own_network_leaves_their_sessions_alone(play):
    events = "[announce: {as: 2, prefix: 10.0.0.0/24}]"
    results = play(f"topology: {{mesh: 2}}\ntimeout: 30\nevents: {events}", "--mode", "netns")
    assert (results["routes"], results["drops"]) == (2, 0)
