"""Ratios between separate runs of a simulated machine."""

import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import synthetic
from synthetic import Machine, grid, still

import benchbench
from benchbench.results import store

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


def as_format_1(results):
    results.footer.format_version = 1
    store.write(results.recording, Path("old.parquet"))
    return benchbench.load("old.parquet")


@pytest.mark.slow
@pytest.mark.parametrize("follows", [0.85, 0])
def test_the_machine_s_own_speed_is_not_blamed_on_the_code(follows):
    """A runtime that sleeps or waits does not follow the clock, and must not be corrected for it."""
    runs = separate_runs(1, range(10), follows=follows)
    compared = [benchbench.compare(*two) for two in itertools.combinations(runs, 2)]
    changes = [change for comparison in compared for change in comparison.changes]
    assert np.mean([comparison.exit_status() for comparison in compared]) <= 0.05
    assert np.mean([c.low <= 1 <= c.high for c in changes]) >= 0.9
    assert np.quantile([abs(c.ratio - 1) for c in changes], 0.95) < 0.06


@pytest.mark.slow
@pytest.mark.parametrize("passes", [3, 30])
def test_a_hundred_equal_cases_raise_no_alarm(passes):
    runs = separate_runs(1, range(4), grid(size=range(100)), passes=passes)
    assert "slower" not in {change.verdict for change in changes_of(itertools.combinations(runs, 2))}


@pytest.mark.slow
def test_a_clock_that_moves_more_between_runs_than_within_them_adds_no_alarm():
    """The same processes are compared under a steady clock too, where an alarm is their own luck."""

    def alarms(step, pairs):
        machines = [Machine(seed, clock=1 + step * (seed % 7), follows=1) for seed in range(14)]
        runs = [synthetic.results({"a": T}, grid(size=range(30)), machine) for machine in machines]
        return [(old, new) for old, new in pairs if benchbench.compare(runs[old], runs[new]).exit_status()]

    pairs = list(itertools.combinations(range(14), 2))
    found = alarms(1 / 40, pairs)
    assert len(found) <= 0.05 * len(pairs) and alarms(0, found) == found


@pytest.mark.slow
def test_a_fifth_is_found():
    changes = changes_of(itertools.product(separate_runs(1, range(5)), separate_runs(1.2, range(5, 10))))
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
    """Its times can only be too high, so what is slower than they are is slower."""
    (busy,), (quiet,) = separate_runs(1, [0], busy=[1]), separate_runs(4, [1])
    assert benchbench.compare(busy, quiet).counts() == {"slower": 8}


@pytest.mark.slow
def test_a_run_inside_a_burst_gives_no_false_verdict_and_still_shows_a_large_change():
    quiet, busy = separate_runs(1, range(3)), separate_runs(1, range(3, 6), busy=[1])
    pairs = [
        *itertools.product(quiet, busy),
        *itertools.product(busy, quiet),
        *itertools.combinations(busy, 2),
    ]
    assert {(c.verdict, c.reason) for c in changes_of(pairs)} == {
        ("inconclusive", "the machine's speed differed")
    }
    assert "--budget" not in benchbench.compare(quiet[0], busy[0]).render()
    assert benchbench.compare(quiet[0], *separate_runs(5, [9], busy=[1])).counts() == {"slower": 8}


@pytest.mark.slow
def test_two_busy_runs_need_not_have_been_slowed_alike():
    """The control reads the same whether one CPU of a pool is shared or all are."""
    pairs = itertools.product(
        separate_runs(1, range(3), busy=[1], suffers=0.1), separate_runs(1, range(3, 6), busy=[1])
    )
    assert {change.verdict for change in changes_of(pairs)} == {"inconclusive"}


@pytest.mark.slow
def test_a_first_run_that_took_a_burst_for_quiet_gives_no_false_verdict():
    (first,), (second,) = separate_runs(1, [0], busy=[1]), separate_runs(1, [1])
    first.footer.machines["m"].quiet_levels.clear()
    assert not any(e.disturbed for e in first.estimates)
    assert benchbench.compare(first, second).counts() == {"inconclusive": 8}


def test_a_correction_never_turns_a_fall_into_a_rise():
    old, new = (
        synthetic.results({"a": time}, EIGHT, still(clock=clock, drift=0.02, follows=1))
        for time, clock in ((T, 1.2), (1.1 * T, 1))
    )
    for change in benchbench.compare(old, new).changes:
        assert change.new_s < change.old_s and change.ratio == 1 and change.high > 1.09
        assert change.verdict == "inconclusive"


