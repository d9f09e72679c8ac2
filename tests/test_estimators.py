"""Coverage, false alarms and power, on seeded samples of a simulated noisy machine."""

import itertools
import math

import numpy as np
import pytest
import synthetic
from synthetic import LEVEL, Machine, grid

import benchbench
from benchbench.measure.effort import Effort
from benchbench.stats import headline, latency, pairing
from benchbench.stats.series import Series

T = 1e-5
EIGHT = grid(size=range(8))


def contenders(slowdown, runs=25, **machine):
    made = (
        synthetic.results({"a": T, "b": T * slowdown}, EIGHT, Machine(seed, **machine))
        for seed in range(runs)
    )
    return [e for results in made for e in results.estimates if e.runtime == "b"]


@pytest.mark.parametrize("busy", [0, 0.4, 0.9])
def test_a_speedup_of_equal_work_is_covered(busy):
    found = contenders(1, busy=busy)
    assert np.mean([e.speedup_low <= 1 <= e.speedup_high for e in found]) >= 0.91
    assert np.quantile([abs(e.speedup - 1) for e in found], 0.95) < 0.02


def test_five_per_cent_is_found_within_a_run():
    assert np.mean([e.speedup_high < 1 for e in contenders(1.05)]) >= 0.95


@pytest.mark.parametrize("busy", [0, 0.4])
def test_a_median_is_the_quiet_time(busy):
    found = contenders(1, busy=busy, drift=0)
    assert np.mean([e.low_s <= T <= e.high_s for e in found]) >= 0.9
    assert np.quantile([abs(e.median_s / T - 1) for e in found], 0.95) < 0.02


def test_a_run_inside_one_burst_says_so():
    for e in synthetic.results({"a": T}, machine=Machine(busy=1, drift=0)).estimates:
        assert e.disturbed and e.median_s == pytest.approx(1.65 * T, rel=0.03)
        assert e.low_s < 1.02 * T


def test_more_samples_of_the_same_processes_do_not_narrow_an_interval():
    def width(rounds):
        found = synthetic.results({"a": T}, grid(size=range(30)), Machine(busy=0, luck=0.03), rounds=rounds)
        return np.mean([math.log(e.high_s / e.low_s) for e in found.estimates])

    assert width(100) > 0.75 * width(10)


def separate_runs(slowdown, seeds):
    runs = []
    for seed in seeds:
        random = np.random.default_rng([seed, 1])
        machine = Machine(seed, busy=random.choice([0.1, 0.5, 0.9, 1]), clock=random.uniform(0.93, 1.08))
        runs.append(synthetic.results({"a": T * slowdown}, EIGHT, machine))
    return runs


def test_the_machine_s_own_speed_is_not_blamed_on_the_code():
    compared = [benchbench.compare(*two) for two in itertools.combinations(separate_runs(1, range(12)), 2)]
    changes = [change for comparison in compared for change in comparison.changes]
    assert max(c.new_s / c.old_s for c in changes) > 1.3  # the raw times do differ
    assert np.mean([comparison.exit_status() for comparison in compared]) <= 0.05
    assert np.quantile([abs(c.ratio - 1) for c in changes], 0.95) < 0.04
    assert np.mean([c.low <= 1 <= c.high for c in changes]) >= 0.93


def test_ten_per_cent_is_found_between_runs():
    pairs = itertools.product(separate_runs(1, range(6)), separate_runs(1.1, range(6, 12)))
    verdicts = [c.verdict for old, new in pairs for c in benchbench.compare(old, new).changes]
    assert set(verdicts) <= {"slower", "inconclusive"}
    assert verdicts.count("slower") / len(verdicts) >= 0.8


@pytest.mark.parametrize("facts", [{"thread_count": 2}, {"working_set_bytes": 10**8}])
def test_a_busy_run_is_not_trusted_for_work_that_the_control_cannot_follow(facts):
    """Both runs read alike, and a neighbour that no probe feels slows the second by a fifth."""
    runs = [synthetic.results({"a": T * slow}, machine=Machine(busy=1)) for slow in (1, 1.2)]
    assert benchbench.compare(*runs).counts() == {"slower": 2}
    for run in runs:
        run.footer.machines["m"].quiet_levels[2] = LEVEL
        for visit, (name, value) in itertools.product(run.recording.visits, facts.items()):
            setattr(visit, name, value)
    assert benchbench.compare(*runs).counts() == {"inconclusive": 2}


