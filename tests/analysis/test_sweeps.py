"""The verdict on a runtime's whole sweep."""

import json

import pytest
import synthetic
from scipy import stats
from support import said

import benchbench
from benchbench.stats import student
from benchbench.stats.intervals import Interval, welch_degrees

CASES = synthetic.grid(size=range(40))


def recorded(seed, mine=1.0, build="a", clock=1.0, control="c", **options):
    """A run on a machine whose processes differ so much that no single row can be decided."""
    machine = synthetic.Machine(seed, clock=clock, luck=0.15, drift=0.1)
    results = synthetic.results(
        {"rival": 1e-3, "mine": mine * 1e-3}, CASES, machine, **({"passes": 5} | options)
    )
    for process_run in results.recording.process_runs:
        process_run.setup.build = build if process_run.runtime == "mine" else control
    return results


def test_rows_that_are_each_too_noisy_find_a_regression_together():
    comparison = benchbench.compare(recorded(1), recorded(2, mine=4 / 3, build="b", clock=0.7))
    rows = json.loads(comparison.render("json"))
    assert "slower" not in {row["verdict"] for row in rows} and comparison.exit_status() == 1
    sweep = next(row["sweep"] for row in rows if row["runtime"] == "mine")
    assert (sweep["verdict"], sweep["control"], sweep["cases"]) == ("slower", "rival", 40)
    assert sweep["low"] < 4 / 3 < sweep["high"]
    for text in (comparison.render(), comparison.render("markdown")):
        assert "Regression" in text and "with rival as the control" in said(text)


def test_a_rebuild_of_equal_work_passes_on_the_evidence_of_its_control():
    statuses = [
        benchbench.compare(recorded(seed), recorded(seed + 50, build="b", clock=0.7)).exit_status()
        for seed in range(8)
    ]
    assert statuses == [0] * 8


def test_a_changed_build_that_could_be_far_slower_gets_no_verdict():
    old = synthetic.calm({"mine": 1e-3}, passes=2)
    new = synthetic.calm({"mine": 1e-3}, passes=2, seed=1, command="benchbench run s.toml")
    assert benchbench.compare(old, new).exit_status() == 0
    for results, build in ((old, "a"), (new, "b")):
        for process_run in results.recording.process_runs:
            process_run.setup.build = build
    comparison = benchbench.compare(old, new)
    assert comparison.exit_status() == 3 and "mine changed, and could be over 25% slower" in said(
        comparison.render()
    )
    assert comparison.render().splitlines()[-1].strip().startswith("benchbench compare")


def test_a_runtime_that_changed_too_is_no_control():
    comparison = benchbench.compare(recorded(1), recorded(2, build="b", control="d"))
    assert {sweep.control for sweep in comparison.sweeps} == {None}


def test_welch_s_degrees_and_their_critical_values():
    assert welch_degrees(Interval(0, 0.1, 4), Interval(0, 0.1, 4)) == pytest.approx(8)
    assert welch_degrees(Interval(0, 0.1, 2), Interval(0, 1e-6, 9)) == pytest.approx(2)
    for degrees in (2.2, 2.5, 3.7, 11.1):
        assert student.critical_value(0.95, degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=0.02)
