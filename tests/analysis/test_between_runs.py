"""Ratios between separate runs of a simulated machine."""

import itertools
from collections import Counter

import numpy as np
import pytest
import synthetic
from synthetic import Machine, grid, still

import benchbench

T = 1e-5
EIGHT = grid(size=range(8))


def separate_runs(slowdown, seeds, points=EIGHT, busy=(0.1, 0.4, 0.6), passes=10, **machine):
    runs = []
    for seed in seeds:
        random = np.random.default_rng([seed, 1])
        state = {"busy": random.choice(busy), "clock": random.uniform(0.93, 1.08), "drift": 0.03}
        runs.append(synthetic.results({"a": T * slowdown}, points, Machine(seed, **state | machine), passes))
    return runs


def changes_of(pairs):
    return [change for old, new in pairs for change in benchbench.compare(old, new).changes]


@pytest.mark.slow
@pytest.mark.parametrize("follows", [0.85, 0])
def test_the_machine_s_own_speed_is_not_blamed_on_the_code(follows):
    runs = separate_runs(1, range(10), follows=follows)
    compared = [benchbench.compare(*two) for two in itertools.combinations(runs, 2)]
    changes = [change for comparison in compared for change in comparison.changes]
    assert np.mean([comparison.exit_status() for comparison in compared]) <= 0.05
    assert np.mean([c.low <= 1 <= c.high for c in changes]) >= 0.9
    assert all(c.ratio == pytest.approx(c.new_s / c.old_s) for c in changes)


@pytest.mark.slow
@pytest.mark.parametrize("passes", [3, 10])
def test_a_hundred_equal_cases_raise_no_alarm(passes):
    runs = separate_runs(1, range(4), grid(size=range(100)), passes=passes)
    assert "slower" not in {change.verdict for change in changes_of(itertools.combinations(runs, 2))}


@pytest.mark.slow
def test_a_half_is_found():
    old, new = separate_runs(1, range(5), busy=[0.1]), separate_runs(1.5, range(5, 10), busy=[0.1])
    changes = changes_of(itertools.product(old, new))
    assert np.mean([change.verdict == "slower" for change in changes]) >= 0.95


@pytest.mark.slow
def test_five_passes_find_a_third_in_one_runtime_of_a_large_sweep_and_nothing_in_the_others():
    old, new = (
        synthetic.results(
            {"a": factor * T, "b": T, "c": T}, grid(size=range(60)), Machine(seed, busy=0.5), 5, 6
        )
        for seed, factor in ((0, 1), (1, 4 / 3))
    )
    slower = Counter(change.runtime for change in changes_of([(old, new)]) if change.verdict == "slower")
    assert set(slower) == {"a"} and slower["a"] >= 54


@pytest.mark.slow
def test_a_run_inside_a_burst_can_be_the_old_side_of_a_slowdown():
    (busy,), (quiet,) = separate_runs(1, [0], busy=[1]), separate_runs(5, [1])
    assert benchbench.compare(busy, quiet).counts() == {"slower": 8}


def test_a_few_wild_samples_are_no_verdict():
    old, new = (synthetic.results({"a": T}, grid(size=[1]), Machine(seed), passes=6) for seed in (0, 1))
    for process_run in new.recording.process_runs[:2]:
        process_run.samples = process_run.samples[:3]
        process_run.samples["seconds"] = 100 * T
    (change,) = benchbench.compare(old, new).changes
    assert change.verdict != "slower" and change.ratio == pytest.approx(1, rel=0.06)


@pytest.mark.parametrize("metric", ["time", "load", "first-call", "memory"])
def test_on_a_quiet_machine_everything_can_be_the_same(metric):
    old, new = (synthetic.results({"a": T}, EIGHT, still(seed, luck=0.01)) for seed in (0, 1))
    assert benchbench.compare(old, new, metric=metric).counts() == {"same": 8}


@pytest.mark.slow
def test_the_budget_that_is_advised_decides_more_cases():
    def comparison(passes):
        runs = [
            synthetic.results({"a": T}, grid(size=range(40)), still(s, luck=0.04), passes) for s in (0, 1)
        ]
        return benchbench.compare(*runs)

    first = comparison(5)
    budget = float(first.render().split("--budget ")[1].split()[0])
    assert comparison(round(budget / 0.07)).counts()["inconclusive"] < 0.8 * first.counts()["inconclusive"]


def test_the_change_in_the_contention_probe_is_taken_off_and_widens_the_interval():
    old, new = synthetic.calm({"a": T}), synthetic.calm({"a": 1.2 * T}, seed=1)
    assert benchbench.compare(old, new).counts() == {"slower": 2}
    for process_run in new.recording.process_runs:
        process_run.samples["contention_after"] *= 1.18
    for change in benchbench.compare(old, new).changes:
        assert (change.verdict, change.reason) == ("inconclusive", "the machine's speed differed")
        assert (change.low, change.ratio) == pytest.approx((1.2 / 1.18, 1.2), rel=0.02)


def test_cases_that_move_together_from_pass_to_pass_widen_the_interval():
    def width(sign):
        runs = [synthetic.results({"a": T}, EIGHT, still(seed)) for seed in (0, 1)]
        for process_run in runs[0].recording.process_runs + runs[1].recording.process_runs:
            process_run.samples["seconds"] *= 1 + 0.02 * sign(process_run.axes["size"], process_run.pass_)
        change = benchbench.compare(*runs).changes[-1]
        return change.high - change.low

    together = width(lambda case, number: (-1) ** number)
    assert together > 2 * width(lambda case, number: (-1) ** (case & number).bit_count())


@pytest.mark.parametrize(
    ("factor", "threshold", "status"), [(87, "5%", 3), (1.3, "5%", 3), (1.2, "5%", 0), (1.3, "50%", 0)]
)
def test_a_large_doubt_is_no_pass(factor, threshold, status):
    old, new = (synthetic.calm({"a": time}, passes=2) for time in (T, factor * T))
    comparison = benchbench.compare(old, new, threshold=threshold)
    assert comparison.counts() == {"inconclusive": 2} and comparison.exit_status() == status


@pytest.mark.parametrize(("factor", "verdict"), [(1 / 3, "inconclusive"), (1.2, "slower")])
def test_nothing_is_faster_than_a_file_that_was_timed_without_warm_up(factor, verdict):
    old = synthetic.calm({"a": T}, warmed_up=False)
    comparison = benchbench.compare(old, synthetic.calm({"a": factor * T}))
    assert comparison.counts() == {verdict: 2} and "without warm-up" in comparison.notes[0]
