"""Runs the trials that a results folder does not have yet."""

import contextlib
import time
from pathlib import Path

from .. import console, doctor, footprint, host, output
from ..network import preflight
from ..results_folder import JOURNAL, SWEEP_FILES, ResultsFolder
from . import executors, summary
from .journal import Journal
from .plan import Sweep, Trial
from .trials import Row

_FIRST_RESULTS_S = 1.0
_WORK_PER_REPORT = 20  # results so far are published as often as this ratio of times allows


def _check(sweep: Sweep, order: list[int], here: bool) -> int:
    """Reads every point's scenario. Returns how many trials fit this host at once."""
    notes, most_memory, checked = dict[str, None](), 1, ""
    for point in order:
        scenario = sweep.scenario(Trial(point, 0))
        notes |= dict.fromkeys(scenario.notes + preflight.check_user_files(scenario))
        if here and checked != (checked := sweep.network_key(point)):
            plan = preflight.plan(scenario)
            most_memory = max(most_memory, plan.memory)
            plan.memory *= 2  # the established network, and one fork that rewrites much of it
            doctor.require(sweep.name, plan)
    footprint.reserve()
    for note in (*notes, *sweep.notes()):
        console.note(f"note: {note}")
    return max(1, min(round(host.usable_cores()), host.available_memory() // most_memory - 1))


def _publish(results: ResultsFolder, sweep: Sweep, journal: Journal) -> tuple[list[Row], list[str]]:
    """Returns each point's summary, and the warnings."""
    folder = results.draft()
    rows = [row for trial, row in sorted(journal.rows.items()) if trial.number < sweep.trials]
    columns = list(dict.fromkeys(key for row in rows for key in row))
    output.write_csv(folder / "trials.csv", columns, (map(row.get, columns) for row in rows))
    points, warnings = summary.summarize(sweep, rows), []
    if missing := sweep.trials * len(sweep.points) - len(rows):
        warnings.append(f"{missing:,} trials are still to run: give the same command again")
    if stuck := sum(point["not_converged"] for point in points):
        warnings.append(f"{stuck:,} trials did not converge")
    output.write_csv(folder / "summary.csv", list(points[0]), map(dict.values, points))
    facts = {"sweep": sweep.name, "seed": sweep.seed, "warnings": warnings}
    output.write_results(folder, facts | {"points": points, "trials": rows})
    summary.write_report(folder, sweep, points, warnings)
    results.publish()
    return points, warnings


def _present(folder: ResultsFolder, sweep: Sweep, journal: Journal) -> None:
    points, warnings = _publish(folder, sweep, journal)
    console.print_table(*summary.table(sweep, points), left=len(sweep.parameters))
    for warning in warnings:
        console.note(f"note: {warning}")
    print(f"Report: {folder.path / 'report.html'}")


def run(path: Path, out: Path | None, scheduler: str | None, jobs: int | None) -> None:
    sweep = Sweep(path)
    order = sorted(range(len(sweep.points)), key=sweep.network_key)
    fitting = _check(sweep, order, here=not scheduler)
    out = out or Path("rondo-results", f"sweep-{path.stem}")
    with (
        ResultsFolder(out, "sweep", SWEEP_FILES) as folder,
        contextlib.closing(
            Journal(folder.path / JOURNAL, sweep.fingerprint(), sweep.home_files())
        ) as journal,
    ):
        wanted = [Trial(point, number) for point in order for number in range(sweep.trials)]
        trials = [trial for trial in wanted if trial not in journal.rows]
        if done := len(wanted) - len(trials):
            console.note(f"resuming: {done:,} of {len(wanted):,} trials are done")
        if scheduler:
            rows = executors.cluster(sweep, trials, scheduler)
        else:
            rows = executors.local(sweep, trials, jobs or fitting)
        try:
            with console.Progress(sweep.name) as progress, contextlib.closing(rows):
                progress.show("running trials", done, len(wanted))
                due = time.monotonic() + _FIRST_RESULTS_S
                for row in rows:
                    journal.add(row)
                    done += 1
                    progress.show("running trials", done, len(wanted))
                    if (now := time.monotonic()) > due:
                        _publish(folder, sweep, journal)
                        due = now + _WORK_PER_REPORT * (time.monotonic() - now)
        finally:
            if done:
                _present(folder, sweep, journal)
