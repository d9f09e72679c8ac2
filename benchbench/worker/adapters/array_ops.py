"""Runs a single node as the numpy call that a user would write."""

from __future__ import annotations

import functools
from typing import Any, Callable

import numpy as np
import onnx

from .common import CALL, PREBUILT, SWITCH, Bound, Feeds, Run, bind, bound_runner, check_options, runner

VERSION = np.__version__
CONCURRENT = True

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
    "Relu": np.maximum,  # with a zero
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


def validate(options: dict[str, str]) -> None:
    check_options(options, PREBUILT)


def _with_output(function: Callable[..., Any], arguments: list[np.ndarray]) -> Bound:
    output = np.asarray(function(*arguments))
    if function is np.copy:
        return bind(np.copyto, output, *arguments, outputs=lambda: output)
    if function is np.where:
        raise NotImplementedError("numpy's where cannot be given its output")
    if function in (np.maximum, np.minimum):  # which want the keyword, although it is the slower way
        return bind(functools.partial(function, out=output), *arguments, outputs=lambda: output)
    return bind(function, *arguments, output, outputs=lambda: output)


def load(model: bytes, threads: int, prebuilt: str = "off") -> Run:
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
        return [*arguments, np.zeros((), dtype)] if node.op_type == "Relu" else arguments

    settings = {"threads": threads if node.op_type == "MatMul" else 1}  # only BLAS has threads
    if SWITCH[prebuilt.lower()]:
        settings["prebuilt"] = True
        return bound_runner(lambda feeds: _with_output(function, prepare(feeds)), settings, collect=_listed)
    return runner(
        CALL, settings, prepare=lambda feeds: functools.partial(function, *prepare(feeds)), collect=_listed
    )


def _listed(output: np.ndarray) -> list[np.ndarray]:
    return [output]
