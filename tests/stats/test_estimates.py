"""Figures within one run: coverage, false alarms and power, on seeded samples of a simulated machine."""

import itertools
import math

import numpy as np
import pytest
import synthetic
from synthetic import Machine, grid, still

import benchbench
from benchbench.stats import headline, latency

T = 1e-5
HUNDRED = grid(size=range(100))


def contenders(results):
    return [e for e in results.estimates if e.runtime == "b"]


def covers_one(e):
    return e.speedup_low <= 1 <= e.speedup_high


@pytest.mark.slow
@pytest.mark.parametrize(("passes", "busy"), [(3, 0), (3, 0.4), (5, 0.4), (8, 0.7), (30, 0.4)])
def test_equal_work_is_covered_and_the_speedup_is_the_quotient_of_the_times(passes, busy):
    results = synthetic.results({"a": T, "b": T}, HUNDRED, Machine(busy=busy), passes)
    assert np.mean([covers_one(e) for e in contenders(results)]) >= 0.9
    expected = 1.96 * 0.03 * math.sqrt(2 / passes)  # from the processes' luck alone
    assert np.quantile([abs(e.speedup - 1) for e in contenders(results)], 0.95) < 1.5 * expected
    for a, b in zip(results.estimates[::2], results.estimates[1::2], strict=True):
        assert b.speedup == pytest.approx(a.median_s / b.median_s)


@pytest.mark.slow
@pytest.mark.parametrize("busy", [0, 0.4, 0.6])
def test_every_time_of_a_sweep_is_the_quiet_one(busy):
    found = synthetic.results({"a": T}, HUNDRED, Machine(busy=busy, drift=0)).estimates
    assert np.mean([e.low_s <= T <= e.high_s for e in found]) >= 0.9
    assert max(abs(e.median_s / T - 1) for e in found) < 0.06
    assert not any(e.disturbed or e.is_uneven or not e.settled for e in found)


@pytest.mark.slow
def test_one_more_pass_never_lowers_the_power():
    whole = synthetic.results({"a": T, "b": 1.15 * T}, HUNDRED, passes=30).recording

    def found(passes):
        first = type(whole)(whole.footer, [visit for visit in whole.visits if visit.pass_ < passes])
        return benchbench.compare(benchbench.Results("r", first), old="a", new="b").counts().get("slower", 0)

    counts = [found(passes) for passes in (3, 4, 5, 6, 7, 8, 10, 15, 30)]
    assert counts == sorted(counts) and counts[5] >= 95 and counts[-1] == 100


@pytest.mark.slow
def test_five_passes_find_every_doubling():
    results = synthetic.results({"a": T, "b": 2 * T}, HUNDRED, passes=5)
    assert benchbench.compare(results, old="a", new="b").counts() == {"slower": 100}


@pytest.mark.slow
def test_false_alarms_are_per_file_not_per_case():
    runs = (synthetic.results({"a": T, "b": T}, HUNDRED, Machine(seed), 5, 4) for seed in range(20))
    assert sum(benchbench.compare(run, old="a", new="b", threshold="0%").exit_status() for run in runs) <= 2


def test_blocks_that_met_another_clock_are_brought_to_one_scale():
    slow, fast = (
        synthetic.results(
            {"a": T}, grid(size=range(at, at + 10)), still(at, clock=clock, drift=0.03, follows=1)
        )
        for at, clock in ((0, 1.1), (10, 0.9))
    )
    slow.recording.visits += fast.recording.visits
    times = [e.median_s for e in slow.estimates]
    assert len(times) == 20 and max(times) / min(times) < 1.01


def test_more_cpus_keep_the_lower_clock_that_they_run_at():
    one, many = (
        synthetic.results({"a": T}, grid(threads=[threads]), still(clock=clock, drift=0.03, follows=1), 20)
        for threads, clock in ((1, 1), (8, 1.3))
    )
    for visit in many.recording.visits:
        visit.thread_count = 8
    one.recording.visits += many.recording.visits
    assert {e.threads: e.median_s for e in one.estimates} == pytest.approx({1: T, 8: 1.3 * T}, rel=0.03)


