"""Figures within one run: coverage, false alarms and power, on seeded samples of a simulated machine."""

import copy
import itertools
import math

import numpy as np
import pandas as pd
import pytest
import synthetic
from scipy import stats
from synthetic import Machine, grid, still

import benchbench
from benchbench.analysis import headline, noise
from benchbench.results import store
from benchbench.results.recording import Recording

T = 1e-5
HUNDRED = grid(size=range(100))


def runtimes(results):
    return [e for e in results.estimates if e.runtime == "b"]


def covers_one(e):
    return e.speedup_low <= 1 <= e.speedup_high


@pytest.mark.slow
@pytest.mark.parametrize(("passes", "busy"), [(3, 0), (3, 0.4), (5, 0.4), (8, 0.7), (30, 0.4)])
def test_equal_work_is_covered_and_the_speedup_is_the_quotient_of_the_times(passes, busy):
    results = synthetic.results({"a": T, "b": T}, HUNDRED, Machine(busy=busy), passes)
    assert np.mean([covers_one(e) for e in runtimes(results)]) >= 0.9
    expected = 1.96 * 0.03 * math.sqrt(2 / passes)  # for a mean, from the processes' luck alone
    assert np.quantile([abs(e.speedup - 1) for e in runtimes(results)], 0.95) < 1.8 * expected
    for a, b in zip(results.estimates[::2], results.estimates[1::2], strict=True):
        assert b.speedup == pytest.approx(a.median_s / b.median_s)


@pytest.mark.slow
@pytest.mark.parametrize("busy", [0, 0.4, 0.6])
def test_every_time_of_a_sweep_is_the_quiet_one(busy):
    found = synthetic.results({"a": T}, HUNDRED, Machine(busy=busy, drift=0)).estimates
    truth = T * math.exp(stats.norm.ppf(0.1 / (1 - busy)) * math.hypot(0.03, 0.02))
    assert np.mean([e.low_s <= truth <= e.high_s for e in found]) >= 0.9
    assert max(abs(e.median_s / truth - 1) for e in found) < 0.08
    assert not any(noise.is_uneven(e.measurement) or not e.settled for e in found)


@pytest.mark.slow
def test_five_passes_find_every_doubling():
    results = synthetic.results({"a": T, "b": 2 * T}, HUNDRED, passes=5)
    assert benchbench.compare(results, old="a", new="b").counts() == {"slower": 100}


@pytest.mark.slow
def test_false_alarms_are_per_file_not_per_case():
    runs = (synthetic.results({"a": T, "b": T}, HUNDRED, Machine(seed), 5, 4) for seed in range(20))
    assert sum(benchbench.compare(run, old="a", new="b", threshold="0%").exit_status() for run in runs) <= 4


@pytest.mark.parametrize("wild", [1, 2])
def test_processes_that_are_100_times_too_slow_move_no_time(wild):
    results = synthetic.results({"a": T, "b": T}, grid(size=[1]), still(luck=0.03), passes=6)
    for process_run in results.recording.process_runs[1 : 2 * wild : 2]:
        process_run.samples["seconds"] *= 100
    e = results.estimates[1]
    assert e.median_s == pytest.approx(T, rel=0.04) and covers_one(e)


def test_a_few_quiet_turns_set_the_time():
    results = synthetic.results({"a": T}, grid(size=[1]), still(), rounds=20)
    for process_run in results.recording.process_runs:
        process_run.samples["seconds"][3:] *= 1.6
    assert results.estimates[0].median_s == pytest.approx(T, rel=0.02)


def test_a_runtime_that_is_slow_on_every_tenth_call_is_marked():
    results = synthetic.results({"a": T, "b": T}, grid(size=[1]), still(), rounds=30)
    for process_run in results.recording.process_runs[1::2]:
        process_run.samples["seconds"][::10] *= 11
    a, b = results.estimates
    assert (b.median_s, b.mean_s) == pytest.approx((T, 2 * T), rel=0.02) and not noise.is_uneven(
        a.measurement
    )
    assert "uneven" in results.render() and "20.0 µs" in results.render(details=True)
    assert (
        "b: in size=1, some calls are much slower" in benchbench.compare(results, old="a", new="b").render()
    )


def test_a_runtime_that_slows_from_turn_to_turn_never_settles():
    results = synthetic.results({"a": T, "b": T}, grid(size=[1]), still(), rounds=12)
    for process_run in results.recording.process_runs[1::2]:
        process_run.samples["seconds"] *= np.linspace(1, 1.3, 12)
    assert [e.settled for e in results.estimates] == [True, False] and "keeps changing" in results.render()


@pytest.mark.slow
def test_more_samples_of_the_same_processes_do_not_narrow_an_interval():
    def width(rounds):
        found = synthetic.results({"a": T}, grid(size=range(30)), Machine(busy=0), rounds=rounds)
        return np.mean([math.log(e.high_s / e.low_s) for e in found.estimates])

    assert width(100) > 0.75 * width(10)


