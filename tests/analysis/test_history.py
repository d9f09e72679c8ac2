import math

import numpy as np
import pytest
import synthetic
from synthetic import calm, grid

from benchbench.analysis import history
from benchbench.stats.intervals import Interval

T = 1e-4
ONE = grid(size=[1])


def steps(runs):
    lines = history.trace([(run.footer, run.estimates) for run in runs])
    return [[(step.place, step.verdict) for step in line.steps] for line in lines]


def series(ratios, error=0.01, seed=0):
    noise = np.random.default_rng(seed).normal(0, error, len(ratios))
    figures = [Interval(math.log(ratio) + off, error, 9) for ratio, off in zip(ratios, noise, strict=True)]
    return history.Series(
        "s", "c", "r", observations=[history.Observation(*one) for one in enumerate(figures)]
    )


def test_history_marks_real_steps_and_never_joins_machines():
    slow_clock = synthetic.results({"a": T}, ONE, synthetic.still(clock=1.15))
    other = calm({"a": 9 * T}, ONE, key="other", cpu="Other")
    assert steps([calm({"a": T}, ONE), slow_clock, other, calm({"a": 1.5 * T}, ONE)]) == [[(3, "slower")], []]


def test_a_lasting_step_is_found_though_its_first_run_was_busy():
    runs = [calm({"a": (1 if at < 5 else 2.1) * T}, ONE, seed=at) for at in range(10)]
    runs[5] = synthetic.results({"a": 2.1 * T}, ONE, synthetic.still(clock=1.8))
    assert steps(runs) == [[(5, "slower")]]


def test_small_steps_are_found_and_a_flat_line_has_none():
    for seed in range(20):
        stepped, flat = series([1] * 10 + [1.05] * 10 + [1] * 10, seed=seed), series([1] * 30, seed=seed)
        places = [step.place for step in history.lasting_steps(stepped.observations, 0.025)]
        assert places == pytest.approx([10, 20], abs=1)
        assert not history.lasting_steps(flat.observations, 0.025) + history.drifts(flat, 0.025)


def test_slow_drift():
    (drift,) = history.drifts(series([1.005**at for at in range(30)]), 0.05)
    assert (drift.before, drift.place) == (0, 29) and drift.ratio.ends()[0] < 1.005**29 < drift.ratio.ends()[
        1
    ]
