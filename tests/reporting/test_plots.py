import itertools
from pathlib import Path

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from synthetic import calm, grid

import benchbench

T = 1e-5
TWO = {"onnxruntime": T, "mine": T / 2}
FORESTS = grid(trees=[10, 100], features=[4, 64], batch=[1, 32])
HEATMAP = {"kind": "heatmap", "x": "features", "y": "batch", "rows": "trees"}
LONG = "a-rather-long-label-for-a-runtime-with-options,optimize=off,"

pytestmark = pytest.mark.slow


def texts(artist):
    return [text.get_text().replace("\n", " ") for text in artist.findobj(Text) if text.get_text()]


def assert_legible(figure):
    """All text is inside the figure, and none lies on other text."""
    FigureCanvasAgg(figure).draw()
    shown = [*figure.texts, *(text for legend in figure.legends for text in legend.get_texts())]
    for axes in figure.axes:
        shown += [*axes.texts, axes._left_title]
        if axes.axison:
            shown += [axes.xaxis.label, axes.yaxis.label]
            shown += [t for t in (*axes.get_xticklabels(), *axes.get_yticklabels()) if not t.get_rotation()]
    boxes = [(text.get_text(), text.get_window_extent().padded(-1.5)) for text in shown if text.get_text()]
    assert [name for name, box in boxes if not all(figure.bbox.contains(*c) for c in box.corners())] == []
    assert [(a, b) for (a, one), (b, other) in itertools.combinations(boxes, 2) if one.overlaps(other)] == []


def test_lines_have_a_row_for_each_type_and_say_why_a_speedup_is_missing():
    def truths(axes):
        return {"onnxruntime": "unsupported" if axes["dtype"] == "bf16" else T, "mine": T / 2, "twin": T}

    figure = calm(truths, grid(dtype=["f32", "bf16"], size=[10, 100, 1000])).figures()["s.lines"]
    times, speedups, _, none = figure.axes
    assert (times.get_xscale(), times.get_yscale(), speedups.get_yscale()) == ("log",) * 3
    assert "dtype = f32" in texts(times) and "2.0× faster" in texts(speedups) and "~same" in texts(speedups)
    assert any("onnxruntime, has no time here (unsupported)" in text for text in texts(none))
    assert any("Simulated · 1 thread, pinned" in text for text in texts(figure))
    assert_legible(figure)


def test_heatmaps_annotate_every_cell_on_shared_scales():
    def truths(axes):
        return {"onnxruntime": T, "mine": "timeout" if axes == FORESTS[-1] else T / 2, "slow": 50 * T}

    figures = calm(truths, FORESTS, plot=HEATMAP).figures()
    mine, slow = figures["s.heatmap.mine"], figures["s.heatmap.slow"]
    assert [len(axes.texts) for axes in mine.axes[:4]] == [4] * 4 and texts(mine).count("timeout") == 2
    assert [axes.get_xlim() for axes in mine.axes[4:]] == [axes.get_xlim() for axes in slow.axes[4:]]
    low, high = mine.axes[5].get_xlim()
    assert low * high == pytest.approx(1)
    assert {text.get_color() for text in slow.axes[1].texts} == {"white"}  # on the darkest red
    assert_legible(mine)


@pytest.mark.parametrize("factor", [1.3, 2.9, 4.9, 8.5, 9.9, 29, 900])
def test_the_labels_of_a_colour_bar_stand_apart(factor):
    figure = calm({"onnxruntime": T, "mine": factor * T}, FORESTS, plot=HEATMAP).figures()["s.heatmap.mine"]
    FigureCanvasAgg(figure).draw()
    boxes = [text.get_window_extent() for text in figure.axes[5].get_xticklabels()]
    assert len(boxes) >= 3
    assert min(right.x0 - left.x1 for left, right in itertools.pairwise(boxes)) > 5


def test_a_runtime_keeps_its_colour():
    def colour(truths):
        legend = calm(truths).figures()["s.lines"].legends[0]
        return legend.legend_handles[texts(legend).index("openvino")].get_color()

    assert colour({"openvino": T, "a": T}) == colour({"b": T, "numpy": T, "openvino": T})


@pytest.mark.parametrize(
    ("points", "truths"),
    [
        ([{}], {"only": T}),
        ([{}], TWO),
        (grid(mode=["nearest", "linear"]), TWO),
        (grid(size=[0, 1, 2]), TWO),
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
    assert 1 <= len(figures) <= 8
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
    assert_legible(figure)


def test_history_is_labelled_by_tag_or_date_and_marks_the_step():
    runs = [
        calm({"a": T}, tag="v1", created="2026-01-01T00:00"),
        calm({"a": 2 * T}, tag="v3", created="2026-01-03T00:00", seed=1),
        calm({"a": T}, created="2026-01-02T00:00", seed=2),
    ]
    figure = benchbench.report(runs, "out").figures()["s.history"]
    assert [t.get_text() for t in figure.axes[0].get_xticklabels()] == ["v1", "2026-01-02 00:00", "v3"]
    assert [text.get_text().split()[-1] for text in figure.axes[0].texts] == ["slower"]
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
    assert any("never settles" in text for text in shown)
