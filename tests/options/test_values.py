import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchbench import BenchbenchError
from benchbench.common.units import parse_fraction
from benchbench.options.selection import parse_selection
from benchbench.options.settings import SweepOptions


@pytest.mark.parametrize(("text", "share"), [("100%", 1), ("250%", 2.5), ("0%", 0), ("0.05", 0.05)])
def test_thresholds(text, share):
    assert parse_fraction("--threshold", text) == share


@pytest.mark.parametrize(("text", "words"), [("5", "ambiguous"), ("-1%", "zero or more"), ("nan", "zero or")])
def test_bad_thresholds(text, words):
    with pytest.raises(BenchbenchError, match=words):
        parse_fraction("--threshold", text)


@given(st.text("ab=,[]{}\"'01e.-", max_size=12))
def test_any_selection_gives_values_or_our_error(text):
    with contextlib.suppress(BenchbenchError):
        assert all(parse_selection(text).values())


def test_quick_wins_over_big(monkeypatch):
    assert SweepOptions(quick=True, big=True).tier == "quick"
    monkeypatch.setenv("UNITTEST_GOING", "1")
    assert SweepOptions(big=True).tier == "quick"
