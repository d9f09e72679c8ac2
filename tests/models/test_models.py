from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from packaging.version import Version
from support import built, plans, run, saved

import benchbench
from benchbench import BenchbenchError, models
from benchbench.common.dtypes import DTYPES
from benchbench.scenario import catalog, scenario
from benchbench.scenario.cases import expand
from benchbench.worker import tensors

LOOKUP = """<ir_version: 8, opset_import: ["": 18]>
lookup (int64[?, sequence] ids, float[?, sequence] attention_mask) => (float[?, sequence] Y)
<float[5] table = {1, 2, 3, 4, 5}>
{ found = Gather(table, ids)  Y = Mul(found, attention_mask) }"""


@pytest.mark.parametrize("name", catalog.bundled())
def test_bundled_models_pass_the_checker_at_the_lowest_ir(name):
    for case in expand(scenario.load(name), "quick"):
        model, _ = built(models.plan(case))
        onnx.checker.check_model(model, full_check=True)
        assert model.ir_version == onnx.helper.find_min_ir_version_for(model.opset_import)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_element_type_is_built_and_handed_over(dtype):
    if dtype.startswith(("float6_", "int2", "uint2")) and Version(onnx.__version__) < Version("1.24"):
        pytest.skip("it needs a newer onnx")
    text = f'[model]\nop = "Any"\ndomain = "test"\n[inputs.X]\ndtype = "{dtype}"\nshape = [3, 5]\n'
    text += f'[outputs.Y]\ndtype = "{dtype}"\nshape = [3, 5]'
    model, feeds = built(plans(text)[0])
    assert model.graph.output[0].type == model.graph.input[0].type
    back = tensors.read(tensors.write(feeds["X"], "x"))
    assert tensors.name_of(back.dtype) == dtype and back.shape == (3, 5)
    assert back.tolist() == feeds["X"].tolist() and len(set(map(str, back.flat))) > 1


@pytest.mark.slow
def test_optional_constant_and_literal_inputs():
    model, feeds = built(
        plans("""
        [model]
        op = "Clip"
        [inputs]
        input = { dtype = "float32", values = [[1, 5], [9, -2]] }
        max = { dtype = "float32", values = 4, constant = true }
        """)[0]
    )
    assert list(model.graph.node[0].input) == ["input", "", "max"] and list(feeds) == ["input"]
    assert ReferenceEvaluator(model).run(None, feeds)[0].tolist() == [[1, 4], [4, -2]]


def test_several_outputs_get_their_types_from_inference():
    plan = plans("""
        [model]
        op = "TopK"
        [inputs]
        X = { dtype = "float16", shape = [9] }
        K = { dtype = "int64", values = [2], constant = true }
    """)[0]
    assert {name: output.dtype for name, output in plan.outputs.items()} == {
        "Values": "float16",
        "Indices": "int64",
    }


@pytest.mark.slow
def test_a_tensor_attribute():
    model, feeds = built(
        plans("""
        [model]
        op = "ConstantOfShape"
        attributes = { value = { dtype = "int32", values = [7] } }
        [inputs.shape]
        dtype = "int64"
        values = [2]
        """)[0]
    )
    assert ReferenceEvaluator(model).run(None, feeds)[0].tolist() == [7, 7]


def test_the_distribution_can_be_an_axis():
    positive, normal = plans("""
        [model]
        op = "Elu"
        [inputs]
        X = { dtype = "float32", shape = [500], distribution = "$values" }
        [axes]
        values = [{ uniform = [1, 2] }, { normal = [0, 1] }]
    """)
    assert positive.inputs[0].values().min() >= 1 and normal.inputs[0].values().min() < -1


def test_work_is_counted():
    work = plans("""
        [model]
        op = "MatMul"
        [inputs]
        A = { dtype = "float32", shape = [2, 3] }
        B = { dtype = "float32", shape = [3, 5] }
    """)[0].work
    assert (work.flops, work.bytes) == (2 * 2 * 3 * 5, 4 * (6 + 15 + 10))


@pytest.mark.slow
def test_a_model_file_needs_no_scenario_and_names_its_dimensions():
    onnx.save(onnx.parser.parse_model(LOOKUP), "lookup.onnx")
    with pytest.raises(BenchbenchError, match=r"batch, sequence.*--select batch=1 --select sequence=1"):
        run("lookup.onnx")
    results = run("lookup.onnx", "onnxruntime", select=["batch=1,8", "sequence=3"])
    assert [(e.case, e.status, e.checked_against) for e in results.estimates] == [
        (f"batch={batch},sequence=3", "ok", "onnx.reference") for batch in (1, 8)
    ]


def test_masks_are_ones_and_indices_stay_in_their_table():
    _, feeds = built(plans(f"[model]\ntext = '''{LOOKUP}'''\ndims = {{ batch = 4, sequence = 50 }}")[0])
    assert set(feeds["ids"].flat) == {0, 1, 2, 3, 4} and set(feeds["attention_mask"].flat) == {1}


@pytest.mark.slow
def test_external_data_reaches_every_kind_of_runtime(write):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> g (float[2, 64] X) => (float[2, 64] Y) { Y = MatMul(X, W) }'
    )
    weights = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "W"))
    Path("models").mkdir()
    onnx.save(model, "models/m.onnx", save_as_external_data=True, location="weights")
    write("mine.py", "from benchbench.worker.adapters import ort\nload = lambda m, t: ort.load(m, t)")
    checked = benchbench.check("models/m.onnx", runtimes=["onnxruntime", "openvino", "mine.py"])
    assert [finding.verdict for finding in checked.findings] == ["PASS"] * 3
    Path("models/weights").unlink()
    Path("models/m.onnx").touch()
    with pytest.raises(BenchbenchError, match="keeps its weights in 'weights'"):
        run("models/m.onnx")


@pytest.mark.slow
def test_a_file_s_rows_are_sliced_and_rotated(write):
    np.save("rows.npy", np.arange(24, dtype=np.float32).reshape(12, 2))
    text = 'rotate = 3\n[model]\nop = "Abs"\n[inputs.X]\nfile = "rows.npy"\nshape = [4, 2]'
    write(
        "spy.py",
        """
        def load(model, threads):
            def run(feeds):
                with open("seen", "a") as file:
                    print(feeds["X"][0, 0], file=file)
                return [abs(feeds["X"])]
            return run
        """,
    )
    assert run(saved(text), "spy.py", warmup=12).estimates[0].status == "ok"
    seen = Path("seen").read_text().split()
    assert set(seen) == {"0.0", "8.0", "16.0"} and min(map(seen.count, set(seen))) > 3
