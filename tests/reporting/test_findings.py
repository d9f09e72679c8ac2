"""The answer says who is ahead, by how much, and where that changes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import calm, grid

import benchbench
from benchbench.reporting.words.regions import where

T = 1e-5
SWEEP = grid(dtype=["f32", "f16", "i8"], size=[10, 1000, 100_000, 10**7])


@pytest.mark.parametrize(
    ("holds", "words"),
    [
        (lambda dtype, size: size <= 100_000, "up to size=1e5"),
        (lambda dtype, size: size >= 1000, "from size=1000 up"),
        (lambda dtype, size: 10 < size < 10**7, "from size=1000 to 1e5"),
        (lambda dtype, size: dtype != "i8", "for f32 or f16"),
        (lambda dtype, size: dtype == "i8" and size == 10, "at dtype=i8, size=10"),
        (lambda dtype, size: dtype == "i8" and size > 10, "at dtype=i8, from size=1000 up"),
        (lambda dtype, size: dtype == "i8" or size <= 1000, "up to size=1000 and at dtype=i8"),
        (
            lambda dtype, size: size <= 1000 or (dtype, size) == ("i8", 10**7),
            "up to size=1000 and in 1 more case",
        ),
        (lambda dtype, size: dtype == "i8" and size != 1000, "in 3 of 12 cases, all at dtype=i8"),
        (lambda dtype, size: (dtype, size) in [("f32", 10), ("i8", 10**7)], "in 2 of 12 cases"),
    ],
)
def test_some_cases_in_words(holds, words):
    assert where(*([case for case in SWEEP if holds(**case) == side] for side in (True, False))) == words


@given(st.sets(st.integers(1, 8), min_size=1, max_size=7))
def test_a_range_is_claimed_only_where_it_has_no_gap(sizes):
    words = where(grid(size=sorted(sizes)), grid(size=set(range(1, 9)) - sizes))
    assert ("case" not in words) == (len(sizes) == max(sizes) - min(sizes) + 1)


@pytest.mark.parametrize(
    ("speedups", "answer"),
    [
        ([2, 2.1, 2.2], "mine is 2.1× faster than base (geometric mean of 3 cases, ±"),
        ([40, 10, 2.5], "mine is 2.5× to 40× faster than base, most at size=1."),
        ([4, 2, 0.5], "mine is 2.0× to 4.0× faster than base up to size=2, and 2.0× slower at size=3."),
        ([1.1, 1.1, 1 / 1.1], "mine is 1.1× faster than base up to size=2, and 1.1× slower at size=3."),
        ([1, 0.5, 0.25], "mine is 2.0× to 4.0× slower than base from size=2 up."),
    ],
)
def test_cases_that_disagree_get_a_range_and_no_mean(speedups, answer):
    found = calm(lambda axes: {"base": T, "mine": T / speedups[axes["size"] - 1]}, grid(size=[1, 2, 3]))
    (sentence,) = found.document().answer
    assert sentence.startswith(answer)


def test_among_three_runtimes_the_lead_comes_first():
    found = calm(lambda axes: {"a": T, "b": T * axes["size"] / 4, "c": 1.5 * T}, grid(size=[1, 2, 4, 8]))
    expected = "b leads up to size=2 (by 2.0× to 4.0×); a at size=8 (by 1.5×); a and b tie at size=4."
    assert found.document().answer[0] == expected


def test_a_lead_that_one_rival_s_sentence_tells_is_not_told_twice():
    found = calm({"base": T, "far": 9 * T, "near": T / 2})
    assert [line.split(" than")[0] for line in found.document().answer] == [
        "near is 2.0× faster",
        "far is 9.0× slower",
    ]


def test_a_comparison_names_each_runtime_that_changed_and_the_worst_first():
    new = calm(lambda axes: {"a": T / 2, "b": T * axes["size"], "c": T}, grid(size=[1, 2, 3]))
    comparison = benchbench.compare(calm(dict.fromkeys("abc", T), grid(size=[1, 2, 3])), new)
    assert comparison.findings() == [
        "b is 2.0× to 3.0× slower than before from size=2 up.",
        "a is 2.0× faster than before.",
    ]


@pytest.mark.parametrize(("rival", "is_clear"), [(2 * T, True), (1.001 * T, False)])
def test_most_calls_says_when_the_lead_is_not_clear(rival, is_clear):
    results = calm({"a": T, "b": rival}, grid(callers=[2]))
    for process_run in results.recording.process_runs:
        process_run.setup.callers = 2
        process_run.usage.calls_per_s = 2 / process_run.samples["seconds"].mean()
    (sentence,) = [one for one in results.document().answer if one.startswith("Most calls:")]
    assert sentence.endswith("but not clearly more than 1 other setting.") != is_clear
