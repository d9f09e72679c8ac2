"""Rivals do the same arithmetic, or their rows say how they differ. Options are tested by their effects."""

import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from support import ABS, model_file, run, runtime, said, saved

import benchbench
from benchbench import BenchbenchError

pytestmark = pytest.mark.slow

RANDOM = np.random.default_rng(0)


def outputs(model, runtimes, **options):
    """Of each runtime, in order."""
    specs = [f"r{at}={spec}" for at, spec in enumerate(runtimes)]
    benchbench.check(model, runtimes=specs, output="out", **options)
    return [np.load(next(Path("out").glob(f"*.r{at}.*.npy"))) for at in range(len(specs))]


def test_who_flushes_denormals_is_told_and_is_true():
    graph = "g (float[16,16] X) => (float[16,16] Y) { Y = MatMul(X, W) }"
    model = model_file(graph, W=np.full((16, 16), 1e-39, np.float32))
    runtimes = ["onnxruntime", "onnxruntime,denormals=off", "openvino", "opencv", "tract"]
    flushed = [not one.any() for one in outputs(model, runtimes, input="X=1")]
    assert flushed == [False, True, True, True, True]
    results = run(model, runtimes, input="X=1", check="warn")
    assert ["flushes denormals" in e.flags for e in results.estimates] == flushed
    assert [e.max_error > 0 for e in results.estimates] == flushed  # in the timed processes too
    assert "The weights hold denormal numbers" in said(results.render())


def test_denormal_inputs_are_told_and_other_cases_have_no_flag():
    runtimes = ["onnxruntime", "onnxruntime,denormals=off"]
    results = run(
        saved(ABS.replace("[axes]", 'fill = "$fill"\n[axes]\nfill = [1e-39, 1]')), runtimes, select="size=4"
    )
    assert [bool(e.flags) for e in results.estimates] == [False, True, False, False]
    assert "The inputs hold denormal numbers" in said(results.render())


def four_bit_product():
    graph = """g (float[64,256] X) => (float[64,256] Y) {
        Y = com.microsoft.MatMulNBits<K=256, N=256, bits=4, block_size=32>(X, B, S) }"""
    weights = RANDOM.integers(256, size=(256, 8, 16)).astype(np.uint8)
    return model_file(graph, B=weights, S=RANDOM.random(256 * 8, np.float32))


def test_openvino_keeps_float_activations_unless_it_is_told_not_to():
    results = run(four_bit_product(), ["openvino", "openvino,dynamic_quantization=32"])
    exact, coarse = results.estimates
    assert exact.relative_error < 1e-5 and not exact.flags
    assert (
        coarse.flags == ["narrower type"]
        and coarse.measurement.head.setup.settings["dynamic_quantization"] == 32
    )


def test_onnxruntime_keeps_float_activations_unless_it_is_told_not_to():
    graph = """g (float[8,256] X) => (float[8,256] Y) {
        W = DequantizeLinear<axis=0, block_size=32>(B, S)  Y = MatMul(X, W) }"""
    weights = RANDOM.integers(-8, 8, (256, 256)).astype(ml_dtypes.int4)
    model = onnx.load(model_file(graph, opset=21, B=weights, S=RANDOM.random((8, 256), np.float32)))
    model.ir_version = 10
    onnx.save(model, "m.onnx")
    exact, coarse = run(
        "m.onnx", ["onnxruntime", "onnxruntime,session.qdq_matmulnbits_accuracy_level=4"]
    ).estimates
    assert exact.relative_error < 1e-5 < coarse.relative_error
    assert (exact.flags, coarse.flags) == ([], ["narrower type"])


def test_a_narrower_type_is_a_flag_and_is_left_out_of_the_headline():
    text = ABS.replace('"float32"', '"$dtype"').replace(
        "[4, 8]", '[64]\ndtype = ["float32", "float64", "int64"]'
    )
    results = run(saved(text), ["onnxruntime", "openvino"], repeat=3)
    assert [e.flags for e in results.estimates[1::2]] == [[], ["narrower type"], ["narrower type"]]
    assert "leaving out 2 cases in a narrower type" in said(results.render()) and results.exit_status() == 0
    gained = benchbench.compare(results, old="onnxruntime", new="openvino", threshold="10000%")
    assert [change.verdict for change in gained.changes][1:] == ["inconclusive"] * 2


