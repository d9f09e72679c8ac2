"""Which layers a model has, and what each one's case holds."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from layered import SECRET, network
from support import built, model_file, saved

import benchbench
from benchbench import BenchbenchError, models
from benchbench.options.commands import CheckOptions
from benchbench.options.settings import Settings
from benchbench.planning.job import plan_job

pytestmark = pytest.mark.slow


def cases(model, runtimes=("onnxruntime",), **options):
    return [one.case for one in plan_job([model], runtimes, Settings(layers=True, **options)).cases]


def counts(found):
    return {f"{case.axes['op']} {case.axes['layer']}": case.layer_count for case in found[1:]}


def test_each_distinct_layer_is_a_case_with_the_values_that_reach_it():
    whole, *layers = found = cases(network(), select="batch=2", input={"x": np.ones((2, 8)).tolist()})
    assert whole.axes == {"batch": 2, "op": "model"} and whole.layer_count is None
    assert counts(found) == {"MatMul 2x8 8x8": 2, "Relu 2x8": 2, "MatMul 2x8 8x4": 1}
    assert whole.layer_tally == {"working": 5, "idle": 2, "uncut": 0}  # Shape and Reshape
    model, fed = built(models.plan(layers[0]))
    assert [*model.graph.node[0].input, *model.graph.node[0].output] == ["A", "B", "Y"]
    assert list(fed) == ["A"] and [weight.name for weight in model.graph.initializer] == ["B"]
    weights = onnx.numpy_helper.to_array(onnx.load("m.onnx").graph.initializer[0])
    np.testing.assert_allclose(built(models.plan(layers[1]))[1]["X"], np.ones((2, 8)) @ weights, rtol=1e-5)


def test_layers_of_the_same_shapes_are_named_by_what_differs():
    graph = """g (float[2, 2] x) => (float[2, 2] y) {
        two = Constant <value = float {2}> ()
        three = Constant <value = float {3}> ()
        a = Softmax <axis = 0> (x)
        b = Softmax <axis = 1> (a)
        turned = Transpose (w)
        c = MatMul (b, turned)
        d = MatMul (c, c)
        e = Pow (d, two)
        y = Pow (e, three)
    }"""
    assert list(counts(cases(model_file(graph, w=np.eye(2, dtype="f"))))) == [
        *("Softmax 2x2 axis(0)", "Softmax 2x2 axis(1)", "MatMul 2x2 2x2 constant(B)", "MatMul 2x2 2x2"),
        *("Pow 2x2 scalar", "Pow 2x2 scalar (2)"),
    ]


def test_a_subgraph_gets_what_it_takes_from_outside_and_a_sequence_is_left_to_the_whole_model():
    graph = """g (float[4] x, bool c) => (float[4] y) {
        a = Neg (x)
        b = If (c) <then_branch = t () => (float[4] p) { p = Abs (a) },
                    else_branch = e () => (float[4] q) { q = Exp (a) }>
        s = SequenceConstruct (a, b)
        zero = Constant <value = int64 {0}> ()
        y = SequenceAt (s, zero)
    }"""
    whole, *layers = cases(model_file(graph))
    assert [case.axes["op"] for case in layers] == ["Neg", "If"] and whole.layer_tally["uncut"] == 2
    checked = benchbench.check("m.onnx", runtimes="onnxruntime", layers=True)
    assert [(found.node, found.verdict) for found in checked.findings] == [
        (node, "PASS") for node in (None, "a", "b")
    ]
    assert "2 nodes with a sequence" in checked.render()


def test_a_classifiers_maps_of_scores_are_no_layer():
    graph = """g (float[1, 2] x) => (seq(map(int64, float)) z) {
        y = Softmax (x)
        z = ai.onnx.ml.ZipMap <classlabels_int64s = [0, 1]> (y)
    }"""
    assert list(counts(cases(model_file(graph)))) == ["Softmax 1x2"]


def test_a_selection_keeps_the_whole_model_and_a_wrong_one_names_the_choices():
    found = cases(network(), select=["batch=1", "op=MatMul", "layer=1x8 8x4"])
    assert [case.name for case in found] == ["batch=1,op=model", "batch=1,op=MatMul,layer=1x8 8x4"]
    with pytest.raises(BenchbenchError, match=r"no layer with op=Matmul\. Did you mean 'MatMul'"):
        cases("m.onnx", select=["batch=1", "op=Matmul"])
    with pytest.raises(BenchbenchError, match=r"no axis 'op'\. Add --layers"):
        benchbench.run("m.onnx", select=["batch=1", "op=MatMul"])


@pytest.mark.parametrize(
    ("cache_mib", "options", "cold"),
    [
        (1, {}, ["MatMul"]),
        (64, {}, []),
        (1, {"cache": "warm"}, []),
        (64, {"cache": "cold"}, ["model", "MatMul", "Relu"]),
    ],
)
def test_weights_are_cold_if_the_model_does_not_fit_the_cache(monkeypatch, cache_mib, options, cold):
    monkeypatch.setenv("BENCHBENCH_CPU_CACHE_MIB", str(cache_mib))
    graph = "g (float[1, 600] x) => (float[1, 600] y) { a = MatMul (x, w)\n y = Relu (a) }"
    found = cases(model_file(graph, w=np.ones((600, 600), "f")), **options)
    assert [case.axes["op"] for case in found if case.is_cold] == cold


def test_check_has_a_case_for_every_node():
    options = CheckOptions(network(), layers=True, select="batch=1")
    found = [one.case.axes.get("node") for one in plan_job(["m.onnx"], ["onnxruntime"], options).cases]
    assert found == [None, "a", "b", "c", "d", "shape", "e", "y"]


@pytest.mark.parametrize(
    ("graph", "runtime", "message"),
    [
        ("y = Neg (x)", "onnxruntime,model=m.onnx", "the runtimes run different graphs"),
        (
            "y = com.microsoft.Unknown (x)",
            "onnxruntime",
            "No runtime could give the tensors inside the model",
        ),
        ("y = Identity (x)", "onnxruntime", "no node that does work"),
    ],
)
def test_a_model_that_cannot_be_cut_gets_one_message(cli, graph, runtime, message):
    model_file(f"g (float[4] x) => (float[4] y) {{ {graph} }}")
    done = cli("run", "m.onnx", "--layers", "--runtime", runtime, status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not Path("results").exists()


def test_new_writes_the_shapes_and_none_of_the_weights(cli):
    cli("new", network(), "--layers", "--select", "batch=3")
    Path("m.onnx").unlink()
    assert str(SECRET)[:5] not in Path("m-layers.toml").read_text()
    rows = benchbench.run(
        "m-layers.toml", runtimes="onnxruntime", repeat=1, select="op=MatMul", plots=False
    ).estimates
    assert {(row.case, row.layer_count, row.status) for row in rows} == {
        ("op=MatMul,layer=3x8 8x8", 2, "ok"),
        ("op=MatMul,layer=3x8 8x4", 1, "ok"),
    }
    assert models.plan(cases("m-layers.toml")[0]).stored_names == ["B"]


def test_new_keeps_settings_and_leaves_out_a_layer_whose_attributes_are_data(cli):
    graph = """g (float[1, 2] x) => (float[1, 1] y, float[1, 1] z) {
        lowest = Constant <value = float {-3.4028234e38}> ()
        a = Max (x, lowest)
        b = ai.onnx.ml.Scaler <offset = [0.7391, 2.0], scale = [1.0, 2.0]> (a)
        y, z = Split <axis = 1, num_outputs = 2> (b)
    }"""
    done = cli("new", model_file(graph), "--layers", "-o", "-")
    assert "1 Scaler node" in done.stderr and "0.739" not in done.stdout
    findings = benchbench.check(saved(done.stdout), runtimes="onnxruntime").findings
    assert [(found.output, found.verdict) for found in findings] == [
        (output, "PASS") for output in ("max", "outputs_0", "outputs_1")
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("layers = 3", r"expected a \[\[layers\]\] table"),
        ('model.op = "Abs"\n[[layers]]\nname = "a"', "each layer has its own model"),
        ('[[layers]]\nmodel.op = "Abs"', "layer 1: name: it is missing"),
        ('[[layers]]\nname = "a"\nmodel.file = "m.onnx"', "a layer is one operator"),
        ('[[layers]]\nname = "a"\nmodel.op = "Abs"\n' * 2, "op=Abs,layer=a is listed twice"),
    ],
)
def test_a_bad_table_of_layers_is_refused(text, message):
    with pytest.raises(BenchbenchError, match=message):
        benchbench.check(saved(text))
