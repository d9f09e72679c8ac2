"""When measuring stops. No clock is involved."""

import numpy as np
import pytest
from synthetic import Machine, still

from benchbench.analysis.measurements import Measurement
from benchbench.measure import stopping
from benchbench.measure.effort import BUDGET_S, Effort
from benchbench.options.settings import Settings
from benchbench.planning.sweeps import Race

T = 1e-5
RACE = Race("a", "b", threshold=0.05)


def measured(machine, factor=1, races=(), visit_s=0.07, **options):
    """The visits of runtimes a and b, of which b takes `factor` times as long."""
    history, effort = {"a": [], "b": []}, Effort(Settings(**options))
    while stopping.pending({"default": history}, effort, races):
        for process_run in machine.one_pass([({}, {"a": T, "b": factor * T})], len(history["a"])):
            process_run.timing.wall_s = visit_s
            history[process_run.runtime].append(process_run)
    return history


def passes(*arguments, **options):
    return len(measured(*arguments, **options)["a"])


@pytest.mark.slow
def test_stopping_early_keeps_the_coverage():
    runs = [measured(still(seed, luck=0.008), budget=2) for seed in range(100)]
    assert len({len(run["a"]) for run in runs}) > 3
    times = [[Measurement(own, False, False).time for own in run.values()] for run in runs]
    assert np.mean([low <= 1 <= high for low, high in ((a - b).interval.ends() for a, b in times)]) >= 0.9


def test_a_quiet_machine_finishes_early_and_a_noisy_one_spends_its_budget():
    assert passes(still()) == 5
    assert passes(Machine()) == int(BUDGET_S / 0.07) and passes(Machine(), budget=2) == int(2 / 0.07)
    assert passes(Machine(busy=0), budget=2, precision=0.2) < 10


@pytest.mark.parametrize(
    ("options", "count"), [({"budget": 0.01}, 3), ({"visit_s": 0.5}, 5), ({"visit_s": 4}, 3)]
)
def test_the_budget_gives_way_to_an_interval_and_the_default_one_to_the_usual_passes(options, count):
    assert passes(Machine(), **options) == count


@pytest.mark.parametrize("call_s", [1e-6, 1e-3, 5e-3])
def test_latency_gets_the_500_calls_that_p99_needs_from_five_passes_of_six_rounds(call_s):
    turns = Effort(Settings(latency=True)).turns(call_s, 0.004, [])
    assert turns.calls == 1 and 5 * 6 * turns.samples >= 500


@pytest.mark.parametrize(
    ("factor", "options", "count"),
    [(2, {}, 3), (2, {"precision": "0.1%"}, 7), (1.05, {}, 30), (1.05, {"budget": 0.85}, 12)],
)
def test_a_race_ends_when_it_is_decided_and_may_pass_the_default_budget(factor, options, count):
    assert passes(still(luck=0.01), factor, [RACE], **options) == count


@pytest.mark.parametrize(("options", "calls"), [({}, 104), ({"budget": 0.3}, 32)])
def test_latency_goes_on_until_it_has_its_p95_or_its_budget_is_spent(options, calls):
    assert (
        sum(len(process_run.samples) for process_run in measured(still(), latency=True, **options)["a"])
        == calls
    )