def test_float64_that_is_computed_in_float32_is_seen_in_any_runtime():
    text = ABS.replace("Abs", "Log").replace('"float32"', '"float64"\nuniform = [0.9, 1.1]')
    mine = runtime("y = np.log(x.astype('f')).astype('d')")
    results = run(saved(text), ["onnxruntime", "openvino", "opencv", mine], select="size=64")
    assert [(e.status, e.flags) for e in results.estimates] == [("ok", [])] + [("ok", ["narrower type"])] * 3
    assert "but it computes in a narrower type" in said(results.render())


def test_token_ids_are_no_narrower_type():
    model = model_file("g (int64[4] ids) => (float[4] Y) { Y = Gather(T, ids) }", T=np.ones(9, np.float32))
    assert run(model, "openvino").estimates[0].flags == []


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("onnxruntime,intra_op.allow_spinning=0", "no session config entry"),
        ("onnxruntime,session.intra_op_num_threads=2", "no session config entry"),
        ("onnxruntime,ep.no_such_thing=1", "no session config entry"),
        ("onnxruntime,session.disable_prepacking=on", "Write 1 or 0"),
        ("onnxruntime,spinning=off,session.intra_op.allow_spinning=1", "set the same thing"),
        ("onnxruntime,provider=azure", "provider cannot be 'azure'"),
        ("numpy,custom_ops=libk.so", "cannot load the library"),
        ("tract==0.21.13", "The oldest release that works is 0.23.0"),
        ("onnx-extended==0.4.0", "The oldest release that works is 0.5.0"),
    ],
)
def test_what_would_have_no_effect_is_refused(spec, words):
    with pytest.raises(BenchbenchError, match=words):
        run(saved(), spec)


def test_a_precision_is_the_one_that_runs_or_is_unavailable():
    text = ABS.replace('["onnxruntime"]', '["openvino,precision=f16|bf16"]')
    for e, precision in zip(run(saved(text), select="size=4").estimates, ("f16", "bf16"), strict=True):
        assert e.status == "unavailable" or e.measurement.head.setup.settings["precision"] == precision


def test_an_option_that_these_cases_give_nothing_to_do_is_named():
    text = said(
        run(saved(), ["onnxruntime,spinning=off", "openvino,hint=throughput"], select="size=4").render()
    )
    assert "spinning=off has no effect with one thread" in text
    assert "hint=throughput has no effect with one caller" in text


def test_each_level_of_optimization_changes_the_graph_that_runs():
    graph = (
        """g (float[1,16,8,8] X) => (float[1,16,8,8] Y) { A = Identity(X)  B = Conv(A, W)  Y = Relu(B) }"""
    )
    model = model_file(graph, W=np.ones((16, 16, 1, 1), np.float32))
    results = run(model, "onnxruntime,optimize=off|basic|extended|layout", profile=True)
    off, basic, extended, layout = ([node["op"] for node in e.profile] for e in results.estimates)
    assert (off, basic, extended) == (["Identity", "Conv", "Relu"], ["Conv", "Relu"], ["FusedConv"])
    assert results.estimates[3].status == "ok" and "Relu" not in layout


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted through /proc")
def test_the_pools_that_onnxruntime_s_options_ask_for_exist():
    runtimes = ["onnxruntime,spinning=on|off", "onnxruntime,parallel=on,inter_op=3"]
    spinning, sleeping, parallel = run(
        saved(), runtimes, select="size=1e6", threads=2, latency=True
    ).estimates
    assert spinning.idle_cpu_s > sleeping.idle_cpu_s or spinning.threads == 1
    assert parallel.flags == ["more threads"]


def test_prebuilt_takes_an_output_whose_shape_varies():
    graph = (
        "g (float[99] X) => (int64[1,n] Y) { R = RandomUniformLike(X)  B = Greater(R, X)  Y = NonZero(B) }"
    )
    assert run(model_file(graph), "onnxruntime,prebuilt=on", repeat=2).estimates[0].status == "ok"
