"""Every output shows the same caveats."""

from support import said
from synthetic import calm, grid

import benchbench
from benchbench.analysis import caveats
from benchbench.common.enums import RowFlag


def test_a_caveat_reaches_the_terminal_markdown_the_page_and_the_plots():
    results = calm({"base": 2e-3, "mine": 1e-3})
    for process_run in results.recording.process_runs:
        if process_run.runtime == "mine":
            process_run.flags.add(RowFlag.UNTIMED_WORK)
            process_run.setup.settings["untimed"] = "the labels"
    found = caveats.of(results.estimates, results.footer)
    assert found == [
        caveats.Flagged(("mine",), RowFlag.UNTIMED_WORK),
        caveats.UntimedPart("mine", "the labels"),
    ]
    figures = [
        said(" ".join(text.get_text() for text in figure.texts)) for figure in results.figures().values()
    ]
    page = benchbench.report(results, "page").page.read_text()
    for output in (said(results.render()), results.render("markdown"), page, *figures):
        assert "mine: its time leaves out the labels." in output and "untimed work" in output


def test_a_title_is_one_finding():
    def title(truths):
        (figure, *_) = calm(truths, grid(size=[1, 2, 3, 4])).figures().values()
        return figure.texts[0].get_text()

    assert title({"base": 2e-3, "mine": 1e-3}) == "mine is 2.0× faster than base"
    assert (
        title(lambda axes: {"base": 1.5e-3, "mine": axes["size"] * 1e-3})
        == "base is faster than mine in 3 of 4 cases"
    )


def test_each_scenario_of_a_page_has_its_own_answer_and_picture():
    runs = [
        calm({"base": 2e-3, "mine": 1e-3}, scenario="first"),
        calm({"base": 1e-3, "mine": 3e-3}, scenario="second"),
    ]
    _, first, second = benchbench.report(runs, "page").page.read_text().split("<section>")
    for section, words in ((first, "2.0× faster"), (second, "3.0× slower")):
        unfolded = section.partition("<details>")[0]
        assert words in unfolded and "<img" in unfolded
