"""What a newcomer reads."""

import dataclasses
import json
import re

import pytest
from support import said
from synthetic import Machine, calm, grid, results

import benchbench
from benchbench.analysis.figures import Rates
from benchbench.reporting.words import notes, ratios
from benchbench.results.metadata import Claim

T = 1e-5
ABSENT = "unavailable"


@pytest.mark.parametrize(
    ("speedup", "words"),
    [
        (1 / 3, "3.0× slower"),
        (1.2, "1.2× faster"),
        (1.04, "1.04× faster"),
        (1 / 1234, "1,230× slower"),
        (1.001, "same"),
    ],
)
def test_a_ratio_in_words(speedup, words):
    assert ratios.speedup_words(speedup) == ratios.change_words(1 / speedup) == words


def test_run_and_compare_use_the_same_words_and_end_with_the_answer():
    found = calm({"old": T, "new": 3 * T}, grid(size=[1]))
    for text in (found.render(), benchbench.compare(found, old="old", new="new").render()):
        answer = said(text.split("\n\n")[-1])
        assert "new is 3.0× slower than old" in answer and "Next: " in answer and "0.33" not in text
    assert json.loads(found.render("json"))[1]["speedup"] == pytest.approx(1 / 3, rel=0.02)


@pytest.mark.parametrize(
    ("cases", "shows"),
    [
        (grid(size=range(1, 7)), "size=6"),
        (grid(kind=["a", "b"], size=range(1, 7)), "mine"),
        (
            grid(trees=[1, 2, 3], features=[4, 16, 64, 256, 1024], batch=[1, 8, 32, 128]),
            "mine: against base, by",
        ),
        (grid(size=range(1, 200)), "of 199 cases that stand out"),
        (grid(name=["a long name " * 9, "another"]), "another"),
    ],
)
def test_any_sweep_fits_80_columns_and_all_gives_every_row(cases, shows):
    found = calm({"base": T, "mine": T / 2, "far": ABSENT}, cases, passes=3, rounds=2)
    lines = found.render().splitlines()
    assert max(map(len, lines)) <= 80 and len(lines) < (40 if len(cases) > 24 else 25)
    assert shows in found.render() and found.render().count("far") == 1
    assert len(re.findall(r"(?m) mine +\d", found.render(all=True))) == len(cases)


def test_a_wild_interval_is_marked_noisy_and_is_no_extreme():
    found = calm(lambda axes: {"base": T, "mine": T / axes["size"]}, grid(size=range(2, 30)), passes=3)
    for process_run in found.recording.process_runs:
        if (process_run.runtime, process_run.axes["size"]) == ("mine", 3):
            process_run.samples["seconds"] *= (1e-4, 1e-2, 1)[process_run.pass_]
    assert re.search(r"size=3 .*\n +mine .*noisy", found.render(all=True))
    assert (
        not re.search(r"\d{4}%", found.render(all=True))
        and "2.0× to 29× faster" in found.render().split("\n\n")[-1]
    )


def test_a_gate_for_a_runtime_that_is_not_there_is_not_shown():
    gates = [Claim(runtime=name, where={}, kind="min_speedup", limit=1) for name in ("far", "left-out")]
    found = calm({"base": T, "far": ABSENT}, gates=gates)
    assert "gate" not in found.render() and found.exit_status(strict=True) == 3


def test_markdown_names_the_model_and_the_command():
    found = calm({"a": T, "b": T}, command="benchbench run x.onnx")
    found.footer.scenarios["s"].text = "model.file = 'x.onnx'"
    for text in (found.render("markdown"), benchbench.compare(found, old="a", new="b").render("markdown")):
        assert ": x.onnx." in text and "```sh\nbenchbench run x.onnx\n```" in text


def test_a_large_comparison_shows_the_rows_that_matter():
    cases = grid(size=range(1, 61))
    old = calm({"a": T, "far": ABSENT}, cases)
    new = calm(lambda axes: {"a": 2 * T if axes["size"] == 7 else T, "far": ABSENT}, cases)
    comparison = benchbench.compare(old, new)
    text = comparison.render()
    assert len(text.splitlines()) < 20 and text.count("far") == 1 and "size=7 " in text
    assert comparison.counts() == {"slower": 1, "same": 59} and "size=60" in comparison.render(all=True)


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [({"a": T}, "mismatch", 1), ({"a": T, "b": "error"}, "error", 3), ({"a": T}, "timeout", 3)],
)
def test_a_failure_without_an_old_time_is_named_and_counted(old, new, status):
    comparison = benchbench.compare(calm(old), calm({"a": T, "b": new}))
    assert comparison.exit_status() == status and comparison.headline().startswith(
        f"{'Some cases fail' if status == 1 else 'No verdict'}: 2 failing"
    )
    assert f"it is {new}" in comparison.render() and "No regression" not in comparison.render()


@pytest.mark.parametrize("wrong", ["a", "b"])
def test_a_wrong_output_that_was_timed_is_in_the_summary(wrong):
    found = calm({"a": T, "b": T / 2}, settings={"check": "warn"})
    for process_run in found.recording.process_runs:
        process_run.status = "mismatch" if process_run.runtime == wrong else "ok"
    comparison = benchbench.compare(found, old="a", new="b")
    assert comparison.headline() == f"No verdict: 2 faster; {wrong} gave a wrong output in 2 cases"
    assert (comparison.exit_status(), comparison.exit_status(strict=True)) == (3, 3)


def test_a_paired_run_is_never_told_to_race():
    found = results({"a": T, "b": 1.05 * T}, grid(size=range(9)), Machine(busy=0.9, luck=0.1), passes=3)
    text = benchbench.compare(found, old="a", new="b").render()
    assert "inconclusive" in text and "race" not in text


def test_a_latency_without_p95_says_how_many_calls_it_lacks():
    text = calm({"a": T}, grid(size=[1]), passes=3, rounds=10, settings={"latency": True}).render()
    assert "p95 needs 100 calls, and a lacks 70" in said(text)


@pytest.mark.parametrize("truths", [{"quick": T, "slow": 1.2 * T}, {"slow": 1.2 * T, "quick": T}])
def test_the_roof_names_the_runtime_that_is_nearest_to_it(truths):
    estimates = [
        dataclasses.replace(
            e, median_s=truths[e.runtime], rates=Rates(roof="copy", roof_share=T / truths[e.runtime])
        )
        for e in calm(truths, grid(size=[1])).estimates
    ]
    assert notes.roof(estimates) == ["quick reaches 100% of the rate at which numpy copies memory here."]
    assert (
        notes.roof([dataclasses.replace(e, rates=Rates(roof="copy", roof_share=5.0)) for e in estimates])
        == []
    )


def test_cases_that_neither_of_two_runtimes_ran_are_counted():
    found = calm(lambda axes: dict.fromkeys(["old", "new"], T if axes["size"] == 1 else "unsupported"))
    assert "Neither side ran 1 case." in benchbench.compare(found, old="old", new="new").render()
