"""When measuring stops. No clock is involved."""

import numpy as np
import pytest
from synthetic import LEVEL, Machine, still

from benchbench.measure.effort import Effort
from benchbench.measure.races import state
from benchbench.options.settings import Settings
from benchbench.stats.cases import of_sweep

T = 1e-5


def measured_adaptively(machine, effort):
    """The number of passes, and the speedup of equal work."""
    history, visits = {"a": [], "b": []}, []
    while effort.pending({"default": history}, found := of_sweep(visits, {1: LEVEL}, False), {}):
        for visit in machine.one_pass([({}, {"a": T, "b": T})], len(history["a"])):
            history[visit.runtime].append(visit)
            visits.append(visit)
    return len(history["a"]), found["default"]["a"].time.minus(found["default"]["b"].time)


@pytest.mark.slow
def test_stopping_early_keeps_the_coverage():
    found = [measured_adaptively(still(seed, luck=0.008), Effort(Settings(budget=3))) for seed in range(150)]
    assert len({passes for passes, _ in found}) > 3
    assert np.mean([ratio.bounds()[0] <= 1 <= ratio.bounds()[1] for _, ratio in found]) >= 0.91


def test_a_quiet_machine_finishes_early_and_a_noisy_one_spends_its_budget():
    def passes(machine, pairs=1, **options):
        return measured_adaptively(machine, Effort(Settings(**options), pairs))[0]

    assert passes(still()) == 5
    assert passes(Machine()) == int(0.85 / 0.07) and passes(Machine(), budget=3) == int(3 / 0.07)
    assert passes(Machine(), budget=3, precision=0.06) < 15
    assert passes(Machine(), budget=0.01) == 3
    assert passes(Machine(), pairs=1000) == 5


@pytest.mark.parametrize(("luck", "passes"), [(0.01, 3), (0.4, 9)])
def test_a_dear_case_stops_early_unless_its_time_is_too_rough_to_draw(luck, passes):
    machine, effort, history, found = still(luck=luck), Effort(Settings()), {"a": [], "b": []}, {}
    while effort.pending({"default": history}, found, {}):
        for visit in machine.one_pass([({}, {"a": T, "b": T})], len(history["a"])):
            visit.visit_s = 4.0
            history[visit.runtime].append(visit)
        found = of_sweep(history["a"] + history["b"], {1: LEVEL}, False)
    assert len(history["a"]) == passes


@pytest.mark.parametrize(("working_set_bytes", "steady_passes"), [(10**7, 9), (10**3, 3)])
def test_crowded_cases_go_on_together(working_set_bytes, steady_passes):
    machine, effort, found = still(), Effort(Settings()), {}
    sweep = {"kind=rough": {"a": []}, "kind=steady": {"a": []}}
    while names := effort.pending(sweep, found, {}):
        number = len(sweep["kind=rough"]["a"])
        cases = [({"kind": name.removeprefix("kind=")}, {"a": T}) for name in names]
        for visit in machine.one_pass(cases, number):
            visit.visit_s, visit.working_set_bytes = 8.0, working_set_bytes
            visit.samples["seconds"][::2] *= 1.5
            if visit.case == "kind=rough":
                visit.samples["seconds"] *= (0.7, 1, 1.45)[number % 3]
            sweep[visit.case]["a"].append(visit)
        found = of_sweep([visit for case in sweep.values() for visit in case["a"]], {1: LEVEL}, False)
    assert [len(case["a"]) for case in sweep.values()] == [9, steady_passes]


@pytest.mark.parametrize(
    ("quiet_passes", "options", "passes"),
    [({0, 2, 4}, {}, 5), ({0, 2, 6}, {}, 7), ({0, 2}, {}, 9), ({0, 2}, {"budget": 1.1}, 5), (set(), {}, 5)],
)
def test_a_case_goes_on_past_the_default_budget_for_a_third_quiet_process(quiet_passes, options, passes):
    machine, effort, visits, found = still(luck=0.03), Effort(Settings(**options)), [], {}
    while effort.pending({"default": {"a": visits}}, found, {}):
        [visit] = machine.one_pass([({}, {"a": T})], len(visits))
        visit.visit_s = 0.2
        if visit.pass_ not in quiet_passes:
            for column in ("seconds", "contention_before", "contention_after"):
                visit.samples[column] *= 1.7
        visits.append(visit)
        found = of_sweep(visits, {1: LEVEL}, False)
    assert len(visits) == passes


@pytest.mark.parametrize("call_s", [1e-6, 1e-3, 5e-3])
def test_latency_gets_the_500_calls_that_p99_needs_from_five_passes_of_six_rounds(call_s):
    turns = Effort(Settings(latency=True)).turns(call_s, 0.004, [])
    assert turns.calls == 1 and 5 * 6 * turns.samples >= 500


@pytest.mark.parametrize(
    ("factor", "options", "passes"),
    [(2, {}, 4), (2, {"precision": "0.1%"}, 12), (1.05, {}, 30), (1.05, {"budget": 0.85}, 12)],
)
def test_a_race_ends_when_it_is_decided_and_may_pass_the_default_budget(factor, options, passes):
    machine, effort, history = Machine(), Effort(Settings(**options)), {"a": [], "b": []}
    found, races = {}, {}
    while effort.pending({"default": history}, found, races):
        for visit in machine.one_pass([({}, {"a": T, "b": factor * T})], len(history["a"])):
            history[visit.runtime].append(visit)
        found = of_sweep(history["a"] + history["b"], {1: LEVEL}, False)
        races = {"default": state(*found["default"].values(), threshold=0.05)}
    assert len(history["a"]) == passes


@pytest.mark.parametrize(("options", "calls"), [({}, 104), ({"budget": 0.3}, 32)])
def test_latency_goes_on_until_it_has_its_p95_or_its_budget_is_spent(options, calls):
    machine, effort, history, found = still(), Effort(Settings(latency=True, **options)), {"a": []}, {}
    while effort.pending({"default": history}, found, {}):
        history["a"] += machine.one_pass([({}, {"a": T})], len(history["a"]))
        found = of_sweep(history["a"], {1: LEVEL}, True)
    assert sum(len(visit.samples) for visit in history["a"]) == calls
