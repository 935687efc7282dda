"""rondo-lab sweep: on local cores, resumed, and on a Dask cluster."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest

from rondolab.testing import read_csv, wait_until

SHIPPED = Path(__file__).parent / "scenarios"
SWEEP = """
scenario:
  topology: {generate: 200}
  clock: virtual
  defences: {rov: {adopt: {share: 0}}}
  events:
    - announce: {as: victim, prefix: 198.51.100.0/24}
    - hijack: {as: attacker, prefix: 198.51.100.0/24, type: more-specific}
trials: 20
attacker: stubs
parameters:
  defences.rov.adopt.share: [0, 0.5, 1]
"""


@pytest.fixture
def local_rows(rondo_lab, tmp_path):
    (tmp_path / "sweep.yaml").write_text(SWEEP)
    rondo_lab("sweep", "sweep.yaml", "--out", "local")
    return (tmp_path / "local/trials.csv").read_text()


def test_a_sweep_pairs_its_trials_and_resumes(local_rows, rondo_lab, tmp_path):
    rows = read_csv(tmp_path / "local/trials.csv")
    pairs = [(row["attacker_as"], row["victim_as"]) for row in rows]
    assert pairs[:20] == pairs[20:40] == pairs[40:] and len(set(pairs)) == 20
    none, half, everyone = json.loads((tmp_path / "local/results.json").read_text())["points"]
    assert (
        none["attacker_share_mean"] > half["attacker_share_mean"] > everyone["attacker_share_mean"]
    )
    assert (
        everyone["captured_share_mean"] == pytest.approx(1 / 200)
        and half["captured_share_ci95"] > 0
    )

    journal = tmp_path / "local/journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:26])[:-9])
    assert (
        "24 of 60 trials" in rondo_lab("sweep", "sweep.yaml", "--out", "local", "--jobs", 1).stderr
    )
    assert (tmp_path / "local/trials.csv").read_text() == local_rows

    (tmp_path / "sweep.yaml").write_text(SWEEP.replace("200", "201"))
    assert (
        "a different sweep" in rondo_lab("sweep", "sweep.yaml", "--out", "local", status=1).stderr
    )


def test_a_cluster_that_loses_a_worker_gives_the_same_rows(local_rows, lab, tmp_path):
    address, module = "tcp://127.0.0.1:8786", [sys.executable, "-m"]
    common = ["--host", "127.0.0.1", "--no-dashboard"]
    scheduler = lab.start("scheduler", *module, "distributed.cli.dask_scheduler", *common)
    flags = [address, *common, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path]
    workers = [lab.start(name, *module, "distributed.cli.dask_worker", *flags) for name in "ab"]
    wait_until(lambda: scheduler.log().count("Register worker") == 2, timeout=60)
    out = tmp_path / "cluster"
    sweep = lab.start(
        "sweep", "rondo-lab", "sweep", tmp_path / "sweep.yaml", "--scheduler", address, "--out", out
    )
    journal = out / "journal.jsonl"
    wait_until(lambda: journal.exists() and journal.read_text().count("\n") > 5, timeout=60)
    os.kill(workers[0].process.pid, signal.SIGKILL)
    assert journal.read_text().count("\n") <= 60, "the worker was meant to die midway"
    assert sweep.process.wait(120) == 0
    assert (out / "trials.csv").read_text() == local_rows


def shipped_points(rondo_lab, tmp_path, name, scenario):
    (tmp_path / scenario).write_text((SHIPPED / scenario).read_text().replace("2000", "300"))
    (tmp_path / name).write_text((SHIPPED / name).read_text().replace("trials: 20", "trials: 5"))
    rondo_lab("sweep", name, "--out", "out")
    return json.loads((tmp_path / "out/results.json").read_text())["points"]


def test_aspa_and_otc_stop_a_leak_but_rov_does_not(rondo_lab, tmp_path):
    points = shipped_points(rondo_lab, tmp_path, "leak-defences.yaml", "leak.yaml")
    none, rov, aspa, otc = (point["attacker_share_mean"] for point in points)
    assert none == rov > aspa >= otc


def test_damping_trades_updates_for_convergence_time(rondo_lab, tmp_path):
    plain, damped = shipped_points(rondo_lab, tmp_path, "flap-damping.yaml", "flap.yaml")
    assert damped["updates_mean"] < plain["updates_mean"]
    assert plain["convergence_s_mean"] < 1 and damped["convergence_s_mean"] > 900
    assert plain["victim_share_mean"] == damped["victim_share_mean"] == 1


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("adopt.share:", "adopt.shar:", ":12: scenario.defences.rov.adopt.shar: unknown key"),
        ("0.5, 1]", "0.5, 2]", ":12: scenario.defences.rov.adopt.share: '2' is not a share"),
        ("defences.rov.adopt.share", "events.7.at", "'7' is not a position in the list"),
        ("clock: virtual", "clock: real", "a sweep needs a scenario with 'clock: virtual'"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_trial(rondo_lab, tmp_path, old, new, message):
    (tmp_path / "sweep.yaml").write_text(SWEEP.replace(old, new))
    assert message in rondo_lab("sweep", "sweep.yaml", status=1).stderr
    assert not (tmp_path / "rondo-results").exists()
