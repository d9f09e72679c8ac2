"""An export against the model that it came from."""

import json
import os
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import onnx
import originals
import pytest
import skl2onnx
import uv
from support import model_file, run, said

import benchbench
from benchbench import BenchbenchError
from benchbench.runtimes.index import uv_environment
from benchbench.worker.adapters import matching
from benchbench.worker.adapters.common import BadOption

pytestmark = pytest.mark.filterwarnings("ignore")


def raced(export, **options):
    """Its export is right, and a broken one is caught in the same run."""
    runtimes = ["onnxruntime", f"broken=onnxruntime,model=broken-{export.model}"]
    results = run(export.model, runtimes, original=export.original, inputs=export.inputs, **options)
    assert [(e.runtime, e.status) for e in results.estimates] == [
        ("original", "ok"),
        ("onnxruntime", "ok"),
        ("broken", "mismatch"),
    ]
    assert (
        results.exit_status() == 1
        and "the export differs from the original in" in results.estimates[2].reason
    )
    return results


@pytest.mark.slow
@pytest.mark.parametrize("make", [originals.forest, originals.lightgbm, originals.xgboost])
def test_a_classifier_goes_from_its_two_files_to_one_sentence(make):
    results = raced(make(trees=5))
    answer, broken = results.document().answer
    assert "than the original at batch size 200" in answer and "the labels agree in all 200 rows" in answer
    assert "differs from the original in" in broken and "of 200 rows (" in broken
    agreement = [row["label_agreement"] for row in json.loads(results.render("json"))]
    assert agreement[:2] == [1, 1] and 0 < agreement[2] < 1
    (machine,) = results.footer.machines.values()
    assert machine.facts(results.estimates[0].scenario, "original")["version"][0].isdigit()


@pytest.mark.slow
def test_rows_on_a_threshold_and_ties_are_counted_and_are_no_fault():
    """The tree tests x <= 1.1 + 2^-24 * 1.75, and its export has that rounded up to the next float32."""
    from skl2onnx import to_onnx
    from sklearn.tree import DecisionTreeClassifier

    low = np.float32(1.1)
    high = np.nextafter(low, 2, dtype="f")
    tree = DecisionTreeClassifier().fit([[0], [2]], [0, 1])
    tree.tree_.threshold[0] = high
    Path("m.onnx").write_bytes(to_onnx(tree, np.zeros((1, 1), "f")).SerializeToString())
    tree.tree_.threshold[0] = float(low) + 0.9 * float(high - low)
    joblib.dump(tree, "m.pkl", compress=3)
    np.save("x.npy", np.array([[high], *[[0.5]] * 19], "f"))
    results = run("m.onnx", "onnxruntime", original="m.pkl", input="X=x.npy")
    assert (results.exit_status(), results.estimates[1].label_agreement) == (0, 0.95)
    text = said(results.render())
    assert "of 20 rows, in 1, a value sits on a threshold" in text and "labels agree in 19 of 20 rows" in text
    np.save("x.npy", np.full((20, 1), high))
    checked = benchbench.check("m.onnx", runtimes="onnxruntime", original="m.pkl", input="X=x.npy")
    assert "The export differs from the original." in said(checked.render())


@pytest.mark.slow
def test_tune_counts_the_original():
    export = originals.xgboost(trees=2)
    options = {"inputs": export.inputs, "runtimes": "onnxruntime", "threads": 1, "repeat": 1, "plots": False}
    tuned = benchbench.tune(export.model, original=export.original, **options)
    assert "original" in [
        one["runtime"].split(",")[0].replace("xgboost", "original")
        for one in json.loads(tuned.render("json"))["tried"]
    ]


