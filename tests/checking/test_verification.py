"""Wrong outputs are caught."""

import onnx
import pytest
from support import ABS, run, runtime, saved

import benchbench

WRONG = {
    "shape": ("y = y[None]", "shape [1, 4], expected [4]"),
    "dtype": ("y = y.astype(np.float64)", "dtype float64, expected float32"),
    "nan": ("y[:] = np.nan", "is nan"),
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
