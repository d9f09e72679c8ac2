"""The estimator on real runs of equal work, from two cores of a shared Xeon."""

import itertools
from pathlib import Path

import numpy as np
import pytest
import recorded_turns

import benchbench

TURNS = Path(__file__).parent.parent / "data" / "turns.parquet"
QUIET, BUSY = "quiet-1-thread", "busy-2-threads"


@pytest.fixture(scope="module")
def sets():
    return recorded_turns.sets(TURNS)


def error(ratios):
    return np.expm1(np.quantile(np.abs(np.log(ratios)), 0.95))


@pytest.mark.parametrize(("name", "most"), [(QUIET, 0.012), (BUSY, 0.057)])
def test_equal_work_in_one_run_has_a_speedup_of_one(sets, name, most):
    found = [e for results in sets[name] for e in results.estimates if not e.is_baseline]
    assert error([e.speedup for e in found]) < most
    assert np.mean([e.is_unclear for e in found]) >= 0.85


@pytest.mark.parametrize(("name", "most"), [(QUIET, 0.012), (BUSY, 0.18)])
def test_separate_runs_of_equal_work_raise_no_alarm(sets, name, most):
    compared = [benchbench.compare(*pair) for pair in itertools.permutations(sets[name], 2)]
    assert error([change.ratio for one in compared for change in one.changes]) < most
    assert {one.exit_status() for one in compared} == {0}


def test_a_tenth_is_found_between_quiet_runs():
    old, new, *_ = recorded_turns.sets(TURNS)[QUIET]
    for process_run in new.recording.process_runs:
        process_run.samples["seconds"] *= 1.1
    assert set(benchbench.compare(old, new).counts()) == {"slower"}
