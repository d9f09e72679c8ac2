import pytest
from synthetic import calm, grid

import benchbench
from benchbench import BenchbenchError

T = 1e-5


def verdicts(comparison):
    return [change.verdict for change in comparison.changes]


@pytest.mark.parametrize(
    ("old", "new", "verdict", "status"),
    [
        (T, T, "same", 0),
        (T, 1.3 * T, "slower", 1),
        (T, 0.7 * T, "faster", 0),
        (T, 1.04 * T, "same", 0),
        (T, 1.048 * T, "inconclusive", 0),
        (T, "error", "broken", 1),
        (T, "mismatch", "broken", 1),
        (T, "unsupported", "broken", 1),
        ("unsupported", T, "added", 0),
        ("unsupported", "unsupported", "same", 3),
        ("unsupported", 1e-5, "added", 0),
        ("mismatch", 1e-5, "not compared", 3),
        ("unavailable", 1e-5, "not compared", 3),
    ],
)
def test_verdicts_and_statuses(old, new, verdict, status):
    comparison = benchbench.compare(calm({"a": old}), calm({"a": new}, seed=1))
    assert verdicts(comparison) == [verdict] * 2
    assert comparison.exit_status() == status
    assert comparison.exit_status(strict=True) == (
        3 if verdict == "inconclusive" or old == "unsupported" else status
    )


def test_a_case_that_vanished_is_not_hidden():
    old, new = calm({"a": T}, grid(size=[1, 2])), calm({"a": T}, grid(size=[2, 3]))
    found = {c.case: c.verdict for c in benchbench.compare(old, new).changes}
    assert found == {"size=1": "removed", "size=2": "same", "size=3": "added"}
    assert benchbench.compare(old, new, select="size=2").exit_status() == 0


def test_cases_match_whatever_the_order_of_their_axes_and_the_number_of_samples():
    old, new = calm({"a": T}, grid(x=[1], y=[2]), rounds=4), calm({"a": T}, grid(y=[2], x=[1]), rounds=12)
    assert verdicts(benchbench.compare(old, new)) == ["same"]


@pytest.mark.parametrize(
    ("record", "field", "value"), [("work", "fingerprint", "other"), ("setup", "threads", 2)]
)
def test_other_work_is_incomparable(record, field, value):
    old, new = calm({"a": T}), calm({"a": T})
    for process_run in new.recording.process_runs:
        setattr(getattr(process_run, record), field, value)
    assert verdicts(benchbench.compare(old, new)) == ["incomparable"] * 2


def test_one_sample_is_inconclusive_and_says_what_to_do():
    comparison = benchbench.compare(calm({"a": T}), calm({"a": 3 * T}, passes=1, rounds=1))
    assert verdicts(comparison) == ["inconclusive"] * 2
    assert "without -r" in comparison.render()


def test_nothing_in_common_is_an_error():
    with pytest.raises(BenchbenchError, match="no case in common"):
        benchbench.compare(calm({"a": T}), calm({"a": T}, grid(batch=[1])))


def test_files_from_other_machines_are_compared_through_a_runtime_that_did_not_change():
    old, new = calm({"ort": T, "mine": T}), calm({"ort": 2 * T, "mine": 3 * T}, cpu="Other", key="n", seed=1)
    assert "The CPUs differ" in benchbench.compare(old, new).render().split("case ")[0]
    changes = benchbench.compare(old, new, relative_to="ort").changes
    assert [c.verdict for c in changes] == ["same", "slower"] * 2
    assert changes[1].ratio == pytest.approx(1.5, rel=0.02)


def test_a_changed_setting_is_named():
    old, new = calm({"a": T}), calm({"a": T})
    for process_run in new.recording.process_runs:
        process_run.setup.settings = {"precision": "bf16"}
    assert benchbench.compare(old, new).notes == ["a: precision was unset, and is bf16."]


@pytest.mark.parametrize("metric", ["load", "first-call", "memory"])
def test_other_metrics(metric):
    paired = benchbench.compare(calm({"a": T, "b": 2 * T}), old="a", new="b", metric=metric)
    apart = benchbench.compare(calm({"a": T}), calm({"a": 2 * T}, seed=1), metric=metric)
    for change in paired.changes + apart.changes:
        assert (change.verdict, change.ratio) == ("slower", pytest.approx(2, rel=0.02))
