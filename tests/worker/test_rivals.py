"""Each runtime is run as its makers would run it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import model_file, run, said, saved

import benchbench
from benchbench import BenchbenchError
from benchbench.machine.placement import Placement
from benchbench.runtimes import registry
from benchbench.worker.adapters import ort_options

pytestmark = pytest.mark.slow

FOREST = (
    '[model]\ngenerator = "tree_ensemble"\ntrees = 5\nfeatures = 4\nbatch = "$batch"\n[axes]\nbatch = [1, 8]'
)


def test_each_switch_reaches_onnxruntime():
    given = {"arena": "off", "parallel": "on", "inter_op": "3", "denormals": "off", "run.a.b": "1"}
    options = ort_options.SessionSettings(given)
    session = options.session_options(2)
    assert not session.enable_cpu_mem_arena and session.inter_op_num_threads == 3
    assert session.execution_mode.name == "ORT_PARALLEL"
    assert session.get_session_config_entry("session.set_denormal_as_zero") == "1"
    assert options.run_options().get_run_config_entry("a.b") == "1"
    assert not ort_options.SessionSettings({"memory_pattern": "off"}).session_options(1).enable_mem_pattern


def test_the_arena_s_shrinkage_is_a_run_option():
    results = run(saved(), "onnxruntime,memory.enable_memory_arena_shrinkage=cpu:0", select="size=4")
    settings = results.recording.process_runs[0].setup.settings
    assert settings["run.memory.enable_memory_arena_shrinkage"] == "cpu:0"
    assert results.estimates[0].status == "ok"


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("inter_op=2", "Add parallel=on"),
        ("parallel=on,inter_op=1", "Raise inter_op"),
        ("parallel=on,memory_pattern=on", "Remove one"),
        ("arena=off,memory.enable_memory_arena_shrinkage=cpu:0", "Remove one"),
        ("run.session.disable_prepacking=1", "Remove 'run.'"),
        ("run.no.such_key=1", "no run config entry"),
        ("inter_op=many", "number of threads"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, advice):
    with pytest.raises(BenchbenchError, match=advice):
        run(saved(), f"onnxruntime,{options}")


def test_what_onnxruntime_finds_it_lacks_only_when_it_runs_is_unsupported():
    graph = """g (float[1,1,2,2,2] X) => (float[1,1,4,4,4] Y) { Y = Resize<mode="cubic">(X, , S) }"""
    model = model_file(graph, S=np.array([1, 1, 2, 2, 2], np.float32))
    assert run(model, "onnxruntime").estimates[0].status == "unsupported"


def test_the_nodes_inside_a_loop_are_counted_once():
    graph = """g (float[64] X) => (float[64] Y) {
        Y = Loop<body = b (int64 i, bool go, float[64] a) => (bool on, float[64] c) {
            on = Identity(go)
            c = Sin(a)
        }>(N, T, X)
    }"""
    model = model_file(graph, N=np.array(20), T=np.array(True))
    (estimate,) = run(model, "onnxruntime", profile=True).estimates
    assert [node["op"] for node in estimate.profile] == ["Loop"]


def test_an_empty_call_is_shown_in_the_details():
    results = run(saved(), ["onnxruntime", "numpy"], select="size=4")
    assert all(e.empty_call_s > 0 for e in results.estimates)
    assert "empty call" in results.render(details=True) and "empty call" not in results.render()


def test_gtil_is_called_what_it_is():
    assert "(its reference predictor)" in said(run(saved(FOREST), "treelite").render())


@pytest.mark.skipif(bool(registry.why_missing("tl2cgen")), reason="it is not installed")
def test_a_forest_is_compiled_once_for_all_batches_and_runs(monkeypatch):
    def libraries():
        return {path: path.stat().st_mtime_ns for path in Path("cache/compiled").glob("*")}

    monkeypatch.setenv("BENCHBENCH_CACHE", os.path.abspath("cache"))
    first = run(saved(FOREST), "tl2cgen")
    written = libraries()
    assert len(written) == 2  # this forest, and that of the empty call
    second = run(saved(FOREST), "tl2cgen,prebuilt=on")
    assert {e.status for e in first.estimates + second.estimates} == {"ok"}
    assert libraries() == written
    assert "of compiled code" in benchbench.cache("clear").render() and not libraries()


@pytest.mark.parametrize(("runtime", "shape"), [("onnxruntime", "float[64,64]"), ("openvino", "f32[64,64]")])
def test_one_runtime_s_profile_shows_where_the_time_goes(runtime, shape):
    graph = "g (float[64,64] X) => (float[64,64] Y) { A = MatMul(X, X)  Y = Softmax(A) }"
    results = run(model_file(graph), runtime, profile=True)
    assert all(text in said(results.render()) for text in ("Its profiler added", "share", shape))
    assert "m.profile" in results.figures()


def test_an_openvino_ir_races_the_onnx_file_and_takes_properties():
    model = model_file("g (float[4,8] X) => (float[4,8] Y) { Y = MatMul(X, W) }", W=np.full((8, 8), 0.1, "f"))
    save = "import openvino as ov; m = ov.Core().read_model('m.onnx')\n"
    save += "m.input().set_names({'other'}); ov.save_model(m, 'm.xml')"
    subprocess.run([sys.executable, "-c", save], check=True)
    (e,) = run(model, "openvino,model=m.xml,property.enable_cpu_pinning=NO").estimates
    assert e.status == "ok" and 1e-4 < e.relative_error < 1e-3  # its weights are float16
    with pytest.raises(benchbench.BenchbenchError, match=r"Did you mean 'property\.ENABLE_CPU_PINNING'"):
        run(model, "openvino,property.ENABLE_CPU_PINING=NO")


@pytest.mark.skipif(
    sys.platform != "linux" or Placement.find().limit < 2, reason="threads are counted through /proc"
)
def test_a_runtime_may_have_its_own_threads():
    results = run(saved(), ["onnxruntime", "onnxruntime,threads=2"], select="size=4", threads=1)
    settings = [e.measurement.head.setup.settings for e in results.estimates]
    assert [(one["threads"], len(one["cpus"])) for one in settings] == [(1, 1), (2, 2)]
    assert [(e.threads, e.flags) for e in results.estimates] == [(1, []), (2, [])]


@pytest.mark.releases
def test_the_openvino_provider_gets_the_run_s_threads_and_says_what_it_ran():
    model = model_file("g (float[256,256] X) => (float[256,256] Y) { A = MatMul(X, X)  Y = Relu(A) }")
    results = run(
        model, "onnxruntime==1.24.1,package=onnxruntime-openvino,provider=openvino", repeat=5, warmup=None
    )
    assert (results.estimates[0].status, results.estimates[0].flags) == ("ok", [])
    assert "its provider ran 2 of 2 nodes" in said(results.render())