@pytest.mark.parametrize("follows", [0, 1])
@pytest.mark.parametrize("busy", [0.4, 1])
def test_a_clock_that_steps_from_turn_to_turn_makes_no_cliff(busy, follows):
    machine = Machine(busy=busy, suffers=0.3, throttled=0.5, follows=follows)
    results = synthetic.results({"a": T, "b": T}, grid(size=range(30)), machine, passes=5)
    times = [e.median_s for e in results.estimates]
    assert max(times) / min(times) < 1.15  # a step of the clock is 1.45 times
    assert np.mean([covers_one(e) for e in contenders(results)]) >= 0.9


def test_a_run_inside_one_burst_says_so_once():
    results = synthetic.results({"a": T, "b": T}, grid(size=range(10)), Machine(busy=1, drift=0))
    assert all(e.disturbed and e.median_s > 1.6 * T for e in results.estimates)
    assert results.render().count("busy") == 1 and "Close other programs" in results.render()
    assert "seldom quiet" in benchbench.compare(results, old="a", new="b").render()


@pytest.mark.slow
@pytest.mark.parametrize("busy", [0.7, 0.85, 0.93, 0.97])
def test_cases_that_chanced_on_a_quiet_moment_stand_for_the_same_state_as_the_others(busy):
    found = synthetic.results({"a": T}, HUNDRED, Machine(busy=busy, drift=0), passes=6).estimates
    unmarked = [e.median_s for e in found if not e.is_busier_than_its_sweep]
    assert len(unmarked) > 90 and max(unmarked) / min(unmarked) < 1.4  # a burst is 1.7 times at least


def test_a_machine_whose_few_quiet_readings_are_half_false_gives_equal_cases_one_time():
    results = synthetic.results({"a": T}, grid(size=range(20)), still(), passes=9)
    random = np.random.default_rng(0)
    for visit in results.recording.visits:
        draws = random.random(len(visit.samples))
        visit.samples["seconds"][draws > 0.075] *= 1.65
        visit.samples["contention_after"][draws > 0.15] *= 1.65
    times = [e.median_s for e in results.estimates]
    assert max(times) / min(times) < 1.02 and "seldom quiet" in results.render()


@pytest.mark.parametrize(("quiet_passes", "is_busy"), [(1, True), (2, False)])
def test_a_few_quiet_spells_give_the_quiet_times_once_there_are_enough(quiet_passes, is_busy):
    results = synthetic.results({"a": T}, grid(size=range(20)), still(luck=0.01), passes=6, rounds=18)
    for visit in results.recording.visits:
        is_shared = (visit.samples["round"] >= 3) | (visit.pass_ >= quiet_passes)
        for column in ("seconds", "contention_before", "contention_after"):
            visit.samples[column][is_shared] *= 1.7
    assert ("seldom quiet" in results.render()) == is_busy
    assert [e.median_s for e in results.estimates] == pytest.approx(
        [(1.7 if is_busy else 1) * T] * 20, rel=0.03
    )


def busy_pool(free):
    """Equal cases on a pool that is never quiet. A call needs one CPU, which is `free` for that share."""
    results = synthetic.results({"a": T}, grid(size=range(30)), still(luck=0.03, noise=0.02), rounds=6)
    random = np.random.default_rng(0)
    for visit in results.recording.visits:
        visit.samples["seconds"][random.random(len(visit.samples)) > free] *= 2
        visit.samples["contention_after"][random.random(len(visit.samples)) > 0.1] *= 1.65
    assert "seldom quiet" in results.render()
    return results.estimates


def test_calls_that_find_their_cpu_free_half_of_the_time_all_get_the_busy_time():
    assert [e.median_s for e in busy_pool(free=0.5)] == pytest.approx([2 * T] * 30, rel=0.05)


