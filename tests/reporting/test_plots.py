from pathlib import Path

import pytest
from figures import assert_legible, texts, title
from synthetic import calm, grid

import benchbench

T = 1e-5
TWO = {"onnxruntime": T, "mine": T / 2}
FORESTS = grid(trees=[10, 100], features=[4, 64], batch=[1, 32])
HEATMAP = {"kind": "heatmap", "x": "features", "y": "batch", "rows": "trees"}
LONG = "a-rather-long-label-for-a-runtime-with-options,optimize=off,"

pytestmark = pytest.mark.slow


def test_lines_are_named_at_their_ends_and_only_the_extremes_have_figures():
    def truths(axes):
        base = "unsupported" if axes["dtype"] == "bf16" else T
        return {"onnxruntime": base, "mine": T * axes["size"] / 300, "twin": 1.5 * T}

    figure = calm(truths, grid(dtype=["f32", "bf16"], size=[10, 100, 1000])).figures()["s.lines"]
    times, speedups, without_a_baseline = figure.axes
    assert title(figure) == "mine is the fastest in 4 of 6 cases"
    assert times.get_title("left") == "dtype = f32: mine is the fastest in 2 of 3 cases"
    assert {text.get_text() for text in speedups.texts} == {"mine", "twin", "30× faster", "3.3× slower"}
    assert {text.get_text() for text in without_a_baseline.texts} == {"mine", "twin"}
    assert sum(text.count("unsupported") for text in texts(figure)) == 1
    assert_legible(figure)


def test_heatmaps_have_text_in_every_cell_and_share_their_colours():
    def truths(axes):
        return {
            "onnxruntime": T,
            "mine": "timeout" if axes == FORESTS[-1] else T / 2,
            "slow": T * axes["trees"],
        }

    figures = calm(truths, FORESTS, plot=HEATMAP).figures()
    assert list(figures) == ["s.winners", "s.heatmap.mine", "s.heatmap.slow", "s.heatmap.onnxruntime"]
    mine, slow = figures["s.heatmap.mine"], figures["s.heatmap.slow"]
    assert [len(axes.texts) for axes in mine.axes] == [4] * 4 and texts(mine).count("timeout") == 2
    assert title(slow) == "onnxruntime is faster than slow in all 8 cases"
    assert title(figures["s.heatmap.onnxruntime"]).startswith("onnxruntime takes ")
    palest = [figure.axes[0].collections[0].get_array().min() for figure in (mine, slow)]
    assert palest[0] > palest[1]
    for figure in figures.values():
        assert_legible(figure)


def test_the_map_of_winners_shows_ties_as_ties_and_no_wrong_output_wins():
    def truths(axes):
        return {"a": T, "b": T * axes["size"] / 2, "wrong": T / 100, "slow": 3 * T}

    results = calm(truths, grid(size=[1, 2, 3, 4]), settings={"check": "warn"})
    for process_run in results.recording.process_runs:
        process_run.status = "mismatch" if process_run.runtime == "wrong" else "ok"
        if (process_run.runtime, process_run.axes["size"]) == ("b", 4):
            process_run.samples["seconds"] *= 0.3 * 2**process_run.pass_
    figure = results.figures()["s.winners"]
    first, tie, third, noisy = (text.get_text().split("\n") for text in figure.axes[0].texts)
    assert (first, third) == (["b", "2.0× faster"], ["a", "1.5× faster"])
    assert (sorted(tie), sorted(noisy)) == (["a", "b", "tie:"], ["a", "b", "unclear:"])
    assert_legible(figure)


@pytest.mark.parametrize("factor", [1.07, 2.9, 900])
def test_the_ticks_of_dots_stand_apart(factor):
    results = calm({"onnxruntime": T, LONG: factor * T, "b": T / factor}, grid(mode=["nearest", "linear"]))
    assert_legible(results.figures()["s.dots"])


def test_a_runtime_keeps_its_colour():
    def colour(truths):
        names = calm(truths).figures()["s.lines"].axes[0].texts
        return next(text.get_color() for text in names if text.get_text() == "openvino")

    assert colour({"openvino": T, "a": T}) == colour({"b": T, "numpy": T, "openvino": T})


