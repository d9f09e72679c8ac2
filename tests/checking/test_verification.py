"""Wrong outputs are caught."""

import onnx
import pytest
from support import ABS, model_file, run, runtime, saved

import benchbench

WRONG = {
    "shape": ("y = y[None]", "shape [1, 4], expected [4]"),
    "dtype": ("y = y.astype(np.float64)", "dtype float64, expected float32"),
    "nan": ("y[:] = np.nan", "4 of 4 values are NaN"),
    "last": ("y[-1] += 1", "1 of 4 values are off"),
    "count": ("return [y, y]", "2 outputs, expected 1"),
    "input": ("np.abs(x, out=x)", "changed its input 'X'"),
    "later": ("y += len(calls) > 1", "values are off"),
}

pytestmark = pytest.mark.slow


def test_each_kind_of_wrong_output_is_a_mismatch_with_no_speedup():
    specs = ["onnxruntime", *(f"{name}={runtime(body, f'{name}.py')}" for name, (body, _) in WRONG.items())]
    results = run(saved(), specs, select="size=4")
    assert results.estimates[0].status == "ok" and results.exit_status() == 1
    for e in results.estimates[1:]:
        assert (e.status, e.median_s, e.speedup) == ("mismatch", None, None)
        assert WRONG[e.runtime][1] in e.reason
    checked = benchbench.check("small.toml", runtimes=specs, select="size=4")
    assert [finding.verdict for finding in checked.findings] == ["PASS"] + ["REVIEW"] * len(WRONG)
    assert checked.exit_status() == 1


def test_an_expected_output_of_nan_proves_nothing():
    text = ABS.replace("Abs", "Log").replace("[axes]", "fill = -1\n[axes]")
    assert {finding.verdict for finding in benchbench.check(saved(text)).findings} == {"UNCHECKED"}


def test_variants_of_a_model_race_and_show_their_error():
    for name, scale in (("exact", 2), ("rough", 2.5)):
        graph = f"g (float[4] X) => (float[4] Y) <float s = {{{scale}}}> {{ Y = Mul(X, s) }}"
        onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {graph}'), f"{name}.onnx")
    results = run("exact.onnx", ["onnxruntime", "int8=onnxruntime,model=rough.onnx"], check="warn")
    rough = results.estimates[1]
    assert rough.status == "mismatch" and rough.speedup and rough.max_error > 0.01
    assert f"wrong by {rough.max_error:.2g}" in results.render() and results.exit_status() == 0


def test_a_wrong_type_gets_the_size_of_its_error_and_advice_that_works():
    mine = runtime("y = y.astype(np.float64) + 1e-7")
    results = run(saved(), mine, select="size=4", check="warn")
    (e,) = results.estimates
    assert e.max_error == pytest.approx(1e-7) and "wrong by 1e-07" in results.render()
    assert "astype('float32')" in e.reason and "rtol and atol" not in e.reason


def test_a_wrong_shape_has_no_size_and_no_tolerance_to_set():
    (e,) = run(saved(), runtime("y = y[None]"), select="size=4", check="warn").estimates
    assert e.max_error is None and "rtol" not in e.reason


def test_the_same_boxes_pass_in_any_order(write):
    graph = """g (float[1,3,4] boxes, float[1,1,3] scores) => (int64[n,3] kept) <int64[1] most = {9}> {
        kept = NonMaxSuppression(boxes, scores, most) }"""
    write(
        "mine.py",
        "import numpy as np\ndef load(model, threads, last):\n"
        "    return lambda feeds: [np.array([[0, 0, 2], [0, 0, 0], [0, 0, int(last)]])]",
    )
    given = ["boxes=[[[0,0,1,1],[2,2,3,3],[4,4,5,5]]]", "scores=0.5"]
    checked = benchbench.check(model_file(graph), runtimes="mine.py,last=1|2", input=given)
    assert [one.verdict for one in checked.findings] == ["PASS", "REVIEW"]
