"""Users' text stays text."""

import csv
import io
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from synthetic import calm, grid

import benchbench
from benchbench.common.text import file_name

LABELS = [
    "=cmd()",
    "<b>x</b>|*y*",
    "$\\oops{$",
    "[red]\x1b[2J",
    "a/b",
    "a_b",
    "../x",
    "n" * 300,
    "n" * 299 + "m",
]


def results(**options):
    return calm(dict.fromkeys(LABELS, 1e-5), grid(mode=["@SUM(1)", "[a](b)"], size=[1]), **options)


def test_in_the_terminal():
    text = results().render()
    assert "\x1b" not in text and "[red]\\x1b[2J" in text


def test_in_csv():
    rows = list(csv.DictReader(io.StringIO(results().render("csv"))))
    assert (rows[0]["runtime"], rows[0]["mode"]) == ("'=cmd()", "'@SUM(1)")
    assert not any(cell.startswith(("=", "+", "@")) for row in rows for cell in row.values())


def test_in_markdown():
    html = MarkdownIt("commonmark").enable("table").render(results().render("markdown"))
    assert "<td>&lt;b&gt;x&lt;/b&gt;|*y*</td>" in html and "[a](b)" in html
    assert not any(tag in html for tag in ("<b>", "<em>", "<a "))


@pytest.mark.slow
def test_in_plots_and_their_file_names():
    report = benchbench.report(results(plot={"kind": "heatmap", "x": "mode"}, scenario="../$\\up$"), "out")
    assert len(set(report.files)) == len(LABELS) + 2
    assert set(Path().rglob("*")) == {Path("out"), Path("out/.benchbench-files"), *report.files}
    assert all(path.parent == Path("out") for path in report.files)


@given(st.lists(st.text(), min_size=1, max_size=3), st.lists(st.text(), min_size=1, max_size=3))
def test_file_names_are_plain_and_distinct(first, second):
    assert re.fullmatch(r"[\w=,+~][\w=,+~.-]{0,120}", file_name(*first), re.ASCII)
    assert (file_name(*first).lower() == file_name(*second).lower()) == (first == second)
