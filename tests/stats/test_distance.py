"""A host that moves a pool's CPUs apart, which slows the work by 2.4 ** 0.4, or 42%."""

import numpy as np
import pytest
import synthetic
from synthetic import Machine, grid, still

import benchbench

T = 1e-5
FAR = 2.4**0.4
TWENTY = grid(size=range(20))


def move_apart(visits):
    for visit in visits:
        visit.samples["seconds"] *= FAR
        visit.samples["handover_s"] *= 2.4


@pytest.mark.parametrize("seed", range(4))
def test_all_the_times_of_a_sweep_stand_for_one_distance(seed):
    results = synthetic.results({"a": T}, TWENTY, Machine(seed, busy=0.1, apart=0.4), passes=10)
    times = np.array([e.median_s for e in results.estimates]) / T
    assert times == pytest.approx(1, rel=0.06) or times == pytest.approx(FAR, rel=0.06)
    assert np.median([e.high_s / e.median_s for e in results.estimates]) < 1.06


@pytest.mark.parametrize(("far_passes", "factor"), [(0, 1), (6, 1), (8, FAR), (10, FAR)])
def test_the_nearer_distance_is_taken_unless_it_was_rare(far_passes, factor):
    results = synthetic.calm({"a": T}, passes=10)
    move_apart(visit for visit in results.recording.visits if visit.pass_ < far_passes)
    assert [e.median_s for e in results.estimates] == pytest.approx([factor * T] * 2, rel=0.01)


def test_a_case_that_never_met_the_sweep_s_distance_is_marked_and_its_interval_reaches_there():
    results = synthetic.calm({"a": T}, TWENTY)
    move_apart(visit for visit in results.recording.visits if visit.case == "size=0")
    first, *others = results.estimates
    assert first.disturbed and first.low_s < T < first.high_s
    assert not any(e.disturbed for e in others)


def test_samples_count_where_no_handover_was_read():
    results = synthetic.calm({"a": T})
    for visit in results.recording.visits[2:]:
        visit.samples["handover_s"] = 0
    assert all(e.measurement.counted.all() for e in results.estimates)


@pytest.mark.parametrize(("factor", "verdict"), [(1, "same"), (1.1, "slower")])
def test_runs_that_were_far_for_different_shares_of_their_time_can_be_compared(factor, verdict):
    old, new = synthetic.calm({"a": T}), synthetic.calm({"a": factor * T}, seed=1, passes=10)
    move_apart(visit for visit in new.recording.visits if visit.pass_ % 2)
    assert benchbench.compare(old, new).counts() == {verdict: 2}


def test_a_handover_that_differs_by_a_fifth_between_runs_is_no_move():
    old, new = (synthetic.results({"a": T}, machine=still(handover=one)) for one in (2e-7, 2.4e-7))
    assert benchbench.compare(old, new).counts() == {"same": 2}


def test_a_move_in_the_middle_of_every_process_is_not_the_runtime_s_drift():
    results = synthetic.results({"a": T}, machine=still(), rounds=16)
    for visit in results.recording.visits:
        visit.samples["seconds"][8:] *= FAR
        visit.samples["handover_s"][8:] *= 2.4
    assert all(e.settled and e.median_s == pytest.approx(T, rel=0.01) for e in results.estimates)
