"""An element is judged by its own size, and gets room only for the rounding that reaches it."""

import json
import re

import numpy as np
import pytest
from support import DATA, model_file, run, runtime, said, saved

import benchbench

pytestmark = pytest.mark.slow

EXP = 'model.op = "Exp"\ninputs.input = { dtype = "float32", shape = [1000], uniform = [-87, 88] }\n'
NORM = """model = {{ op = "LayerNormalization", opset = 17 }}
inputs.X = {{ dtype = "float32", shape = [4, 768], {} }}
inputs.Scale = {{ dtype = "float32", shape = [768], fill = 1, constant = true }}
"""
ONE_PASS = (
    "m = x.mean(1, keepdims=True); y = (x - m) / np.sqrt((x * x).mean(1, keepdims=True) - m * m + 1e-5)"
)


def verdicts(scenario, runtimes):
    return [finding.verdict for finding in benchbench.check(scenario, runtimes=runtimes).findings]


@pytest.mark.parametrize("check", ["", "check.rtol = 1e-3"])
def test_a_large_neighbour_gives_no_room(check):
    results = run(saved(EXP + check), f"k={DATA / 'planted_bugs.c'},function=exp_ok|exp_garbage")
    assert [e.status for e in results.estimates] == ["ok", "mismatch"]


def test_a_probability_beside_prices_is_checked_and_a_sum_that_cancels_is_not_blamed():
    weights = np.random.default_rng(0).normal(size=(512, 4)).astype(np.float32) * 1e5
    np.save("w.npy", weights)
    model_file(
        "g (float[4000,512] X) => (float[4000,5] Y) "
        "{ prices = MatMul(X, W)  m = ReduceMean <axes = [1]> (X"
        ")  p = Sigmoid(m)  Y = Concat <axis = 1> (prices, p) }",
        opset=13,
        W=weights,
    )
    body = (
        "y = np.hstack([x[:, ::-1] @ np.load('w.npy')[::-1], {} / (1 + np.exp(-x.mean(1, keepdims=True)))])"
    )
    right, wrong = runtime(body.format(1), "right.py"), runtime(body.format(0.99), "wrong.py")
    first, second = benchbench.check("m.onnx", runtimes=[right, wrong]).findings
    assert first.verdict == "PASS" and first.max_error > 0.1
    assert second.verdict == "REVIEW" and "4,000 of 20,000 values are off" in second.reason


def test_the_truth_is_computed_in_float64_and_a_nan_is_named():
    exact = runtime(
        "w = x.astype(float); y = ((w - w.mean(1)[:, None]) / np.sqrt(w.var(1)[:, None] + 1e-5)).astype('f')"
    )
    (flat,) = benchbench.check(saved(NORM.format("fill = 1234.567")), runtimes=exact).findings
    assert (flat.verdict, flat.max_error, flat.checked_against) == ("PASS", 0, "onnx.reference")
    (offset,) = benchbench.check(
        saved(NORM.format("normal = [40000, 1]")), runtimes=runtime(ONE_PASS)
    ).findings
    assert offset.verdict == "REVIEW" and "values are NaN, and should not be" in offset.reason


def test_a_nan_is_named_with_its_input_on_the_terminal_alone():
    model_file("g (float[3] X) => (float[3] Y) { s = Sigmoid(X)  Y = Sqrt(s) }")
    mine = runtime("y = np.sqrt(1 / (1 + np.exp(-x)) - np.float32(2**-24))")
    checked = benchbench.check(
        saved("model.file = 'm.onnx'\ninputs.X.values = [0, -18.25, 1]"), runtimes=mine
    )
    assert "1 of 3 values are NaN, and should not be, first at element 1" in checked.findings[0].reason
    assert "where X is -18.25" in said(checked.render()) and "18.25" not in checked.render("json")


def test_an_error_far_beyond_the_gap_between_two_references_is_wrong():
    """OpenVINO adds these integers in float32, so no two references agree exactly."""
    text = 'model.op = "MatMulInteger"\ninputs.A = { dtype = "uint8", shape = [2, 768], fill = 255 }\n'
    text += 'inputs.B = { dtype = "int8", shape = [768, 16], fill = 127, constant = true }'
    body = (
        "def load(model, threads):\n    import numpy\n    return lambda _: [numpy.full((2, 16), {}, 'int32')]"
    )
    right, halved = (
        saved(body.format(255 * 127 * 768), "right.py"),
        saved(body.format(6_000_000), "halved.py"),
    )
    assert verdicts(saved(text), [right, halved]) == ["PASS", "REVIEW"]


def test_a_value_outside_the_range_fails_a_check_and_is_a_doubt_in_a_run():
    saved('model.op = "Tanh"\ninputs.input = { dtype = "float32", values = [0.5, 12.5] }')
    spec = f"k={DATA / 'planted_bugs.c'},function=tanh_above1"
    checked = benchbench.check("small.toml", runtimes=spec)
    assert checked.exit_status() == 1
    assert (
        "outside [-1, 1], the range of Tanh, first at element 1, which is 1.000002, where input is 12.5"
        in said(checked.render())
    )
    results = run("small.toml", spec)
    assert results.estimates[0].out_of_range == 1 and results.exit_status(strict=True) == 3
    assert "k leaves the function's range" in said(results.render())


def test_the_conclusion_gives_the_gap_and_the_room_of_a_quantized_model():
    model_file(
        "g (float[999] X) => (float[999] Y) "
        "{ q, s, z = DynamicQuantizeLinear(X)  Y = DequantizeLinear(q, s, z) }"
    )
    checked = benchbench.check("m.onnx", runtimes=runtime("y = x.copy()"))
    assert "Every output is right" not in checked.render() and checked.exit_status() == 0
    assert re.search(r"mine.py is 0\.\d+% off .* coarse arithmetic allows 5", said(checked.render()))
    assert json.loads(checked.render("json"))[0]["allowed_share"] == 0.05


def test_a_short_table_has_the_failures_first():
    saved(
        EXP.replace("[1000]", '["$size"]').replace("Exp", "Neg").replace("input =", "X =")
        + f"axes.size = {[*range(1, 23)]}"
    )
    mine = runtime("y = -x * np.float32(1 + 2e-5 * (x.size < 22)); y[21:] = np.nan")
    lines = benchbench.check("small.toml", runtimes=mine).render().splitlines()
    assert lines[1].startswith("size=22") and "REVIEW" in lines[1]
