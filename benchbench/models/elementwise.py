"""Recognizes a model that is one elementwise operator, whose exact results can be computed."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from ..worker import tensors
from . import precision
from .flow import attribute
from .functions import FUNCTIONS, THROUGH_ONE, Formula, MathFunction
from .plan import Plan
from .precision import Truth

FLOATS = ("float16", "bfloat16", "float32", "float64")
Operands = Sequence[np.ndarray | None]  # in the node's order, with None for an optional one that is left out

_DOMAINS = ("", "ai.onnx", "com.microsoft")
_STEP = 1e-6  # of an operand, by which the slope of the function is measured
_REACH_OF_ONE = 8.0  # a formula that goes through 1 rounds a few times there


@dataclass(frozen=True)
class Elementwise:
    node: onnx.NodeProto
    function: MathFunction
    dtype: np.dtype  # of its output

    @property
    def output(self) -> str:
        return str(self.node.output[0])

    @functools.cached_property
    def _formula(self) -> Formula:
        given = {name: attribute(self.node, name, usual) for name, usual in self.function.attributes.items()}
        return functools.partial(self.function.formula, **given)

    @property
    def _needs_more_than_float64(self) -> bool:
        return self.dtype == np.float64 and not self.function.is_exact

    @property
    def has_a_quick_truth(self) -> bool:
        return not self._needs_more_than_float64 or precision.has_a_quick_truth(
            self._formula, len(self.node.input)
        )

    def operands(self, plan: Plan, fed: Mapping[str, tensors.Handle]) -> Operands:
        """Read the node's operands, from the inputs that are `fed` and from the model."""

        def read(name: str) -> np.ndarray:
            if name in fed:
                return tensors.view(fed[name])
            constant = plan.flow.constant(name) if plan.flow else None
            return plan.stored_values(name) if constant is None else constant

        return [read(name) if name else None for name in self.node.input]

    def in_float64(self, operands: Operands) -> np.ndarray:
        return precision.in_float64(self._formula, operands)

    def truth(self, operands: Operands) -> Truth:
        if self._needs_more_than_float64:
            return precision.beyond_float64(self._formula, operands)
        return Truth(self.in_float64(operands))

    @np.errstate(all="ignore")
    def reach(self, operands: Operands) -> np.ndarray:
        """Return each result's reach: the size of each operand times the slope of the function in it.

        The slope is the lesser of those on either side, since a jump, as in Floor, is no rounding.
        """
        centre = self.in_float64(operands)
        reach = np.full(centre.shape, _REACH_OF_ONE if self.node.op_type in THROUGH_ONE else 0.0)
        for at, operand in enumerate(operands):
            if operand is not None and tensors.is_inexact(operand.dtype.name):
                moved = (tensors.widened(operand) * (1 + step) for step in (_STEP, -_STEP))
                up, down = (self.in_float64([*operands[:at], x, *operands[at + 1 :]]) for x in moved)
                change = np.fmin(np.abs(up - centre), np.abs(down - centre))
                reach += np.nan_to_num(change / _STEP, posinf=0.0)
        return reach


def is_elementwise(node: onnx.NodeProto) -> bool:
    return node.op_type in FUNCTIONS and node.domain in _DOMAINS


def of(plan: Plan) -> Elementwise | None:
    """Return the model's operator, if it has only one, which is elementwise and has a float output."""
    nodes = [node for node in plan.flow.nodes if node.op_type != "Constant"] if plan.flow else []
    if len(nodes) != 1 or not is_elementwise(nodes[0]) or list(plan.outputs) != list(nodes[0].output):
        return None
    (node,), is_ort = nodes, plan.source is not None and plan.source.is_ort
    dtype = plan.type_of(node.output[0])[0]
    has_text = any(tensor.dtype == "string" for tensor in plan.inputs)
    is_floored = node.op_type == "Mod" and not attribute(node, "fmod", 0)
    if (
        dtype not in FLOATS
        or is_ort
        or has_text
        or is_floored
        or "axis" in (given.name for given in node.attribute)
    ):
        return None
    return Elementwise(node, FUNCTIONS[node.op_type], tensors.dtype_of(dtype))
