"""A win is a win of like work, and a kernel is held to the rules of any runtime."""

import importlib
import re
import sys
import time
from pathlib import Path

import joblib
import numpy as np
import onnx
import onnxmltools
import pytest
import skl2onnx
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import ABS, cases, model_file, run, said, saved
from synthetic import calm, grid

import benchbench
from benchbench.results.metadata import Claim
from benchbench.worker.adapters import BUILT_IN, ort_options, scikit

STORING = """
#include <math.h>
#include <string.h>
void by_address(const float *x, float *y, long n) {
    static const float *known; static float kept[4096];
    for (long i = 0; known != x && i < n; i++) kept[i] = fabsf(x[i]);
    known = x; memcpy(y, kept, n * sizeof *y);
}
void by_ends(const float *x, float *y, long n) {
    if (y[0] == fabsf(x[0]) && y[n - 1] == fabsf(x[n - 1])) return;
    while (n--) y[n] = fabsf(x[n]);
}
void honest(const float *x, float *y, long n) { while (n--) y[n] = fabsf(x[n]); }
"""
THREADED = """
#include <math.h>
void k(const float *x, float *y, long n) {
#pragma omp parallel for num_threads(2)
    for (long i = 0; i < n; i++) y[i] = fabsf(x[i]);
}
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="kernels are tested on Linux")


@linux
@pytest.mark.slow
def test_a_kernel_that_stores_its_answer_is_flagged(write):
    results = run(saved(), write("k.c", STORING) + ",function=by_address|by_ends|honest", select="size=4096")
    assert [row.flags for row in results.estimates] == [["stored answer"], ["stored answer"], []]
    assert results.exit_status(strict=True) == 3


@linux
@pytest.mark.slow
def test_a_kernel_that_starts_more_threads_is_flagged(write):
    specs = [write("k.c", THREADED), "omp=k.c,flags=-fopenmp"]
    results = run(saved(), specs, select="size=1e6", threads=1, repeat=10, warmup=None)
    assert [row.flags for row in results.estimates] == [[], ["more threads"]]


@linux
@pytest.mark.slow
def test_a_cpp_function_s_return_type_comes_from_its_debugging_information(write):
    write(
        "sum.cpp",
        "namespace k "
        "{ double Sum(const float *x, long n) { double s = 0; while (n--) s += x[n]; return s; } }",
    )
    assert benchbench.check(saved(ABS.replace("Abs", "ReduceSum")), runtimes="sum.cpp").exit_status() == 0


def against_a_python_call(kernel_s):
    gates = [Claim(runtime="mine", where={}, kind="min_speedup", limit=1)]
    results = calm({"onnxruntime": 27e-6, "mine": kernel_s}, grid(size=[26_000]), gates=gates)
    results.footer.machines["m"].runtimes = {"s": {"onnxruntime": {"empty_call_s": 7e-6}}}
    for process_run in results.recording.process_runs:
        process_run.setup.settings = {"called_from": "C"} if process_run.runtime == "mine" else {}
    return results


def test_no_win_is_claimed_that_the_cost_of_a_call_could_undo():
    results = against_a_python_call(25e-6)
    assert results.estimates[1].speedup_without_call == pytest.approx(0.8, rel=0.01)
    answer = " ".join(results.document().answer)
    assert "faster" not in answer and re.search(r"Without that call, mine is about 1\.2\d× slower", answer)
    assert results.gates[0].verdict == "undecided"
    assert benchbench.compare(results, old="onnxruntime", new="mine").counts() == {"inconclusive": 1}


def test_a_win_that_stands_without_the_call_is_given_both_ways():
    results = against_a_python_call(16e-6)
    assert re.search(
        r"1\.(69|7)× faster.*Without the call from Python, it is about 1\.2\d× faster", said(results.render())
    )
    assert results.gates[0].verdict == "passed"


@pytest.mark.slow
def test_integers_are_drawn_from_the_keys_of_a_lookup():
    keys = list(range(10**9, 10**9 + 100))
    for name, values in (("table", keys), ("zeroed", [0] * 100)):
        node = f"ai.onnx.ml.LabelEncoder<keys_int64s={keys}, values_int64s={values}>"
        model_file(f"g (int64[64] X) => (int64[64] Y) {{ Y = {node}(X) }}", f"{name}.onnx")
    checked = benchbench.check("table.onnx", runtimes=["onnxruntime", "onnxruntime,model=zeroed.onnx"])
    assert checked.findings[0].verdict == "PASS" and "64 of 64" in checked.findings[1].reason
    assert "Guessed" in checked.render()


@pytest.mark.slow
def test_a_variant_is_described_by_what_it_differs_in_and_prebuilt_goes_by_the_setting():
    weights, head = np.ones((64, 64), "float32"), "g (float[1, 64] X) => (float[1, 64] Y)"
    model_file(f"{head} {{ Y = MatMul(X, W) }}", W=weights)
    model_file(f"{head} {{ Y = MatMul(X, V) }}", "copy.onnx", V=weights)
    model_file(f"{head} {{ V = Cast<to=1>(W) Y = MatMul(X, V) }}", "half.onnx", W=weights.astype("float16"))
    specs = [
        "onnxruntime,prebuilt=off",
        "int8=onnxruntime,model=copy.onnx",
        "fast=onnxruntime,model=half.onnx,prebuilt=on",
    ]
    text = said(run("m.onnx", specs).render())
    assert "int8 runs copy.onnx: it has the same nodes and the same weights." in text
    assert "it has 1 Cast more; its weights are 8.00 KiB of float16, in place of 16.0 KiB of float32." in text
    assert "outside the timed call, for fast." in text


def test_a_constant_cannot_rotate():
    with pytest.raises(benchbench.BenchbenchError, match="cannot rotate"):
        cases('model.op = "Neg"\ninputs.X = { dtype = "float32", shape = [1], constant = true, rotate = 4 }')


def test_xnnpack_s_pool_has_no_spinning_one_beside_it(monkeypatch):
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["XnnpackExecutionProvider"])
    options = ort_options.SessionSettings({"provider": "xnnpack"})
    config = options.session_options(4)
    assert (
        config.intra_op_num_threads,
        config.get_session_config_entry("session.intra_op.allow_spinning"),
    ) == (1, "0")
    assert options.provider.options(4) == {"intra_op_num_threads": "4"}


def test_only_a_median_is_called_one():
    assert "median" not in calm({"a": 1e-5}).render()
    assert "median time" in calm({"a": 1e-5}, settings={"latency": True}).render()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["treelite", "tl2cgen"])
def test_a_forest_s_labels_are_timed_and_the_code_of_tune_stands_alone(name):
    pytest.importorskip(name)
    rows = np.random.default_rng(0).normal(size=(40, 3)).astype("float32")
    forest = RandomForestClassifier(3, max_depth=2, random_state=0).fit(
        rows, np.where(rows[:, 0] > 0, "yes", "no")
    )
    Path("m.onnx").write_bytes(skl2onnx.to_onnx(forest, rows[:1]).SerializeToString())
    options = {"select": "batch=8", "threads": 1, "callers": 1, "repeat": 1, "plots": False}
    with pytest.MonkeyPatch.context() as patch:  # whichever is faster, the code of this runtime is wanted
        patch.setattr(
            "benchbench.reporting.words.ranking.is_sound", lambda row: row.runtime == name and row.median_s
        )
        tuned = benchbench.tune("m.onnx", runtimes=name, **options)
    assert not tuned.best.flags and "benchbench" not in tuned.python
    exec(tuned.python, names := {})
    ((labels, maps),) = names["answer"]([{"X": rows}])
    assert labels.tolist() == forest.predict(rows).tolist()
    assert [row["yes"] for row in maps] == pytest.approx(forest.predict_proba(rows)[:, 1], abs=1e-6)
    worker_run = importlib.import_module(f"benchbench.worker.adapters.{BUILT_IN[name].module}").load(
        Path("m.onnx").read_bytes(), 1
    )
    assert worker_run(rows)[0].tolist() == labels.tolist()


def test_an_original_starts_no_processes_and_has_no_more_threads_than_it_was_given():
    rows = np.random.default_rng(0).normal(size=(30, 3))
    calibrated = CalibratedClassifierCV(RandomForestClassifier(2, n_jobs=4), cv=2)
    pipeline = make_pipeline(make_column_transformer((StandardScaler(), [0, 1]), n_jobs=None), calibrated)
    pipeline.fit(rows, rows[:, 0] > 0)
    pooled = scikit._set_threads(pipeline, 2)
    assert pipeline[0].n_jobs == 1 and [
        part.estimator.n_jobs for part in calibrated.calibrated_classifiers_
    ] == [2, 2]
    scikit._keep_threads_only_if_faster(pooled, 2, lambda: time.sleep(0.1 * (pooled[0].n_jobs - 1)))
    assert {part.n_jobs for part in pooled} == {1}


@pytest.mark.slow
def test_kmeans_that_was_fitted_to_doubles_and_a_booster_that_stopped_early_both_race():
    rows = np.random.default_rng(0).normal(size=(60, 3))
    joblib.dump(means := KMeans(3, random_state=0).fit(rows), "means.joblib")
    Path("means.onnx").write_bytes(skl2onnx.to_onnx(means, rows[:1].astype("float32")).SerializeToString())
    assert [
        row.status
        for row in run("means.onnx", "onnxruntime", original="means.joblib", select="batch=4").estimates
    ] == ["ok"] * 2
    train, held_out = xgboost.DMatrix(rows, rows[:, 0]), xgboost.DMatrix(rows, -rows[:, 0])
    booster = xgboost.train(
        {}, train, 9, evals=[(held_out, "held")], early_stopping_rounds=3, verbose_eval=False
    )
    booster.save_model("early.json")
    onnx.save(
        onnxmltools.convert_xgboost(booster, initial_types=[("X", FloatTensorType([None, 3]))]), "early.onnx"
    )
    results = run("early.onnx", "onnxruntime", original="early.json", select="batch=4")
    assert results.exit_status() == 0 and "It chose 1, and the export has all 4" in said(results.render())
