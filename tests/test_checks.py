"""Wrong outputs are caught, and right ones are only called so against something independent."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import ABS, run, runtime, saved

import benchbench
from benchbench.worker import accuracy

WRONG = {
    "shape": ("y = y[None]", "shape [1, 4], expected [4]"),
    "dtype": ("y = y.astype(np.float64)", "dtype float64, expected float32"),
    "nan": ("y[:] = np.nan", "is nan"),
    "last": ("y[-1] += 1", "1 of 4 values are off"),
    "count": ("return [y, y]", "2 outputs, expected 1"),
    "input": ("np.abs(x, out=x)", "changed its input 'X'"),
    "later": ("y += len(calls) > 1", "values are off"),
}
NEGPOS = """
    runtimes = ["onnxruntime"]
    [model]
    op = "NegPos"
    domain = "ai.onnx.contrib"
    custom_ops = "{}"
    [inputs]
    X = {{ dtype = "float32", values = [[-1, 2]] }}
    [outputs]
    negative = {{ dtype = "float32" }}
    positive = {{ dtype = "float32" }}
"""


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


def test_the_end_of_a_large_output_is_looked_at():
    want = np.ones(1_000_003, np.float32)
    got = want.copy()
    got[-1] = 1.01
    assert "element 1000002" in accuracy.compare(got, want, {})["problem"]


def test_tolerances_follow_the_dtype_and_the_scale():
    def passes(got, want, dtype, **limits):
        return not accuracy.compare(np.array(got, dtype), np.array(want, dtype), limits)["problem"]

    assert passes([1.003], [1], "float16") and not passes([1.003], [1], "float32")
    assert not passes([2e-9, 1e-9], [1e-9, 1e-9], "float32")
    assert not passes([2**62 + 1], [2**62], "int64")
    assert not passes([np.inf, 1], [-np.inf, 1], "float32") and passes([np.inf, 1], [np.inf, 1], "float32")
    assert passes([1.1], [1], "float32", atol=0.2)
    assert not passes([1.1], [1], "float32", atol=0.2, max_mean_error=0.05)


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


def test_a_custom_op_is_unchecked_until_it_has_golden_files():
    text = NEGPOS.format("onnxruntime_extensions")
    results = run(saved(text))
    assert results.estimates[0].is_unchecked and "UNCHECKED" in results.render()
    assert (results.exit_status(), results.exit_status(strict=True)) == (0, 3)
    assert "sha256:" in results.recording.visits[0].runtime_settings
    assert {finding.verdict for finding in benchbench.check("small.toml").findings} == {"UNCHECKED"}

    np.save("negative.npy", np.array([[-1, 0]], np.float32))
    onnx.save_tensor(onnx.numpy_helper.from_array(np.array([[0, 3]], np.float32)), "positive.pb")
    saved(text + '    [check.expected]\n    negative = "negative.npy"\n    positive = "positive.pb"')
    assert [(f.verdict, f.max_error, f.mean_error) for f in benchbench.check("small.toml").findings] == [
        ("PASS", 0, 0),
        ("REVIEW", 1, 0.5),
    ]


@pytest.mark.parametrize("library", ["lib/missing.so", "no_such_package"])
def test_a_missing_library_is_unavailable(library):
    results = run(saved(NEGPOS.format(library)))
    assert results.estimates[0].status == "unavailable" and results.exit_status() == 0


def test_a_runtime_is_never_its_own_judge():
    assert run(saved(), "reference").estimates[0].checked_against == "onnxruntime"


def test_check_saves_outputs_and_pictures(cli):
    done = cli(
        "check", "srcnn", "--select", "side=8", "--runtime", "onnxruntime", "-o", "out", "--format", "json"
    )
    assert [row["verdict"] for row in json.loads(done.stdout)] == ["PASS"]
    (array,), (picture,) = Path("out").glob("*.npy"), Path("out").glob("*.png")
    assert np.load(array).shape == (1, 3, 16, 16) and picture.read_bytes().startswith(b"\x89PNG")


def test_a_judge_that_contradicts_the_model_s_types_is_passed_over():
    """onnx.reference answers this one with a list, where the model declares a tensor."""
    findings = benchbench.check(benchbench.new("Optional"), runtimes="onnxruntime").findings
    assert {finding.verdict for finding in findings} <= {"PASS", "UNCHECKED"}
