"""When measuring stops, and how long a runtime is given to settle. No clock is involved."""

import numpy as np
import pytest
from synthetic import LEVEL, Machine, still

from benchbench.measure.effort import Effort
from benchbench.measure.settling import Settling, shared_s
from benchbench.stats import measurements

T = 1e-5


def measured_adaptively(machine, effort):
    """The number of passes, and the speedup of equal work."""
    history, visits = {"a": [], "b": []}, []
    while effort.pending({"default": history}, found := measurements.of_sweep(visits, {1: LEVEL}, False)):
        for visit in machine.one_pass([({}, {"a": T, "b": T})], len(history["a"])):
            history[visit.runtime].append(visit)
            visits.append(visit)
    return len(history["a"]), found["default"]["a"].time.minus(found["default"]["b"].time).interval()


def test_stopping_early_keeps_the_coverage():
    found = [measured_adaptively(still(seed, luck=0.008), Effort(budget=3)) for seed in range(150)]
    assert len({passes for passes, _ in found}) > 3
    assert np.mean([ratio.bounds()[0] <= 1 <= ratio.bounds()[1] for _, ratio in found]) >= 0.91


def test_a_quiet_machine_finishes_early_and_a_noisy_one_spends_its_budget():
    def passes(machine, **options):
        return measured_adaptively(machine, Effort(**options))[0]

    assert passes(still()) == 5
    assert passes(Machine()) == int(0.85 / 0.07) and passes(Machine(), budget=3) == int(3 / 0.07)
    assert passes(Machine(), budget=3, precision=0.06) < 15
    assert passes(Machine(), budget=0.01) == 3
    assert passes(Machine(), pairs=1000) == 5


@pytest.mark.parametrize("call_s", [1e-6, 1e-3, 5e-3])
def test_latency_gets_the_500_calls_that_p99_needs_from_five_passes_of_six_rounds(call_s):
    turns = Effort(latency=True).turns(call_s, 0.004, [])
    assert turns.calls == 1 and 5 * 6 * turns.samples >= 500


def settled(curve, noise=0.0, call_s=5e-5, seed=0, processes=4):
    """`curve` gives the time of a call at some seconds after a wake."""
    settling, random = Settling(call_s), np.random.default_rng(seed)
    for _ in range(processes):
        taken = 0
        while settling.wants_trace(taken):
            middles = 0.75 * np.array(settling.ends_s)
            settling.add([curve(at) * np.exp(random.normal(0, noise)) for at in middles])
            taken += 1
    return settling


def test_a_runtime_that_settles_at_once_is_traced_once():
    settling = settled(lambda at: 1.2 if at < 0.001 else 1)
    assert (settling.settle_s, len(settling.traces), settling.is_still_changing) == (0.004, 1, False)


@pytest.mark.parametrize("cold_s", [0.007, 0.015, 0.03])
@pytest.mark.parametrize("factor", [2, 1.2, 0.7])
def test_the_samples_come_after_the_calls_have_settled(cold_s, factor):
    settling = settled(lambda at: factor if at < cold_s else 1, noise=0.01)
    assert cold_s <= settling.settle_s <= 3 * cold_s and not settling.is_still_changing


def test_a_runtime_that_never_settles_is_known():
    assert settled(lambda at: at**-0.3, noise=0.01).is_still_changing


def test_noise_is_seldom_taken_for_settling():
    found = [settled(lambda at: 1, noise=0.05, seed=seed) for seed in range(100)]
    assert np.mean([one.settle_s > 0.004 for one in found]) < 0.15
    assert not any(one.is_still_changing for one in found)


def test_the_runtimes_of_a_case_settle_alike_and_large_work_gets_longer():
    assert shared_s([0.004, 0.012], False) == 0.012 and shared_s([0.004, 0.4], False) == 0.032
    assert shared_s([0.004, 0.004], is_large=True) == 0.02


def test_a_slow_call_needs_no_untimed_one():
    settling = settled(lambda at: 1, call_s=0.5)
    assert (settling.settle_s, settling.traces) == (0, [])
