"""Forests as their libraries' converters write them, checked against the libraries' own predictions."""

import lightgbm
import numpy as np
import onnx
import onnxmltools
import pytest
import skl2onnx
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import ensemble
from support import run, saved

import benchbench

X = np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32)
SCORE = X[:, 0] + X[:, 1] * X[:, 2]
TWO, THREE = (SCORE > 0).astype(int), np.digitize(SCORE, [-0.5, 0.5])
SMALL = {"n_estimators": 5, "max_depth": 3, "random_state": 0}
FORESTS = {
    "sklearn-regressor": (ensemble.RandomForestRegressor(**SMALL), SCORE),
    "sklearn-boosted": (ensemble.GradientBoostingRegressor(**SMALL), SCORE),
    "sklearn-strings": (ensemble.RandomForestClassifier(**SMALL), np.array(["a", "b", "c"])[THREE]),
    "sklearn-binary": (ensemble.RandomForestClassifier(**SMALL), TWO),
    "xgboost-regressor": (xgboost.XGBRegressor(**SMALL, n_jobs=1), SCORE),
    "xgboost-binary": (xgboost.XGBClassifier(**SMALL, n_jobs=1), TWO),
    "xgboost-classes": (xgboost.XGBClassifier(**SMALL, n_jobs=1), THREE),
    "lightgbm-regressor": (lightgbm.LGBMRegressor(**SMALL, verbose=-1, n_jobs=1), SCORE),
    "lightgbm-binary": (lightgbm.LGBMClassifier(**SMALL, verbose=-1, n_jobs=1), TWO),
    "lightgbm-classes": (lightgbm.LGBMClassifier(**SMALL, verbose=-1, n_jobs=1), THREE),
}

pytestmark = pytest.mark.slow


def export(name):
    forest, target = FORESTS[name]
    forest.fit(X, target)
    if name.startswith("sklearn"):
        model = skl2onnx.to_onnx(forest, X[:1], target_opset={"": 15, "ai.onnx.ml": 3})
    else:
        convert = getattr(onnxmltools, f"convert_{name.split('-')[0]}")
        model = convert(forest, initial_types=[("X", FloatTensorType([None, 6]))], target_opset=15)
    onnx.save(model, f"{name}.onnx")
    return forest, [output.name for output in model.graph.output]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FORESTS)
def test_runtimes_predict_what_the_library_does(name):
    forest, outputs = export(name)
    np.save("x.npy", X)
    expected = (
        [forest.predict(X), forest.predict_proba(X)] if len(outputs) > 1 else [forest.predict(X)[:, None]]
    )
    text = f'[model]\nfile = "{name}.onnx"\ndims.batch = 16\n'
    text += '[inputs.X]\nfile = "x.npy"\nrotate = 4\n[check.expected]\n'
    for output, array in zip(outputs, expected, strict=True):
        np.save(f"{output}.npy", array.astype(np.float32) if array.dtype.kind == "f" else array)
        text += f'{output} = "{output}.npy"\n'
    findings = benchbench.check(saved(text), runtimes=["onnxruntime", "treelite"]).findings
    assert [(f.verdict, f.checked_against, f.reason) for f in findings] == [("PASS", "golden file", "")] * (
        2 * len(outputs)
    )


@pytest.mark.filterwarnings("ignore")
def test_an_export_runs_with_no_inputs_given():
    for name in FORESTS:
        export(name)
    text = 'runtimes = ["onnxruntime", "treelite", "onnx-extended"]\n'
    text += 'model = { file = "$file", dims.batch = 8 }\n'
    estimates = run(saved(f"{text}axes.file = {[f'{name}.onnx' for name in FORESTS]}")).estimates
    assert [e.status for e in estimates if e.runtime != "onnx-extended"] == ["ok"] * 2 * len(FORESTS)
    assert [e.reason for e in estimates if e.status not in ("ok", "unsupported", "unavailable")] == []