def test_a_few_wild_samples_are_no_verdict():
    old, new = (synthetic.results({"a": T}, grid(size=[1]), Machine(seed), passes=6) for seed in (0, 1))
    for visit in new.recording.visits[:2]:
        visit.samples = visit.samples[:3]
        visit.samples["seconds"] = 100 * T
    (change,) = benchbench.compare(old, new).changes
    assert change.verdict != "slower" and change.ratio == pytest.approx(1, rel=0.06)


@pytest.mark.parametrize("metric", ["time", "load", "first-call", "memory"])
@pytest.mark.parametrize("facts", [{}, {"thread_count": 2}, {"working_set_bytes": 10**8}])
@pytest.mark.parametrize("python", ["3", "4"])
def test_on_a_quiet_machine_everything_can_be_the_same(metric, facts, python):
    old, new = (synthetic.results({"a": T}, EIGHT, still(seed, luck=0.015)) for seed in (0, 1))
    new.footer.machines["m"].python = python
    for visit, (name, value) in itertools.product(old.recording.visits + new.recording.visits, facts.items()):
        setattr(visit, name, value)
    assert benchbench.compare(old, new, metric=metric).counts() == {"same": 8}


@pytest.mark.parametrize(
    ("changed", "size", "verdict"),
    [
        ({"handover": 4e-7}, 1000, "inconclusive"),
        ({"handover": 2.8e-7}, 1000, "slower"),
        ({"cache": 5e-4}, 10**8, "inconclusive"),
        ({"cache": 4.2e-4}, 10**8, "slower"),
        ({"cache": 3e-4}, 10**8, "slower"),
        ({"cache": 5e-4}, 1000, "slower"),
    ],
)
def test_a_change_in_the_machine_s_caches_or_memory_is_allowed_for_where_it_can_matter(
    changed, size, verdict
):
    old, new = (
        synthetic.results({"a": T}, machine=still()),
        synthetic.results({"a": 1.5 * T}, machine=still(1, **changed)),
    )
    for visit in old.recording.visits + new.recording.visits:
        visit.working_set_bytes = size
    assert benchbench.compare(old, new).counts() == {verdict: 2}


def test_a_run_with_a_freer_cache_is_not_called_faster():
    old = synthetic.results({"a": 2.7 * T}, machine=still(cache=6.5e-4))
    new = synthetic.results({"a": T}, machine=still(1))
    for visit in old.recording.visits + new.recording.visits:
        visit.working_set_bytes = 10**7
    assert benchbench.compare(old, new).counts() == {"inconclusive": 2}


@pytest.mark.parametrize(
    ("points", "lasting", "passing"),
    [
        (
            EIGHT,
            lambda case, number: (-1) ** number,
            lambda case, number: (-1) ** (case & number).bit_count(),
        ),
        (grid(size=[1]), lambda case, number: (-1) ** (number // 4), lambda case, number: (-1) ** number),
    ],
    ids=["all the cases move together", "a lone case keeps its offset from pass to pass"],
)
def test_noise_that_can_last_through_a_run_widens_the_interval(points, lasting, passing):
    def width(sign):
        runs = [synthetic.results({"a": T}, points, still(seed)) for seed in (0, 1)]
        for visit in runs[0].recording.visits + runs[1].recording.visits:
            visit.samples["seconds"] *= 1 + 0.02 * sign(visit.axes["size"], visit.pass_)
        change = benchbench.compare(*runs).changes[-1]
        return change.high - change.low

    assert width(lasting) > 2 * width(passing)


@pytest.mark.slow
def test_the_budget_that_is_advised_decides_most_cases():
    def comparison(passes):
        runs = [
            synthetic.results({"a": T}, grid(size=range(40)), still(s, luck=0.04), passes) for s in (0, 1)
        ]
        return benchbench.compare(*runs)

    first = comparison(5)
    budget = float(first.render().split("--budget ")[1].split()[0])
    assert first.counts()["inconclusive"] > 25
    assert comparison(round(budget / 0.07)).counts()["same"] > 30


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1 / 1.4, "inconclusive"), (1 / 3, "faster"), (1.2, "slower")]
)
def test_times_of_the_first_format_may_be_too_high_by_what_a_wake_costs(factor, verdict):
    comparison = benchbench.compare(as_format_1(synthetic.calm({"a": T})), synthetic.calm({"a": factor * T}))
    assert comparison.counts() == {verdict: 2} and "different methods" in comparison.notes[0]
