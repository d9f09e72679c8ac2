"""Nobody is called wrong on the word of one judge."""

import numpy as np
import pytest
from support import model_file, run, runtime, saved

import benchbench

pytestmark = pytest.mark.slow

# onnx.reference takes a momentum for a sign of training, and onnxruntime and OpenVINO rightly do not.
NORMALIZING = """g (float[2,3,4] X) => (float[2,3,4] Y) <float[3] a = {1, 2, 3}, float[3] b = {0.5, 1, 2}>
    { Y = BatchNormalization <momentum = 0.8> (X, a, b, b, a) }"""
# Only onnxruntime has this operator.
INVERSE = "g (float[2,2] X) => (float[2,2] Y) { Y = com.microsoft.Inverse(X) }"


def test_two_runtimes_that_agree_overrule_the_reference():
    results = run(model_file(NORMALIZING, opset=13))
    assert [(e.status, e.checked_against) for e in results.estimates] == [
        ("ok", "openvino"),
        ("ok", "onnxruntime"),
    ]
    assert results.exit_status(strict=True) == 0
    (overruled,) = run("m.onnx", "reference").estimates
    assert overruled.status == "mismatch" and "against onnxruntime and openvino" in overruled.reason


def test_a_reference_that_contradicts_the_declared_shape_has_no_vote():
    """onnx.reference stacks a loop's rows along the wrong axis."""
    model_file("""g (float[2,3] X) => (float[4,2,3] Y) <int64 n = {4}, bool go = {1}> {
        Y = Loop(n, go) <body = b (int64 i, bool c) => (bool d, float[2,3] row)
            { d = Identity(c)  row = Neg(X) }>
    }""")
    assert [e.checked_against for e in run("m.onnx").estimates] == ["openvino", "onnxruntime"]


def test_a_wrongly_declared_shape_does_not_silence_the_references():
    model_file("g (float[n] X) => (float[1] Y) { Y = Abs(X) }")
    results = run("m.onnx", ["onnxruntime", runtime("y += 1")], select="n=4")
    assert [e.status for e in results.estimates] == ["ok", "mismatch"]
    assert results.estimates[0].checked_against == "onnx.reference"


def test_what_nothing_can_settle_is_timed_and_disputed():
    text = f"[model]\nfile = '{model_file(INVERSE)}'\n[inputs.X]\nvalues = [[2, 0], [0, 4]]\n"
    mine = runtime("y = np.linalg.inv(x) * np.float32(1.1)")
    results = run(saved(text), mine)
    (e,) = results.estimates
    assert (e.status, e.disputed_by, e.checked_against) == ("ok", "onnxruntime", None) and e.median_s
    assert (e.relative_error, e.cosine) == pytest.approx((0.1, 1))
    assert (
        "disputed" in results.render() and "10% of the output" in e.reason and "[check.expected]" in e.reason
    )
    assert (results.exit_status(), results.exit_status(strict=True)) == (0, 3)
    checked = benchbench.check("small.toml", runtimes=mine)
    assert [finding.verdict for finding in checked.findings] == ["DISPUTED"]
    assert (checked.exit_status(), checked.exit_status(strict=True)) == (3, 3)

    np.save("y.npy", np.diag([0.5, 0.25]).astype(np.float32))
    (e,) = run(saved(text + "[check.expected]\nY = 'y.npy'"), mine).estimates
    assert e.status == "mismatch" and "golden file" in e.reason
    assert all(way in e.reason for way in ("rtol", "[check.expected]", "--check warn"))


@pytest.mark.parametrize("body", ["y = np.linalg.inv(x)[:1]", "y = np.linalg.inv(x) + (len(calls) > 1)"])
def test_one_reference_is_enough_against_a_runtime_that_contradicts_the_model_or_itself(body):
    assert run(model_file(INVERSE), runtime(body)).estimates[0].status == "mismatch"


def test_a_half_precision_variant_is_fed_its_own_types_and_shows_its_error():
    weights = np.random.default_rng(0).normal(size=(64, 64))
    for name, kind, dtype in (("full", "float", np.float32), ("half", "float16", np.float16)):
        graph = f"g ({kind}[1,64] X) => ({kind}[1,64] Y) {{ Y = MatMul(X, W) }}"
        model_file(graph, f"{name}.onnx", W=weights.astype(dtype))
    results = run("full.onnx", ["onnxruntime", "half=onnxruntime,model=half.onnx"])
    half = results.estimates[1]
    assert half.status == "ok" and half.speedup and 1e-5 < half.relative_error < 1e-3
    assert "error 0.0" in results.render() and "cosine" in results.render()


@pytest.mark.parametrize(
    ("variant", "words"),
    [("float[4] Z", "takes an input 'Z', which m.onnx does not feed"), ("uint8[4] X", "takes 'X' as uint8")],
)
def test_a_variant_that_cannot_be_fed_is_refused(variant, words):
    model_file("g (float[4] X) => (float[4] Y) { Y = Abs(X) }")
    model_file(f"g ({variant}) => (float[4] Y) {{ Y = Cast <to = 1> ({variant[-1]}) }}", "other.onnx")
    with pytest.raises(benchbench.BenchbenchError, match=f"runtime 'v': 'other.onnx' {words}"):
        run("m.onnx", "v=onnxruntime,model=other.onnx")