@pytest.mark.slow
def test_a_mean_over_cases_allows_for_their_shared_interpreters():
    covered = []
    for seed in range(60):
        results = synthetic.results({"a": T, "b": T}, grid(size=range(8)), still(seed), rounds=2)
        luck = np.exp(np.random.default_rng(seed).normal(0, 0.02, (8, 2)))
        for process_run in results.recording.process_runs:
            process_run.samples["seconds"] *= luck[process_run.pass_, "ab".index(process_run.runtime)]
        low, high = headline.headlines(results.estimates, results.footer)[0].mean.bounds()
        covered.append(low <= 1 <= high)
    assert np.mean(covered) >= 0.88


def test_a_speedup_is_that_of_the_quiet_machine_where_runtimes_suffer_unlike():
    """Only the baseline feels the bursts, and only the first two passes were quiet."""
    results = synthetic.results({"a": T, "b": T}, grid(size=[1]), still())
    for process_run in results.recording.process_runs[4:]:
        process_run.samples["contention_before"] *= 1.6
        process_run.samples["contention_after"] *= 1.6
        process_run.samples["seconds"] *= 1.6 if process_run.runtime == "a" else 1
    e = results.estimates[1]
    assert e.speedup == pytest.approx(1, rel=0.01) and e.speedup_high > 1.3  # two processes prove little


def test_one_process_gives_a_median_and_no_interval():
    e = synthetic.calm({"a": T, "b": 2 * T}, passes=1, rounds=1).estimates[1]
    assert e.median_s == pytest.approx(2 * T, rel=0.02) and e.speedup == pytest.approx(0.5, rel=0.02)
    assert (e.low_s, e.high_s, e.speedup_low, e.speedup_high) == (None,) * 4
    assert e.is_unclear


def test_latency_keeps_every_call_and_needs_enough_of_them():
    options = {"machine": still(), "settings": {"latency": True}}
    results = synthetic.results({"a": T}, rounds=80, **options)
    for process_run in results.recording.process_runs:
        process_run.samples["seconds"][::10] *= 3
        process_run.samples["contention_after"][::10] *= 2
    many = results.estimates[0]
    assert (many.p50_s, many.p95_s, many.p99_s) == pytest.approx((T, 3 * T, 3 * T), rel=0.02)
    few = synthetic.results({"a": T}, rounds=5, **options).estimates[0]
    assert few.p50_s and few.p95_s is None and few.p99_s is None
    assert many.p95_low_s <= many.p95_s <= many.p95_high_s


def test_a_time_is_two_lines_of_pandas():
    results = synthetic.results({"a": T, "b": 2 * T}, path="r.parquet")
    for process_run in results.recording.process_runs:
        process_run.samples["round"] //= 3  # so that a turn has several samples
    store.write(results.recording, results.path)
    turns = pd.read_parquet("r.parquet").groupby(["case", "runtime", "pass", "round"]).seconds.median()
    times = turns.groupby(["case", "runtime"]).quantile(0.1)
    found = {(e.case, e.runtime): e.median_s for e in benchbench.load("r.parquet").estimates}
    assert found == pytest.approx(times.to_dict(), rel=1e-9)


def test_a_time_depends_on_no_probe_and_on_no_other_case():
    whole = synthetic.results({"a": T}, grid(size=range(5))).recording
    alone = Recording(whole.metadata, copy.deepcopy(whole.process_runs[::5]))
    for process_run, column in itertools.product(alone.process_runs, ["clock_before", "contention_after"]):
        process_run.samples[column] *= 1 + process_run.pass_
    one, other = (benchbench.Results("r", recording).estimates[0] for recording in (whole, alone))
    assert (one.median_s, one.low_s, one.high_s) == (other.median_s, other.low_s, other.high_s)


def test_a_case_that_missed_every_quiet_moment_is_marked_noisy():
    results = synthetic.results({"a": T}, grid(size=range(5)), still())
    for process_run, column in itertools.product(
        results.recording.process_runs[1::5], ["seconds", "contention_after"]
    ):
        process_run.samples[column] *= 1.7
    assert [e.disturbed for e in results.estimates] == [False, True, False, False, False]
    assert results.render().count("noisy: ") == 1


def test_cpus_that_other_programs_took_are_named_as_the_cause():
    results = synthetic.calm({"a": T})
    assert "Other programs" not in results.render()
    for process_run in results.recording.process_runs:
        process_run.usage.cpu_wait_share = 0.5
    results = benchbench.Results(results.path, results.recording)
    assert "Other programs took the CPUs for about 50% of the time" in " ".join(results.render().split())
    assert all(e.disturbed for e in results.estimates)


def test_every_figure_has_an_interval_of_its_own():
    results = synthetic.results({"a": T}, grid(size=[1]), still())
    for process_run in results.recording.process_runs:
        process_run.load.seconds *= 1 + process_run.pass_
    (e,) = results.estimates
    assert e.high_s / e.low_s < 1.02 and e.first_call_high_s / e.first_call_low_s < 1.02
    assert e.load_high_s / e.load_low_s > 2
