"""Which evidence a comparison of two files rests on."""

import pytest
from support import said
from synthetic import calm

import benchbench
from benchbench.results.metadata import CodeRecord

T = 1e-5


def with_builds(truths, seed=0, **builds):
    results = calm(truths, seed=seed)
    for process_run in results.recording.process_runs:
        process_run.setup.build = builds[process_run.runtime]
    return results


def row(old, new, label="mine"):
    return next(change for change in benchbench.compare(old, new).changes if change.runtime == label)


def test_a_file_that_has_the_old_build_gives_the_paired_ratio():
    old = with_builds({"mine": T}, mine="1")
    new = with_builds({"mine": 2.2 * T, "main": 2 * T}, 1, mine="2", main="1")
    change = row(old, new)
    assert (change.method, change.verdict) == ("paired", "slower")
    assert (change.ratio, change.old_s) == pytest.approx((1.1, 2 * T), rel=0.01)
    assert "from a race of" in benchbench.compare(old, new).render()


def test_the_old_build_with_other_options_is_not_the_old_side():
    old = with_builds({"mine": T}, mine="1")
    new = with_builds({"mine": T, "plain": 3 * T}, 1, mine="2", plain="1")
    new.footer.machines["m"].code = {"s": {"plain": CodeRecord(options={"optimize": "off"})}}
    assert (row(old, new).method, row(old, new).verdict) == ("separate", "same")


def test_the_same_build_can_be_slower():
    old, new = (with_builds({"base": time, "mine": time}, base="b", mine="1") for time in (T, 2 * T))
    comparison = benchbench.compare(old, new)
    assert {(change.method, change.verdict) for change in comparison.changes} == {("separate", "slower")}
    assert "Unchanged: base, mine." in said(comparison.render())
