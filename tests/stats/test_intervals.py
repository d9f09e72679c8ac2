import numpy as np
import pytest
from scipy import stats

from benchbench.stats import bootstrap, student
from benchbench.stats.intervals import benjamini_hochberg


def test_the_error_of_a_mean_is_that_of_its_passes():
    means = np.exp(np.random.default_rng(0).normal(0, 0.01, 6))
    interval = bootstrap.mean(np.repeat(means, 50), np.repeat(range(6), 50)).interval
    assert interval.error == pytest.approx(stats.sem(np.log(means)), rel=0.1)
    assert interval.half_width() == pytest.approx(stats.t.ppf(0.975, 5) * interval.error)


def test_what_two_figures_share_in_each_pass_cancels():
    values, passes = np.random.default_rng(0).uniform(1, 2, 40), np.repeat(range(5), 8)
    one, double = (bootstrap.percentile(factor * values, passes, 0.1) for factor in (1, 2))
    assert one.interval.error > 0.01 and (double - one).interval.ends() == pytest.approx((2, 2))


@pytest.mark.parametrize("seed", range(20))
def test_the_test_of_many_agrees_with_scipy(seed):
    p_values = np.random.default_rng(seed).random(30) ** 4
    expected = stats.false_discovery_control(p_values) <= 0.05
    assert list(p_values <= benjamini_hochberg(p_values, 0.05)) == list(expected)


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 7, 29, 500])
def test_student_s_distribution_agrees_with_scipy(degrees):
    for t in (0, 0.3, 2, 9, 1e9):
        assert 1 - student.probability_within(t, degrees) == pytest.approx(
            2 * stats.t.sf(t, degrees), abs=1e-13
        )
    assert student.critical_value(0.99, degrees) == pytest.approx(stats.t.ppf(0.995, degrees))
