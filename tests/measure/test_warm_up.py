"""For how long a woken worker is warmed up. No clock is involved."""

import numpy as np
import pytest

from benchbench.measure.warm_up import TRACE_S, WarmUp


def warmed(curves, noise=0.0, size=1000, seed=0):
    """A curve gives the time of a runtime's call at some seconds after a wake. Also counts the traces."""
    warm_up, random, traces = WarmUp(size), np.random.default_rng(seed), 0
    for label, curve in enumerate(curves):
        while warm_up.wants_trace(str(label)):
            starts = np.arange(0, TRACE_S, 2e-4)
            warm_up.add(str(label), [(at, curve(at) * np.exp(random.normal(0, noise))) for at in starts])
            traces += 1
    return warm_up.seconds, traces


def slow_until(cold_s, factor=2):
    return lambda at: factor if at < cold_s else 1


def test_a_runtime_that_settles_at_once_is_traced_once():
    assert warmed([slow_until(0.001)]) == (0.004, 1)


@pytest.mark.parametrize("cold_s", [0.007, 0.015, 0.03])
@pytest.mark.parametrize("factor", [2, 1.2, 0.7])
def test_the_samples_come_after_the_calls_have_settled(cold_s, factor):
    seconds, _ = warmed([slow_until(cold_s, factor)], noise=0.01)
    assert cold_s <= seconds <= 3 * cold_s


def test_noise_is_seldom_taken_for_settling():
    assert np.mean([warmed([slow_until(0)], 0.1, seed=seed)[0] > 0.004 for seed in range(100)]) < 0.05


def test_the_runtimes_of_a_case_are_warmed_alike_and_large_work_for_longer():
    assert warmed([slow_until(0), slow_until(0.015)])[0] == warmed([slow_until(0.015)])[0]
    assert warmed([slow_until(0)], size=10**8)[0] == 0.02
