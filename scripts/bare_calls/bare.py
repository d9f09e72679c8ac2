"""A runtime file whose call is a hand-written loop over one runtime's own API, with nothing of benchbench."""

import ctypes
import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

CALLS = 50

Loop = Callable[[], Any]  # makes CALLS calls, and returns the output


def _onnxruntime(model: bytes, path: str, x: np.ndarray, is_bound: bool) -> Loop:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, feeds = onnxruntime.InferenceSession(model, options), {"X": x}
    binding = session.io_binding()
    binding.bind_cpu_input("X", x)
    binding.bind_output(session.get_outputs()[0].name)

    def plain() -> Any:
        for _ in range(CALLS - 1):
            session.run(None, feeds)
        return session.run(None, feeds)[0]

    def bound() -> Any:
        for _ in range(CALLS):
            session.run_with_iobinding(binding)
        return binding.get_outputs()[0].numpy()

    return bound if is_bound else plain


def _openvino(model: bytes, path: str, x: np.ndarray, is_bound: bool) -> Loop:
    import openvino

    config = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    request, feeds = openvino.Core().compile_model(path, "CPU", config).create_infer_request(), {"X": x}
    request.set_input_tensor(openvino.Tensor(x))

    def plain() -> Any:
        for _ in range(CALLS):
            request.infer(feeds, share_inputs=True, share_outputs=True)
        return request.get_output_tensor().data

    def bound() -> Any:
        for _ in range(CALLS):
            request.infer(share_outputs=True)
        return request.get_output_tensor().data

    return bound if is_bound else plain


def _numpy(model: bytes, path: str, x: np.ndarray, is_bound: bool) -> Loop:
    y, absolute = np.empty_like(x), np.abs

    def plain() -> Any:
        for _ in range(CALLS - 1):
            absolute(x)
        return absolute(x)

    def bound() -> Any:
        for _ in range(CALLS):
            absolute(x, y)
        return y

    return bound if is_bound else plain


def _tract(model: bytes, path: str, x: np.ndarray, is_bound: bool) -> Loop:
    import tract

    runnable = tract.onnx().load(path).into_model().into_runnable()
    runner = runnable.spawn_state() if is_bound else runnable
    inputs = [tract.Tensor.from_numpy(x) if is_bound else x]

    def loop() -> Any:
        for _ in range(CALLS - 1):
            runner.run(inputs)
        return runner.run(inputs)[0].to_numpy()

    return loop


def _opencv(model: bytes, path: str, x: np.ndarray, is_bound: bool) -> Loop:
    import cv2

    cv2.setNumThreads(1)
    net = cv2.dnn.readNetFromONNX(path)
    net.setInput(x)

    def plain() -> Any:
        for _ in range(CALLS - 1):
            net.setInput(x)
            net.forward()
        net.setInput(x)
        return net.forward()

    def bound() -> Any:
        for _ in range(CALLS - 1):
            net.forward()
        return net.forward()

    return bound if is_bound else plain


def _treelite(model: bytes, path: str, x: np.ndarray, is_bound: bool) -> Loop:
    import treelite

    from benchbench.worker.adapters import treelite_models

    forest = treelite.Model.deserialize_bytes(treelite_models.convert(model))
    y, config = (
        treelite.gtil.predict(forest, x),
        treelite.gtil.gtil.GTILConfig(nthread=1, predict_type="default"),
    )
    x_at, y_at, rows = ctypes.c_void_p(x.ctypes.data), ctypes.c_void_p(y.ctypes.data), ctypes.c_uint64(len(x))
    predict = treelite.core._LIB.TreeliteGTILPredict

    def plain() -> Any:
        for _ in range(CALLS - 1):
            treelite.gtil.predict(forest, x, nthread=1)
        return treelite.gtil.predict(forest, x, nthread=1).reshape(-1, 1)

    def bound() -> Any:
        for _ in range(CALLS):
            predict(forest.handle, x_at, b"float32", rows, y_at, config.handle)
        return y.reshape(-1, 1)

    return bound if is_bound else plain


def _tl2cgen(model: bytes, path: str, x: np.ndarray, is_bound: bool) -> Loop:
    import tl2cgen

    from benchbench.worker.adapters import compiled_trees

    predictor = tl2cgen.Predictor(compiled_trees.convert(model, os.path.dirname(path)), nthread=1)
    matrix = tl2cgen.DMatrix(x)
    y = predictor.predict(matrix)
    predict, y_at = tl2cgen.libloader._LIB.TL2cgenPredictorPredictBatch, ctypes.c_void_p(y.ctypes.data)

    def plain() -> Any:
        for _ in range(CALLS - 1):
            predictor.predict(tl2cgen.DMatrix(x))
        return predictor.predict(tl2cgen.DMatrix(x)).reshape(-1, 1)

    def bound() -> Any:
        for _ in range(CALLS - 1):
            predict(predictor.handle, matrix.handle, 0, 0, y_at)
        y.fill(0)
        predict(predictor.handle, matrix.handle, 0, 0, y_at)
        return y.reshape(-1, 1)

    return bound if is_bound else plain


def _onnx_extended(model: bytes, path: str, x: np.ndarray, is_bound: bool) -> Loop:
    from onnx_extended.reference import CReferenceEvaluator

    from benchbench.worker.adapters import extended

    proto, feeds = onnx.load_from_string(model), {"X": x}
    proto.graph.node[0].ParseFromString(extended.convert(model)[0])
    next(opset for opset in proto.opset_import if opset.domain == "ai.onnx.ml").version = 3
    evaluator = CReferenceEvaluator(proto)
    evaluator.run(None, feeds)
    kernel = evaluator.rt_nodes_[0].rt_

    def plain() -> Any:
        for _ in range(CALLS - 1):
            evaluator.run(None, feeds)
        return evaluator.run(None, feeds)[0].reshape(-1, 1)

    def bound() -> Any:
        for _ in range(CALLS - 1):
            kernel.compute(x)
        return kernel.compute(x).reshape(-1, 1)

    return bound if is_bound else plain


_LOOPS = {
    "onnxruntime": _onnxruntime,
    "openvino": _openvino,
    "numpy": _numpy,
    "tract": _tract,
    "opencv": _opencv,
    "treelite": _treelite,
    "tl2cgen": _tl2cgen,
    "onnx-extended": _onnx_extended,
}


def load(model: bytes, threads: int, model_path: str, api: str, prebuilt: str) -> Callable[[Loop], Any]:
    run = functools.partial(lambda loop: [loop()])
    vars(run)["prepare"] = lambda feeds: _LOOPS[api](model, model_path, feeds["X"], prebuilt == "on")
    return run
