"""run --layers and check --layers."""

import json
import shutil
from pathlib import Path

import pytest
from layered import SECRET, network
from support import ROOT, run, said, saved

import benchbench
from benchbench import BenchbenchError

pytestmark = pytest.mark.slow

PACKED = (
    "mine=packed.c,function=multiply,setup=pack,setup.arguments=B B.shape[0] B.shape[1],arguments=state "
    "A Y A.rows"
)
# It sleeps 1 ms for each Relu, unless it fuses them, and `product` ms for each MatMul.
SLEEPING = """
import time, onnx
from onnx.reference import ReferenceEvaluator
def load(model, threads, product="4", fuses="", broken=""):
    parsed = onnx.load_from_string(model)
    ops = [node.op_type for node in parsed.graph.node]
    ms = float(product) * ops.count("MatMul") + (0 if fuses and len(ops) > 1 else ops.count("Relu"))
    for node in parsed.graph.node:
        if node.op_type == "Relu" and (broken == "always" or (broken == "fused" and len(ops) > 1)):
            node.op_type = "Abs"
    evaluator = ReferenceEvaluator(parsed)
    def run(feeds):
        time.sleep(ms / 1000)
        return evaluator.run(None, feeds)
    return run
"""


@pytest.fixture(autouse=True)
def files(write):
    network()
    write("sleeping.py", SLEEPING)


def layers(runtimes, *select, scenario="m.onnx", **options):
    return run(scenario, runtimes, layers=True, select=["batch=1", *select], **options)


def by_case(results, runtime):
    rows = (row for row in json.loads(results.render("json")) if row["runtime"] == runtime)
    return {" ".join(str(row["axes"].get(axis, "")) for axis in ("op", "layer")).strip(): row for row in rows}


def test_the_estimate_is_the_models_time_with_the_faster_layers(exact_clock):
    results = layers(["old=sleeping.py", "new=sleeping.py,product=1"], "op=MatMul", repeat=3, plots=True)
    old, new = by_case(results, "old"), by_case(results, "new")
    assert list(old) == ["model", "MatMul 1x8 8x8", "MatMul 1x8 8x4"]
    assert [row["layer_count"] for row in old.values()] == [None, 2, 1]
    assert old["model"]["median_s"] == pytest.approx(0.014, rel=0.01) and old["model"]["estimated_s"] is None
    assert old["MatMul 1x8 8x8"]["layer_share"] == pytest.approx(8 / 14, rel=0.01)
    whole = new["model"]
    assert whole["estimated_low_s"] <= whole["estimated_s"] <= whole["estimated_high_s"]
    assert whole["estimated_s"] == pytest.approx(0.005, rel=0.01)
    text = said(results.render())
    assert (
        "With new for its 3 MatMuls, the model would take about 5.00 ms in place of 14.0 ms (an estimate"
        in text
    )
    assert "add up to 86% on old and 60% on new. Timed: 3 nodes in 2 layers." in text
    assert "2 nodes with no real work and 2 nodes of other layers" in text
    assert [path.name for path in results.path.with_suffix("").glob("*.png")] == ["m.layers.png"]


def test_layers_that_add_up_to_more_than_the_model_are_weighed_by_their_shares(exact_clock):
    results = layers(["old=sleeping.py,fuses=1,product=1", "new=sleeping.py,product=0.5"], repeat=3)
    old = by_case(results, "old")
    assert list(old)[-1] == "MatMul 1x8 8x4"  # the lightest
    assert old["model"]["covered_share"] == pytest.approx(5 / 3, rel=0.01)
    assert by_case(results, "new")["model"]["estimated_s"] == pytest.approx(0.003 * 3.5 / 5, rel=0.01)
    assert by_case(results, "new")["model"]["estimated_high_s"] == pytest.approx(0.0035, rel=0.01)  # unfused
    assert "fuses layers" in said(results.render("markdown"))


def test_a_kernel_runs_the_layers_that_it_fits_and_gets_an_estimate():
    shutil.copy(ROOT / "docs/examples/packed.c", ".")
    rows = by_case(layers(["onnxruntime", PACKED]), "mine")
    assert {name: row["status"] for name, row in rows.items()} == {
        **dict.fromkeys(("model", "Relu 1x8"), "unsupported"),
        **dict.fromkeys(("MatMul 1x8 8x8", "MatMul 1x8 8x4"), "ok"),
    }
    assert rows["model"]["estimated_s"] > 0
    with pytest.raises(BenchbenchError, match=r"fits no layer\. In .*op=MatMul.*'A\.row'"):
        layers(["onnxruntime", PACKED.removesuffix("s")])