@pytest.mark.parametrize("free", [0.6, 0.7, 0.75])
def test_a_case_that_mostly_missed_the_busy_state_gets_an_interval_that_holds_it(free):
    assert np.mean([e.high_s > 1.9 * T for e in busy_pool(free)]) >= 0.95


@pytest.mark.slow
def test_large_work_on_a_busy_machine_keeps_its_whole_scatter():
    machine = Machine(busy=1, suffers=0, drift=0, luck=0.2, noise=0.2)
    results = synthetic.results({"a": T}, HUNDRED, machine)
    for visit in results.recording.visits:
        visit.working_set_bytes = 10**8
    assert np.mean([e.low_s <= T <= e.high_s for e in results.estimates]) >= 0.88


def crowded_out_of_the_cache(working_set_bytes, seed=0):
    """Neighbours slow runtime b by up to three times, more in some passes, and the control sees nothing."""
    results = synthetic.results({"a": T, "b": T}, grid(size=range(20)), still(luck=0.02), passes=5, rounds=6)
    random = np.random.default_rng(seed)
    for visit in results.recording.visits:
        visit.working_set_bytes = working_set_bytes
        if visit.runtime == "b":
            pressure = random.normal([0.3, 0.6, 0.1, 0.9, 0.5][visit.pass_], 0.25, len(visit.samples))
            visit.samples["seconds"] *= 3 ** pressure.clip(0, 1)
    return results


@pytest.mark.parametrize("seed", range(3))
def test_equal_cases_in_a_crowded_cache_get_one_time(seed):
    times = [e.median_s for e in contenders(crowded_out_of_the_cache(10**7, seed))]
    assert max(times) / min(times) < 1.3


def test_only_the_runtime_that_feels_a_crowded_cache_is_marked_and_rough():
    results = crowded_out_of_the_cache(10**7)
    for e in results.estimates:
        assert e.disturbed == (e.high_s > 1.25 * e.median_s) == (e.runtime == "b")
    assert results.render().count("crowded: ") == 1 and "busy" not in results.render()


@pytest.mark.parametrize(
    ("cache", "size", "times_said"), [(7e-4, 10**7, 1), (5e-4, 10**7, 0), (7e-4, 10**3, 0)]
)
def test_a_cache_that_was_shared_throughout_is_said_once(cache, size, times_said):
    results = synthetic.results({"a": T, "b": T}, machine=still(cache=cache))
    for visit in results.recording.visits:
        visit.working_set_bytes = size
    assert results.render().count("Other programs were using the shared cache") == times_said


def test_a_case_that_met_the_few_free_moments_of_a_shared_cache_gets_the_others_time():
    results = synthetic.results({"a": T}, grid(size=range(6)), still(cache=8e-4), passes=5)
    for visit in results.recording.visits:
        visit.working_set_bytes = 10**7
        if visit.axes["size"] == 0:
            visit.samples["seconds"][:3] *= 0.4
            visit.samples["contention_after"][5:] *= 1.6
    assert [e.median_s for e in results.estimates] == pytest.approx([T] * 6, rel=0.02)
    assert all(e.disturbed for e in results.estimates)


def test_small_work_is_not_called_crowded():
    assert "crowded" not in crowded_out_of_the_cache(10**3).render()


@pytest.mark.parametrize("luck", [0.002, 0.15])
def test_a_speed_that_a_third_of_the_processes_have_counts_however_well_the_others_agree(luck):
    results = synthetic.results({"a": T}, grid(size=[1]), still(), passes=9)
    factors = [0.6, 0.6, 0.6, *np.exp(luck * np.linspace(-1.5, 1.5, 6))]
    for visit, factor in zip(results.recording.visits, factors, strict=True):
        visit.samples["seconds"] *= factor
    assert results.estimates[0].median_s == pytest.approx(0.6 ** (1 / 3) * T, rel=0.01)


