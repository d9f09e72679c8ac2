"""Runs a model with onnx-extended, which is onnx.reference with C++ kernels for a few operators.

Given TreeEnsemble it would fall back to Python without a word, so that node is rewritten first. Its threads
come from OMP_NUM_THREADS, which the worker was started with.
"""

from __future__ import annotations

import functools
import os
from typing import Callable

import numpy as np
import onnx
import onnx_extended
from onnx_extended.reference import CReferenceEvaluator
from onnx_extended.reference.c_ops.c_op_tree_ensemble_regressor import TreeEnsembleRegressorCommon

from . import forests, reference
from .common import PREBUILT, SWITCH, Bound, Feeds, Hooks, Run, bind, bound_runner, check_options, runner

VERSION = onnx_extended.__version__

Kernel = Callable[..., tuple[np.ndarray]]


def validate(options: dict[str, str]) -> None:
    check_options(options, PREBUILT)


def _rewrite(node: onnx.NodeProto) -> bytes:
    """Turn a tree node into one that the C++ kernels compute faithfully, and serialize it."""
    forest = forests.classic(node)
    if forest.get("aggregate_function", "SUM") != "SUM":
        raise NotImplementedError(
            f"its kernel always sums, and this forest asks {forest['aggregate_function']}"
        )
    if forest.get("n_targets", 1) > 1:
        raise NotImplementedError("its kernel gives wrong sums for a forest with several targets")
    del node.attribute[:]
    for name, value in forest.items():
        if isinstance(value, np.ndarray):
            name, value = f"{name}_as_tensor", onnx.numpy_helper.from_array(value)
        if isinstance(value, list) and value and isinstance(value[0], int):  # make_attribute is slow on these
            node.attribute.add(name=name, type=onnx.AttributeProto.INTS, ints=value)
        elif name == "nodes_modes":
            node.attribute.add(name=name, type=onnx.AttributeProto.STRINGS, strings=map(str.encode, value))
        elif value != []:
            node.attribute.append(onnx.helper.make_attribute(name, value))
    if node.op_type == "TreeEnsemble":
        node.op_type = "TreeEnsembleRegressor"
    return node.SerializeToString()


def _trees(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    return [node for node in model.graph.node if node.op_type in forests.OPERATORS]


def convert(model: bytes, folder: str | None = None) -> list[bytes]:
    """Return each tree node of the model, rewritten as an operator that onnx-extended has a kernel for."""
    return [
        forests.cached(folder, "onnx-extended", node.SerializeToString(), functools.partial(_rewrite, node))
        for node in _trees(onnx.load_from_string(model))
    ]


def _is_native(node: object) -> bool:
    """Tell whether a node runs one of onnx-extended's kernels.

    The evaluator subclasses those, so base classes count.
    """
    return any(kind.__module__.startswith("onnx_extended") for kind in type(node).__mro__)


def _kernels(native: list[bool]) -> str:
    if all(native):
        return "C++"
    return "C++ and Python" if any(native) else "Python fallback"


def load(
    model: bytes,
    threads: int,
    model_path: str | None = None,
    converted: list[bytes] | None = None,
    prebuilt: str = "off",
) -> Run:
    proto = reference.parse(model, model_path)
    trees = _trees(proto)
    for node, rewritten in zip(trees, convert(model) if converted is None else converted):
        node.ParseFromString(rewritten)
    for opset in proto.opset_import:
        if opset.domain == "ai.onnx.ml" and trees:
            opset.version = 3
    evaluator = reference.evaluator(proto, CReferenceEvaluator)
    native = [_is_native(node) for node in evaluator.rt_nodes_]
    regressors = [node for node in evaluator.rt_nodes_ if isinstance(node, TreeEnsembleRegressorCommon)]
    is_lone_forest = len(regressors) == len(evaluator.rt_nodes_) == 1
    for node in regressors:
        if not is_lone_forest:
            node._run = _as_columns(node._run)
    settings = {
        "threads": int(os.environ.get("OMP_NUM_THREADS", threads)) if any(native) else 1,
        "kernels": _kernels(native),
    }
    hooks: Hooks = {"collect": _in_columns} if is_lone_forest else {}
    if not SWITCH[prebuilt.lower()]:
        return runner(functools.partial(evaluator.run, None), settings, **hooks)
    if not is_lone_forest:
        raise NotImplementedError(
            "with prebuilt it calls the kernel of a lone regression forest, and no other"
        )

    def prepare(feeds: Feeds) -> Bound:
        evaluator.run(None, feeds)  # which makes the kernel
        compute, x = regressors[0].rt_.compute, feeds[proto.graph.node[0].input[0]]
        return bind(compute, x, outputs=lambda: [compute(x)])

    return bound_runner(prepare, {**settings, "prebuilt": True}, **hooks)


def _in_columns(outputs: list[np.ndarray]) -> list[np.ndarray]:
    return [outputs[0].reshape(len(outputs[0]), -1)]


def _as_columns(kernel: Kernel) -> Kernel:
    """Wrap a kernel so that one target has the standard's shape (N, 1), and not (N,)."""
    return lambda x, **attributes: (kernel(x, **attributes)[0].reshape(len(x), -1),)