def test_op_keeps_a_kernel_from_layers_that_only_have_its_arguments(write):
    write("relu.c", "void f(const float *x, float *y, long n) { while (n--) y[n] = x[n] > 0 ? x[n] : 0; }")
    text = 'model.text = "g (float[8] x) => (float[8] y) { a = Neg (x) y = Relu (a) }"'
    found = benchbench.check(saved(text), runtimes=["any=relu.c", "own=relu.c,op=Relu"], layers=True).findings
    assert [(row.runtime, row.op, row.verdict) for row in found if row.node] == [
        *(("any", "Neg", "REVIEW"), ("own", "Neg", "unsupported")),
        *(("any", "Relu", "PASS"), ("own", "Relu", "PASS")),
    ]


def test_a_wrong_layer_gives_no_estimate_and_the_wrong_model_points_to_check():
    results = layers(["onnxruntime", "bad=sleeping.py,broken=always"], "op=Relu")
    assert results.exit_status() == 1 and by_case(results, "bad")["model"]["estimated_s"] is None
    assert "'benchbench check --layers' finds the node" in said(results.render())


def test_check_names_the_first_wrong_node_and_errors_do_not_pile_up(cli):
    command = "check", "m.onnx", "--select", "batch=2", "--runtime", "bad=sleeping.py,product=0,broken=always"
    assert "Add --layers to find the node" in said(cli(*command, status=1).stdout)
    checked = benchbench.check("m.onnx", select="batch=2", runtimes=command[-1], layers=True)
    rows = json.loads(checked.render("json"))
    assert [row["node"] for row in rows if row["verdict"] != "PASS"] == [None, "b", "d"] and len(rows) == 8
    assert "The first node in which bad is wrong is b (Relu)." in said(checked.render())
    assert "The largest relative errors of bad are" in said(checked.render("markdown"))


def test_a_fault_that_only_the_whole_model_has_still_fails():
    checked = benchbench.check(
        "m.onnx", select="batch=2", runtimes="bad=sleeping.py,broken=fused", layers=True
    )
    assert checked.exit_status() == 1 and "bad is right in every node alone" in said(checked.render())


def test_a_gate_and_a_race_of_two_builds_work_on_layers(exact_clock, write):
    gate = '[[gates]]\nruntime = "new"\nwhere.op = "Relu"\nmin_speedup = 2'
    scenario, runtimes = (
        saved(f'model.file = "m.onnx"\n{gate}'),
        ["old=sleeping.py", "new=sleeping.py,product=1"],
    )
    assert layers(runtimes, "op=Relu", scenario=scenario, repeat=3).conclusion.failures == ["1 gate failed"]
    layers("sleeping.py", "layer=1x8,1x8 8x4", repeat=3)
    write("sleeping.py", SLEEPING.replace('product="4"', 'product="8"'))
    changes = layers("sleeping.py", "layer=1x8,1x8 8x4", repeat=3, against="last").comparison.changes
    assert {change.axes["op"]: change.verdict for change in changes} == {
        "model": "slower",
        "MatMul": "slower",
        "Relu": "same",
    }


def test_an_attention_score_that_underflows_a_little_early_is_right(write):
    flushing = """
        import numpy as np
        def load(model, threads):
            return lambda feeds: [np.where(feeds["X"] < {}, 0, np.exp(feeds["X"]))]
    """
    text = 'model.op = "Softmax"\ninputs.X = { dtype = "float32", values = [0, -87.2, -80] }'
    runtimes = [write(f"{name}.py", flushing.format(x)) for name, x in (("near", -87), ("far", -70))]
    assert [row.verdict for row in benchbench.check(saved(text), runtimes=runtimes).findings] == [
        "PASS",
        "REVIEW",
    ]


def test_nothing_that_is_shared_holds_a_weight_or_an_activation(cli):
    results = layers(
        ["onnxruntime", "bad=sleeping.py,broken=always"], input={"x": [[-7.654321] * 8]}, output="r.parquet"
    )
    cli("report", "r.parquet", "-o", "page")
    shared = [results.render("markdown"), results.render("json"), results.samples().to_csv()]
    shared += [path.read_text() for path in Path("page").glob("*.html")]
    assert len(shared) == 4 and not any(str(SECRET)[:7] in text for text in shared)
    assert {path.suffix for path in Path().rglob("*") if path.is_file()} <= {
        "",
        ".onnx",
        ".py",
        ".parquet",
        ".png",
        ".html",
    }
