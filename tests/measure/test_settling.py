"""How long a runtime is given to settle. No clock is involved."""

import numpy as np
import pytest

from benchbench.measure.settling import Settling, shared_s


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