def test_bursts_that_pass_between_two_readings_move_no_time():
    results = synthetic.results({"a": T}, grid(size=[1]), still())
    for visit in results.recording.visits[:3]:
        visit.samples["seconds"] *= 1.4
        visit.samples["contention_after"][1:] *= 1.6
    assert results.estimates[0].median_s == pytest.approx(T, rel=0.01)


def test_processes_that_differ_on_a_quiet_machine_all_count():
    found = synthetic.results({"a": T}, HUNDRED, still(luck=0.2)).estimates
    assert np.mean([e.low_s <= T <= e.high_s for e in found]) >= 0.88


def test_a_case_that_missed_every_quiet_moment_gets_an_interval_that_says_so():
    results = synthetic.results({"a": T}, grid(size=range(5)), still())
    for visit, column in itertools.product(results.recording.visits[1::5], ["seconds", "contention_after"]):
        visit.samples[column] *= 1.7
    quiet, missed = results.estimates[:2]
    assert missed.disturbed and not quiet.disturbed and "busy: it met too few quiet" in results.render()
    assert quiet.high_s < 1.01 * T and missed.low_s < T


@pytest.mark.parametrize(("quiet_sample", "is_marked"), [(0, False), (1, True)], ids=["fast", "slow"])
def test_a_lone_quiet_sample_is_not_believed_if_other_samples_are_much_faster(quiet_sample, is_marked):
    results = synthetic.results({"a": T}, grid(size=range(5)), still())
    visits = results.recording.visits[1::5]
    for visit in visits:
        visit.samples["seconds"][1:] *= 1.7
        visit.samples["contention_after"] *= 1.7
    visits[0].samples["contention_after"][quiet_sample] /= 1.7
    found = results.estimates[1]
    assert found.quiet_samples == 1 and found.disturbed == is_marked
    assert found.low_s < 1.01 * T


@pytest.mark.parametrize("wild", [1, 2])
def test_processes_that_are_100_times_too_slow_move_no_time(wild):
    results = synthetic.results({"a": T, "b": T}, grid(size=[1]), still(luck=0.03), passes=6)
    for visit in results.recording.visits[1 : 2 * wild : 2]:
        visit.samples["seconds"] *= 100
    e = results.estimates[1]
    assert e.median_s == pytest.approx(T, rel=0.04) and covers_one(e)
    assert (e.high_s > 2 * T) == (wild == 2)  # one is a stray, and two of six are a reason for doubt


def test_a_pass_whose_clock_reads_far_off_is_not_adjusted_but_left_out():
    results = synthetic.results({"a": T}, grid(size=[1]), still(drift=0.03, follows=1))
    before = results.estimates[0].median_s
    samples = results.recording.visits[3].samples
    for column in ("clock_before", "contention_before", "clock_after", "contention_after"):
        samples[column] *= 2
    samples["seconds"] *= 1.4
    assert benchbench.Results("r", results.recording).estimates[0].median_s == pytest.approx(before, rel=0.01)


def test_one_lucky_process_does_not_set_the_time():
    results = synthetic.results({"a": T}, grid(size=[1]), Machine(drift=0))
    results.recording.visits[2].samples["seconds"] *= 0.6
    assert results.estimates[0].median_s == pytest.approx(T, rel=0.04)


def test_calls_that_are_mostly_slow_are_not_reported_by_the_fast_ones():
    results = synthetic.results({"a": T}, grid(size=[1]), Machine(drift=0), rounds=30)
    for visit in results.recording.visits:
        visit.samples["seconds"][::5] *= 0.3
    assert results.estimates[0].median_s == pytest.approx(T, rel=0.04)


def test_a_quiet_machine_gives_the_median_though_a_third_of_the_calls_are_fast():
    results = synthetic.results({"a": T}, grid(size=[1]), still(), rounds=30)
    for visit in results.recording.visits:
        visit.samples["seconds"][::3] *= 0.6
    assert results.estimates[0].median_s == pytest.approx(T, rel=0.02)


