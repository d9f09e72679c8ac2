"""What is unusual about a tensor's values, and random ones that can stand in for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import onnx
from onnx import numpy_helper

from ...models.flow import all_nodes, subgraphs
from ...worker import tensors

_FEW = 8  # integers. So few are a shape, some axes or a count, and not data
_SETTINGS = ("Resize", "Upsample", "OneHot")  # their inputs after the first say what is to be done
_WORDS = ["one", "two", "three"]


def traits(array: np.ndarray) -> list[str]:
    """Those that are known to change a kernel's time."""
    if array.size < 2 or not tensors.is_inexact(tensors.name_of(array.dtype)) or array.dtype.kind == "c":
        return []
    with np.errstate(all="ignore"):
        wide = array.astype(np.float64)
        is_denormal = (wide != 0) & (np.abs(wide) < float(ml_dtypes.finfo(array.dtype).tiny))
        shares = {
            "denormals": is_denormal.mean() > 0.01,
            "mostly zeros": (wide == 0).mean() > 0.9,
            "NaN or infinities": not np.isfinite(wide).all(),
            "only negative numbers": (wide < 0).all(),
        }
    return [name for name, holds in shares.items() if holds]


def is_structure(array: np.ndarray) -> bool:
    """It says what the work is, and gives no data away."""
    is_index = array.dtype.name in ("int32", "int64") and array.ndim < 2
    return array.size <= (_FEW if is_index else 1) and array.dtype.kind not in "OUS"


@dataclass(frozen=True)
class Draw:
    """How a tensor is made, under a key of a scenario's input."""

    dtype: str
    shape: tuple[int, ...]
    key: str  # normal, uniform, integers, choice or values
    numbers: Sequence[float] | Sequence[str]

    @classmethod
    def literal(cls, array: np.ndarray) -> "Draw":
        dtype = tensors.name_of(array.dtype)
        numbers = array.astype(float if tensors.is_inexact(dtype) else np.int64).reshape(-1).tolist()
        return cls(dtype, array.shape, "values", numbers)

    @classmethod
    def like(cls, array: np.ndarray, is_weight: bool = False) -> "Draw":
        """Indices keep their range and positive numbers their sign, so that both stay in their domain."""
        dtype = tensors.name_of(array.dtype)
        if dtype == "string":
            return cls(dtype, array.shape, "choice", _WORDS)
        if is_structure(array) or not array.size:
            return cls.literal(array)
        if not tensors.is_inexact(dtype):
            return cls(dtype, array.shape, "integers", [int(array.min()), int(array.max()) + 1])
        if (array.real > 0).all() and not (is_weight and array.ndim > 1):
            return cls(dtype, array.shape, "uniform", [0.5, 1.5])
        spread = 1 / math.sqrt(array.size / len(array)) if is_weight else 1
        return cls(dtype, array.shape, "normal", [0, spread])

    def array(self, random: np.random.Generator) -> np.ndarray:
        if self.key == "values":
            drawn = np.reshape(self.numbers, self.shape)
        elif self.key == "choice":
            drawn = random.choice(self.numbers, self.shape)
        else:
            drawn = getattr(random, self.key)(*self.numbers, self.shape)
        return np.asarray(drawn).astype(tensors.dtype_of(self.dtype))


def _settings(model: onnx.ModelProto) -> set[str]:
    nodes = all_nodes(model.graph.node)
    return {name for node in nodes if node.op_type in _SETTINGS for name in node.input[1:]}


def draws(model: onnx.ModelProto, inputs: dict[str, np.ndarray]) -> dict[str, Draw]:
    kept = _settings(model)
    return {name: Draw.literal(array) if name in kept else Draw.like(array) for name, array in inputs.items()}


def disguised(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy with random weights: those of initializers, of Constant nodes and of ai.onnx.ml's attributes."""
    copy, random, kept = onnx.ModelProto(), np.random.default_rng(0), _settings(model)
    copy.CopyFrom(model)
    nodes = list(all_nodes([*copy.graph.node, *(node for one in copy.functions for node in one.node)]))
    graphs = [copy.graph, *(graph for node in nodes for graph in subgraphs(node))]
    stored = [tensor for graph in graphs for tensor in graph.initializer if tensor.name not in kept]
    for node in nodes:
        is_constant = node.op_type == "Constant" and node.output[0] not in kept
        for attribute in node.attribute if is_constant or node.domain == "ai.onnx.ml" else ():
            is_float = attribute.t.data_type in (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
            if attribute.HasField("t") and (is_constant or is_float):
                stored.append(attribute.t)
            elif len(attribute.floats) > 1 and attribute.name != "kernel_params":
                attribute.floats[:] = Draw.like(np.array(attribute.floats)).array(random)
    for tensor in stored:
        array = Draw.like(numpy_helper.to_array(tensor), is_weight=True).array(random)
        tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    return copy