@pytest.mark.parametrize(
    ("points", "truths"),
    [
        ([{}], {"only": T}),
        ([{}], TWO),
        (grid(mode=["nearest", "linear"]), TWO),
        (grid(size=[0, 1, 2, 4096]), TWO),
        (grid(size=[1, 10, 100]), {f"{LONG}{n}": T * (1 + n / 50) for n in range(8)}),
        (grid(shape=[[1, 2], [3, 4]], flag=[True, False]), TWO),
        (grid(a=[1, 2, 4], b=[1, 2, 4], c=[1, 2, 4, 8]), TWO),
        (grid(a=[1, 2], b=["x", LONG], c=[1, 2], d=[0.1, 0.5], e=[1, 2]), TWO),
        ([{"name": "decode", "M": 1}, {"name": LONG * 2, "K": 5}], TWO),
    ],
    ids=["alone", "no-axis", "text", "zero", "eight", "lists", "three", "five", "named"],
)
def test_any_sweep_gets_a_legible_plot(points, truths):
    figures = calm(truths, points).figures()
    assert 1 <= len(figures) <= 12
    for figure in figures.values():
        assert_legible(figure)


def test_a_comparison_is_drawn_in_the_scenario_s_layout():
    old = calm({"a": T}, FORESTS, plot=HEATMAP)
    new = calm(lambda axes: {"a": T * (2 if axes["batch"] == 1 else 1)}, FORESTS, plot=HEATMAP, seed=1)
    for process_run in new.recording.process_runs:
        process_run.samples["seconds"] *= (
            (0.9, 1.1)[process_run.pass_ % 2] if process_run.axes["batch"] > 1 else 1
        )
    (figure,) = benchbench.compare(old, new).figures().values()
    cells = [text.get_text() for text in figure.axes[1].texts]
    assert [cell[0] == "?" for cell in cells] == [False, False, True, True] and cells[0] == "2.0× slower"
    assert title(figure) == "a is 2.0× slower than before at batch=1"
    assert_legible(figure)


def test_history_is_labelled_by_tag_or_date_and_marks_the_step():
    runs = [
        calm({"a": T}, tag="v1", created="2026-01-01T00:00"),
        calm({"a": 2 * T}, tag="v3", created="2026-01-03T00:00", seed=1),
        calm({"a": T}, created="2026-01-02T00:00", seed=2),
    ]
    figure = benchbench.report(runs, "out").figures()["s.history"]
    assert [t.get_text() for t in figure.axes[0].get_xticklabels()] == ["v1", "2026-01-02 00:00", "v3"]
    assert [text.get_text().split()[-1] for text in figure.axes[0].texts] == ["slower", "a"]
    assert_legible(figure)


def test_a_heatmap_that_mixes_cpus_says_so():
    first, second = calm(TWO, FORESTS, plot=HEATMAP), calm(TWO, FORESTS, cpu="Other", key="n")
    first.footer.machines |= second.footer.machines
    first.recording.process_runs = [
        *(process_run for process_run in first.recording.process_runs if process_run.axes["trees"] == 10),
        *(process_run for process_run in second.recording.process_runs if process_run.axes["trees"] == 100),
    ]
    assert any("mixes CPU models" in text for text in texts(first.figures()["s.heatmap.mine"]))
    assert first.render().count("geometric mean of 4 cases") == 2


def test_svg_and_pdf(cli):
    calm(TWO, path="r.parquet")
    cli("report", "r.parquet", "--plot-format", "svg", "--plot-format", "pdf")
    assert b"<svg" in Path("r/s.lines.svg").read_bytes() and Path("r/s.lines.pdf").read_bytes()[:4] == b"%PDF"


def test_a_heatmap_marks_a_cell_whose_interval_is_wide():
    results = calm(TWO, FORESTS, plot=HEATMAP)
    for process_run in results.recording.process_runs:
        if process_run.runtime == "mine" and process_run.axes == FORESTS[0]:
            process_run.samples["seconds"] *= 1.5**process_run.pass_
    found = texts(results.figures()["s.heatmap.mine"])
    assert sum(text.endswith("*") for text in found) == 2
    assert any("noisy" in text for text in found)


@pytest.mark.parametrize(("unsettled", "marked_times"), [("mine", 1), ("onnxruntime", 0)])
def test_a_speedup_is_marked_if_either_of_its_times_is(unsettled, marked_times):
    results = calm(TWO, FORESTS, plot=HEATMAP)
    for process_run in results.recording.process_runs:
        if process_run.runtime == unsettled and process_run.axes == FORESTS[0]:
            process_run.samples["seconds"][2:] *= 1.2
    shown = texts(results.figures()["s.heatmap.mine"])
    assert sum(text.endswith("× faster*") for text in shown) == 1
    assert sum(text.endswith("µs*") for text in shown) == marked_times
    assert any("unsteady" in text for text in shown)
