import json

import pytest
from synthetic import calm, grid

import benchbench
from benchbench.analysis.comparison import Criteria
from benchbench.commands.compare import comparison_of_runs

T = 1e-5

pytestmark = pytest.mark.slow


def test_markdown_is_ready_for_a_pull_request(cli):
    calm(lambda axes: {"main": T, "pr": T * axes["slow"]}, grid(slow=[1, 1.2, 0.5, 2]), path="r.parquet")
    text = cli(
        "compare", "r.parquet", "--old", "main", "--new", "pr", "--format", "markdown", status=1
    ).stdout
    assert text.startswith("### Regression: 2 slower, 1 faster, 1 same")
    order = [
        text.index(part) for part in ("| slow=2 ", "| slow=1.2 ", "| slow=0.5 ", "<details>", "| slow=1 ")
    ]
    assert order == sorted(order)


def test_the_json_of_compare(cli):
    calm({"a": T}, path="old.parquet"), calm({"a": 2 * T}, path="new.parquet")
    row = json.loads(cli("compare", "old.parquet", "new.parquet", "--format", "json", status=1).stdout)[0]
    assert (row["scenario"], row["case"], row["runtime"], row["verdict"]) == ("s", "size=1", "a", "slower")
    assert row["low"] < row["ratio"] < row["high"]
    assert (row["old_s"], row["new_s"]) == pytest.approx((T, 2 * T), rel=0.02)


def with_mine_rebuilt(old, new):
    for side, build in ((old, "first"), (new, "second")):
        for process_run in side.recording.process_runs:
            process_run.setup.build = build if process_run.runtime == "mine" else "same"
    return old, new


def test_after_a_run_the_answer_is_short_and_is_about_the_builds_that_changed():
    old, new = with_mine_rebuilt(calm({"base": T, "mine": T}), calm({"base": 1.4 * T, "mine": T / 2}))
    for process_run in new.recording.process_runs:
        if process_run.runtime == "base":
            process_run.samples["seconds"] *= (0.5, 2, 2)[process_run.pass_ % 3]
    assert benchbench.compare(old, new).counts() == {"inconclusive": 2, "faster": 2}
    new.comparison = comparison_of_runs([old], new, Criteria(), is_of_a_run=True)
    lines = new.document_of_run("table", details=False, all=False, strict=False).render("table").splitlines()
    assert len(lines) <= 12 and lines[-2:] == ["No regression: 2 faster.", "mine is 2.0× faster than before."]
    assert new.exit_status(strict=True) == 0 and len(json.loads(new.comparison.render("json"))) == 4
    markdown = new.document_of_run("markdown", details=False, all=False, strict=False).render("markdown")
    assert markdown.startswith("### No regression: 2 faster") and "against base" in markdown


@pytest.mark.parametrize(("environment", "status"), [({}, 0), ({"OMP_WAIT_POLICY": "PASSIVE"}, 1)])
def test_an_unchanged_build_that_is_slower_counts_only_in_another_environment(environment, status):
    old, new = with_mine_rebuilt(calm({"base": T, "mine": T}), calm({"base": 2 * T, "mine": T}))
    new.footer.machines["m"].environment = environment
    comparison = comparison_of_runs([old], new, Criteria(), is_of_a_run=True)
    assert comparison.exit_status() == status and "base is 2.0× slower than before" in comparison.render()