@pytest.mark.parametrize(
    ("scenario", "options", "words"),
    [
        (
            "m.joblib",
            {},
            "scikit-learn model. Export it to ONNX, and race the two: benchbench run MODEL.onnx --original",
        ),
        ("m.xml", {}, "--runtime openvino,model=m.xml"),
        ("m.onnx", {"runtimes": "torch"}, "Write --original FILE, or torch,model=FILE"),
        ("m.onnx", {"runtimes": "onnxruntime,model=m.joblib"}, "Write sklearn,model=m.joblib"),
        ("m.onnx", {"original": "m.onnx"}, "it is no model of scikit-learn"),
        pytest.param(
            "m.onnx", {"original": "m.joblib"}, "holds a dict, which cannot predict", marks=pytest.mark.slow
        ),
    ],
)
def test_a_file_in_the_wrong_place_is_told_for_what_it_is(scenario, options, words, write):
    model_file("g (float[2] X) => (float[2] Y) { Y = Abs(X) }")
    joblib.dump({}, "m.joblib"), write("m.xml", '<?xml version="1.0"?>\n<net name="n"/>')
    with pytest.raises(BenchbenchError) as error:
        run(scenario, **options)
    assert words in str(error.value)


def wanted(*outputs):
    keys = ("name", "dtype", "shape", "is_label")
    return {"outputs": [dict(zip(keys, one, strict=True)) for one in outputs], "classes": []}


def test_outputs_are_matched():
    scores = np.array([0.25, 0.5])
    two = matching.of_booster(
        wanted(("label", "int64", [None, 1], True), ("p", None, None, False)), scores, True
    )
    assert [one.tolist() for one in two] == [[[0], [0]], [[0.75, 0.25], [0.5, 0.5]]] and two[
        1
    ].dtype == np.float32
    (one,) = matching.of_booster(wanted(("p", "float32", [None, 1], False)), scores, True)
    assert one.tolist() == [[0.25], [0.5]]
    named = wanted(("b", "float32", None, False), ("a", "float32", None, False))
    assert matching.in_order(named, {"a": scores, "b": 2 * scores, "c": scores})[0].tolist() == [0.5, 1]
    with pytest.raises(BadOption, match=r"It gives: x float64\[2\]. The ONNX model gives: b, a"):
        matching.in_order(named, {"x": scores})


@pytest.mark.slow
@pytest.mark.releases
def test_pytorch():
    """BENCHBENCH_TEST_TORCH names a Python that has torch and onnxscript, to save their download."""
    if not (python := os.environ.get("BENCHBENCH_TEST_TORCH")):
        python = os.path.abspath("env/bin/python")
        for words in (
            ["venv", "-p", sys.executable, "env"],
            ["pip", "install", "-p", python, "torch", "onnxscript"],
        ):
            subprocess.run([uv.find_uv_bin(), *words], check=True, env=uv_environment())
    for export in originals.transformers(python):
        assert "the outputs match" in raced(export).document().answer[0]


def test_columns_whose_names_differ_only_in_signs_stay_apart():
    feeds = {"x_1": np.array([1.0]), "x1": np.array([2.0]), "a_b": np.array([3.0])}
    assert matching.table(feeds, None).tolist() == [[1, 2, 3]]
    assert matching.table(feeds, ["a b", "x1", "x-1"]).to_dict("list") == {"a b": [3], "x1": [2], "x-1": [1]}


def test_rows_that_a_scaler_rounds_across_a_threshold_are_the_fault_of_the_export():
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    generator = np.random.default_rng(1)
    x = (generator.integers(0, 500, (2300, 3)) * 1000 / 7).astype(np.float32)
    pipeline = make_pipeline(StandardScaler(), RandomForestRegressor(10, random_state=0))
    joblib.dump(pipeline.fit(x[:300], generator.normal(size=300)), "m.joblib")
    np.savez("rows.npz", X=x[300:])
    reasons = {}
    for name, options in (("scaler", None), ("div", {StandardScaler: {"div": "div"}})):
        onnx.save(skl2onnx.to_onnx(pipeline, x[:1], options=options), f"{name}.onnx")
        checked = benchbench.check(
            f"{name}.onnx", original="m.joblib", inputs="rows.npz", runtimes="onnxruntime"
        )
        reasons[name] = [failure.reason for failure in checked.failures]
    assert not reasons["div"] and "the export's Scaler rounds a value" in reasons["scaler"][0]
