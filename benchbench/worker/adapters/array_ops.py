"""numpy: a single node, run as the call that a numpy user would write."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import onnx

from .common import Feeds, Run, runner

VERSION = np.__version__

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Abs": np.abs,
    "Acos": np.arccos,
    "Add": np.add,
    "And": np.logical_and,
    "Asin": np.arcsin,
    "Atan": np.arctan,
    "Ceil": np.ceil,
    "Cos": np.cos,
    "Cosh": np.cosh,
    "Div": np.divide,
    "Equal": np.equal,
    "Exp": np.exp,
    "Floor": np.floor,
    "Greater": np.greater,
    "Identity": np.copy,
    "IsNaN": np.isnan,
    "Less": np.less,
    "Log": np.log,
    "MatMul": np.matmul,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Not": np.logical_not,
    "Or": np.logical_or,
    "Reciprocal": np.reciprocal,
    "Relu": lambda x: np.maximum(x, x.dtype.type(0)),
    "Round": np.rint,
    "Sign": np.sign,
    "Sin": np.sin,
    "Sinh": np.sinh,
    "Sqrt": np.sqrt,
    "Sub": np.subtract,
    "Tan": np.tan,
    "Tanh": np.tanh,
    "Where": np.where,
    "Xor": np.logical_xor,
}


def load(model: bytes, threads: int) -> Run:
    graph = onnx.load_from_string(model).graph
    if len(graph.node) != 1:
        raise NotImplementedError("numpy runs models of a single node")
    node = graph.node[0]
    if node.op_type not in _FUNCTIONS or node.domain not in ("", "ai.onnx") or node.attribute:
        raise NotImplementedError(f"numpy has no single function for {node.op_type}")
    function = _FUNCTIONS[node.op_type]
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}

    def prepare(feeds: Feeds) -> list[np.ndarray]:
        arguments = [{**constants, **feeds}[name] for name in node.input]
        dtype = arguments[0].dtype
        if (node.op_type == "Div" and dtype.kind in "iu") or (node.op_type == "MatMul" and dtype.kind == "V"):
            raise NotImplementedError(f"numpy's {node.op_type} of {dtype.name} gives another type")
        return arguments

    settings = {"threads": threads if node.op_type == "MatMul" else 1}  # only BLAS has threads
    return runner(lambda arguments: [function(*arguments)], settings, prepare=prepare)