def test_false_alarms_are_per_file_not_per_case():
    alarms = 0
    for seed in range(20):
        results = synthetic.results(
            {"a": T, "b": T}, grid(size=range(60)), Machine(seed, luck=0.05), rounds=4
        )
        alarms += benchbench.compare(results, old="a", new="b", threshold="0%").exit_status()
    assert alarms <= 2


def measured_adaptively(seed, luck, effort):
    machine, progress = Machine(seed, luck=luck, drift=0), {"a": [], "b": []}
    while effort.pending({"case": progress}, LEVEL):
        for visit in machine.visit({}, {"a": T, "b": T}, len(progress["a"])):
            progress[visit.runtime].append(visit)
    return len(progress["a"]), pairing.ratio(*(Series(visits, LEVEL) for visits in progress.values()))


def test_stopping_early_keeps_the_coverage():
    found = [measured_adaptively(seed, 0.006, Effort()) for seed in range(150)]
    assert len({passes for passes, _ in found}) > 3
    assert np.mean([ratio.bounds()[0] <= 1 <= ratio.bounds()[1] for _, ratio in found]) >= 0.91


def test_time_goes_to_the_cases_that_need_it():
    def passes(luck, **options):
        return np.mean([measured_adaptively(seed, luck, Effort(**options))[0] for seed in range(10)])

    assert passes(0.001) < 8 < passes(0.02, precision=0.03) < passes(0.02, precision=0.005) <= 30
    assert passes(0.02, budget=0.01) == 3


def test_a_short_sweep_waits_for_a_quiet_spell():
    def passes(busy, **options):
        machine, progress = Machine(busy=busy, luck=0.05), {"a": []}
        while Effort(**options).pending({"case": progress}, LEVEL):
            progress["a"] += machine.visit({}, {"a": T}, len(progress["a"]))
        return len(progress["a"])

    assert passes(1) > 1.9 * passes(0) and passes(1, pairs=200) == passes(0, pairs=200) < passes(0)


def test_a_mean_over_cases_allows_for_their_shared_processes():
    covered = []
    for seed in range(60):
        results = synthetic.results({"a": T, "b": T}, EIGHT, Machine(seed, luck=0.002), rounds=4)
        luck = np.exp(np.random.default_rng(seed).normal(0, 0.02, 1000))
        for visit in results.recording.visits:
            visit.samples[:, 1] *= luck[visit.process]
        low, high = headline.headlines(results.estimates, results.footer)[0].mean.bounds()
        covered.append(low <= 1 <= high)
    assert np.mean(covered) >= 0.88


def test_one_process_gives_a_median_and_no_interval():
    e = synthetic.calm({"a": T, "b": 2 * T}, passes=1, rounds=1).estimates[1]
    assert e.median_s == pytest.approx(2 * T, rel=0.02) and e.speedup == pytest.approx(0.5, rel=0.02)
    assert (e.low_s, e.high_s, e.speedup_low, e.speedup_high) == (None,) * 4
    assert e.is_unclear


def test_samples_with_no_variance_get_no_interval():
    e = synthetic.results({"a": T}, machine=Machine(busy=0, drift=0, luck=0, noise=0)).estimates[0]
    assert e.median_s == pytest.approx(T) and e.low_s is None


def test_latency_keeps_the_bursts_and_needs_enough_calls():
    options = {"machine": Machine(drift=0), "settings": {"latency": True}}
    many = synthetic.results({"a": T}, rounds=80, **options).estimates[0]
    assert many.p95_s == pytest.approx(1.65 * T, rel=0.05) and many.p99_s >= many.p95_s >= many.p50_s
    few = synthetic.results({"a": T}, rounds=5, **options).estimates[0]
    assert few.p50_s and few.p95_s is None and few.p99_s is None
    value, low, high = latency.percentile(many.pair.series(), 0.95)
    assert low <= value <= high


def test_a_speedup_allows_for_runtimes_that_suffer_unlike():
    """Only the baseline feels the bursts, and only the first pass was quiet."""
    results = synthetic.results({"a": T, "b": T}, grid(size=[1]), Machine(busy=0))
    for visit in results.recording.visits[2:]:
        visit.samples[:, [3, 5]] *= 1.6
        visit.samples[:, 1] *= 1.6 if visit.runtime == "a" else 1
    e = results.estimates[1]
    assert e.speedup_low < 1.02 and e.speedup_high > 1.58
