"""Rewrites a model so that its values can be nudged at random, as rounding would nudge them.

The new model has one more input, the size of the nudges. How far an output then moves shows how much
rounding can reach it.
"""

import itertools
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..worker import tensors
from ..worker.adapters.forests import OPERATORS as FORESTS
from ..worker.tolerance import RTOL
from .arithmetic import COPYING
from .declarations import onnx_type
from .elementwise import FLOATS
from .flow import attribute
from .functions import THROUGH_ONE
from .plan import Plan

NUDGE = "benchbench_nudge"  # the name of the new input
_OPSET = 13  # for a model that has no standard operator

# These weigh many elements by rounded factors, some of which should be zero. So the largest reaches them all.
_MIXING = {"DFT", "STFT", "Resize", "Upsample", "RoiAlign", "GridSample", "DeformConv"}


class Nudged(NamedTuple):
    model: onnx.ModelProto
    size: float  # of a nudge that the model's coarsest type can hold, as a share of a value
    input_names: dict[str, str]  # the new name of each input that is nudged


def _sum_of_leaves(forest: onnx.NodeProto) -> np.ndarray:
    """Return the typical size of a forest's terms, added up for each target."""

    def listed(*names: str) -> np.ndarray:
        given: object = next((value for name in names if (value := attribute(forest, name)) is not None), [])
        return numpy_helper.to_array(given) if isinstance(given, onnx.TensorProto) else np.array(given)

    leaves = np.abs(listed("leaf_weights", "target_weights", "target_weights_as_tensor"))
    targets, count = listed("leaf_targetids", "target_ids"), attribute(forest, "n_targets", 1)
    trees = len(listed("tree_roots")) or len(np.unique(listed("nodes_treeids")))
    return trees * np.array(
        [np.median(of_target) if (of_target := leaves[targets == at]).size else 0 for at in range(count)]
    )


class _Writer:
    """Collects the nodes of the new graph."""

    def __init__(self, graph: onnx.GraphProto, is_seeded: bool) -> None:
        self.graph, self.is_seeded = graph, is_seeded
        self.nodes: list[onnx.NodeProto] = []
        self.dtypes: set[str] = set()  # of the tensors that are nudged
        self._numbers = itertools.count()

    def new_name(self) -> str:
        return f"{NUDGE}_{next(self._numbers)}"

    def _node(self, op: str, *inputs: str, **attributes: object) -> str:
        self.nodes.append(helper.make_node(op, inputs, [self.new_name()], **attributes))  # type: ignore[arg-type]
        return str(self.nodes[-1].output[0])

    def _constant(self, value: np.ndarray | float, dtype: str) -> str:
        array = np.array(value).astype(tensors.dtype_of(dtype))
        self.graph.initializer.append(numpy_helper.from_array(array, self.new_name()))
        return str(self.graph.initializer[-1].name)

    def nudge(self, exact: str, nudged: str, dtype: str, maker: onnx.NodeProto | None) -> None:
        """Add the nodes that make the tensor `nudged` from `exact`, which the node `maker` computes."""
        self.dtypes.add(dtype)
        seed = {"seed": float(len(self.nodes))} if self.is_seeded else {}
        random = self._node(
            "RandomUniformLike", exact, dtype=onnx.TensorProto.FLOAT, low=-1.0, high=1.0, **seed
        )
        noise = self._node("Cast", self._node("Mul", random, NUDGE), to=onnx_type(dtype))
        result = self._node("Mul", exact, self._node("Add", noise, self._constant(1.0, dtype)))
        op = maker.op_type if maker else ""
        if op in THROUGH_ONE:
            result = self._node("Add", result, noise)
        elif op in _MIXING:
            largest = self._node("ReduceMax", self._node("Abs", exact), keepdims=0)
            result = self._node("Add", result, self._node("Mul", noise, largest))
        elif maker and op in FORESTS:
            terms = self._constant(_sum_of_leaves(maker), dtype)
            result = self._node("Add", result, self._node("Mul", noise, terms))
        self.nodes.append(helper.make_node("Identity", [result], [nudged]))


def _dtype(plan: Plan, node: onnx.NodeProto, position: int) -> str | None:
    """Return the type of a node's output. Inference does not know the operators of other domains."""
    if node.op_type.endswith("Classifier"):
        return "float32" if position else None
    found = plan.type_of(node.output[position])[0]
    return found or (plan.type_of(node.input[0])[0] if node.op_type in THROUGH_ONE else None)


def nudged(model: onnx.ModelProto, plan: Plan, inputs: Collection[str], is_seeded: bool) -> Nudged | None:
    """Nudge these `inputs` of a model, and every float that is computed from any input.

    Floats that come only of shapes and constants stay, since they may be sizes. Returns None if the model
    has nothing to nudge.
    """
    assert plan.flow
    graph, names = model.graph, {}
    writer, dtypes = _Writer(graph, is_seeded), {tensor.name: tensor.dtype for tensor in plan.inputs}
    for value in graph.input:
        if value.name in inputs:
            names[value.name] = writer.new_name()
            writer.nudge(names[value.name], value.name, dtypes[value.name], None)
            value.name = names[value.name]
    reached = set().union(*(plan.flow.reached(tensor.name) for tensor in plan.inputs if not tensor.constant))
    for node in graph.node:
        writer.nodes.append(node)
        is_special = node.op_type in {*THROUGH_ONE, *_MIXING, *FORESTS}
        for position, name in enumerate(list(node.output)):
            rounds = is_special or (node.op_type not in COPYING and name not in plan.outputs)
            if rounds and name in reached and (dtype := _dtype(plan, node, position)) in FLOATS:
                node.output[position] = writer.new_name()
                writer.nudge(node.output[position], name, str(dtype), node)
    if not writer.dtypes:
        return None
    nodes = [onnx.NodeProto.FromString(node.SerializeToString()) for node in writer.nodes]
    del graph.node[:]
    graph.node.extend(nodes)
    graph.input.append(helper.make_tensor_value_info(NUDGE, onnx.TensorProto.FLOAT, []))
    model.ir_version = max(4, model.ir_version)
    if not any(opset.domain in ("", "ai.onnx") for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid("", _OPSET))
    return Nudged(model, max(RTOL[dtype] for dtype in writer.dtypes), names)