def test_bursts_that_the_control_missed_on_a_half_busy_machine_do_not_set_the_time():
    results = synthetic.results({"a": T}, grid(size=[1]), still(), rounds=20)
    for visit in results.recording.visits:
        visit.samples["seconds"][3:] *= 1.6
        visit.samples["contention_after"][8:] *= 2  # so five of the eight quiet samples are slow
    assert results.estimates[0].median_s == pytest.approx(T, rel=0.02)


def test_a_runtime_that_is_slow_on_every_tenth_call_is_marked():
    results = synthetic.results({"a": T, "b": T}, grid(size=[1]), still(), rounds=30)
    for visit in results.recording.visits[1::2]:
        visit.samples["seconds"][::10] *= 11
    a, b = results.estimates
    assert (b.median_s, b.mean_s) == pytest.approx((T, 2 * T), rel=0.02) and not a.is_uneven
    assert "uneven" in results.render() and "20.0 µs" in results.render(details=True)
    assert (
        "b: in size=1, some calls are much slower" in benchbench.compare(results, old="a", new="b").render()
    )


def test_a_runtime_that_slows_from_turn_to_turn_never_settles():
    results = synthetic.results({"a": T, "b": T}, grid(size=[1]), still(), rounds=12)
    for visit in results.recording.visits[1::2]:
        visit.samples["seconds"] *= np.linspace(1, 1.3, 12)
    assert [e.settled for e in results.estimates] == [True, False] and "never settles" in results.render()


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
        luck = np.exp(np.random.default_rng(seed).normal(0, 0.02, 8))
        for visit in results.recording.visits[1::2]:
            visit.samples["seconds"] *= luck[visit.pass_]
        low, high = headline.headlines(results.estimates, results.footer)[0].mean.bounds()
        covered.append(low <= 1 <= high)
    assert np.mean(covered) >= 0.88


def test_a_speedup_is_that_of_the_quiet_machine_where_runtimes_suffer_unlike():
    """Only the baseline feels the bursts, and only the first two passes were quiet."""
    results = synthetic.results({"a": T, "b": T}, grid(size=[1]), still())
    for visit in results.recording.visits[4:]:
        visit.samples["contention_before"] *= 1.6
        visit.samples["contention_after"] *= 1.6
        visit.samples["seconds"] *= 1.6 if visit.runtime == "a" else 1
    e = results.estimates[1]
    assert e.speedup == pytest.approx(1, rel=0.01) and e.speedup_high > 1.3  # two processes prove little


def test_one_process_gives_a_median_and_no_interval():
    e = synthetic.calm({"a": T, "b": 2 * T}, passes=1, rounds=1).estimates[1]
    assert e.median_s == pytest.approx(2 * T, rel=0.02) and e.speedup == pytest.approx(0.5, rel=0.02)
    assert (e.low_s, e.high_s, e.speedup_low, e.speedup_high) == (None,) * 4
    assert e.is_unclear


def test_samples_with_no_variance_get_no_interval():
    e = synthetic.results({"a": T}, machine=still(luck=0, noise=0)).estimates[0]
    assert e.median_s == pytest.approx(T) and e.low_s is None


def test_latency_keeps_every_call_and_needs_enough_of_them():
    options = {"machine": still(), "settings": {"latency": True}}
    results = synthetic.results({"a": T}, rounds=80, **options)
    for visit in results.recording.visits:
        visit.samples["seconds"][::10] *= 3
        visit.samples["contention_after"][::10] *= 2
    many = results.estimates[0]
    assert (many.p50_s, many.p95_s, many.p99_s) == pytest.approx((T, 3 * T, 3 * T), rel=0.02)
    few = synthetic.results({"a": T}, rounds=5, **options).estimates[0]
    assert few.p50_s and few.p95_s is None and few.p99_s is None
    value, low, high = latency.percentile(many.measurement, 0.95)
    assert low <= value <= high
