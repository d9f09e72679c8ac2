"""Finds what is unusual about a tensor's values, and random ones that can stand in for them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import onnx
from google.protobuf.message import Message
from onnx import numpy_helper

from ..common import sharing
from ..worker import tensors
from .defaults import ARITHMETIC, INDEXING
from .flow import Flow, Use, all_nodes, subgraphs
from .guesses import DECIDES

_FEW = 8  # integers. So few are a shape, some axes or a count, and not data
_SAMPLED = 1 << 20  # elements of a larger tensor, from which its traits are found
_SETTINGS = ("Resize", "Upsample", "OneHot")  # their inputs after the first say what is to be done
_OF_SETTINGS = ("", "ai.onnx", "com.microsoft")  # the domains whose attributes hold no weights


def traits(array: np.ndarray) -> list[str]:
    """List the properties of a tensor's values that are known to change a kernel's time."""
    if array.size < 2 or not tensors.is_inexact(tensors.name_of(array.dtype)) or array.dtype.kind == "c":
        return []
    with np.errstate(all="ignore"):
        wide = array.reshape(-1)[:: array.size // _SAMPLED | 1].astype(np.float64)
        is_denormal = (wide != 0) & (np.abs(wide) < float(ml_dtypes.finfo(array.dtype).tiny))
        shares = {
            "denormals": is_denormal.mean() > 0.01,
            "mostly zeros": (wide == 0).mean() > 0.9,
            "NaN or infinities": not np.isfinite(wide).all(),
            "only negative numbers": (wide < 0).all(),
        }
    return [name for name, holds in shares.items() if holds]


def is_structure(array: np.ndarray) -> bool:
    """Tell whether a tensor only says what the work is, as a shape does, and so gives no data away."""
    is_index = array.dtype.name in ("int32", "int64") and array.ndim < 2
    return array.size <= (_FEW if is_index else 1) and array.dtype.kind not in "OUS"


def has_only_settings(node: onnx.NodeProto) -> bool:
    """Tell whether a node is of a domain whose attributes are known to hold no weights."""
    return node.domain in _OF_SETTINGS


def _word(number: int, length: int) -> str:
    letters = (chr(ord("a") + number // 26**place % 26) for place in range(min(length, 8)))
    return "".join(letters).ljust(length, "a")


def _rough_range(least: int, most: int) -> list[int]:
    """Return a range [low, high) near the given one.

    Its ends are powers of two, so that they give no value away.
    """
    low = min(least, 1) if least >= 0 else -(1 << (-least).bit_length() - 1)
    high = 1 << (most + 1).bit_length() - 1 if most >= 0 else 0
    return [low, max(high, low + 1)]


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
        """Describe random values that can stand in for a tensor.

        They keep its sign and its integers' range, and so its domain.
        """
        dtype = tensors.name_of(array.dtype)
        if dtype == "string":
            lengths = sorted({len(text) for text in tensors.strings(array)})[:_FEW] or [1]
            return cls(dtype, array.shape, "choice", [_word(at, n) for n in lengths for at in range(_FEW)])
        if not array.size:
            return cls.literal(array)
        if not tensors.is_inexact(dtype):
            return cls(dtype, array.shape, "integers", _rough_range(int(array.min()), int(array.max())))
        if (array.real >= 0).all() and array.any() and not (is_weight and array.ndim > 1):
            return cls(dtype, array.shape, "uniform", [0.5, 1.5])
        spread = 1 / math.sqrt(array.size / len(array)) if is_weight and array.ndim else 1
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


def _is_setting(use: Use, is_whole: bool) -> bool:
    """Tell whether a node takes a tensor as a setting, such as a shape, some axes or a count."""
    is_parameter = use.is_direct and use.position > 0 and use.op not in ARITHMETIC | INDEXING | {"Where"}
    return use.position in DECIDES.get(use.op, {}) or (is_whole and is_parameter)


def draws(model: onnx.ModelProto, inputs: dict[str, np.ndarray]) -> dict[str, Draw]:
    """Choose made-up values for each input.

    Its real value stays only if the piece needs it to do the same work.
    """
    flow, kept = Flow(model.graph), _settings(model)
    for name, array in inputs.items():
        if is_structure(array) and any(
            _is_setting(use, array.dtype.kind in "iub") for use in flow.uses(name)
        ):
            kept.add(name)
    return {name: Draw.literal(array) if name in kept else Draw.like(array) for name, array in inputs.items()}


def _other_words(words: Iterable[bytes]) -> list[bytes]:
    """Make up words of about the same lengths as these. Equal ones stay equal, and others stay distinct."""
    found: dict[bytes, bytes] = {}
    taken: Counter[int] = Counter()
    for word in (words := list(words)):
        if word not in found:
            length = len(word)
            while taken[length] >= 26**length:
                length += 1
            found[word] = _word(taken[length], length).encode()
            taken[length] += 1
    return [found[word] for word in words]


def _other_tensor(tensor: onnx.TensorProto, random: np.random.Generator, has_categories: bool) -> None:
    if tensor.data_type == tensor.STRING:
        tensor.string_data[:] = _other_words(tensor.string_data)
    else:
        array = numpy_helper.to_array(tensor)
        if has_categories:
            array = np.arange(array.size).reshape(array.shape).astype(array.dtype)
        elif not is_structure(array):
            array = Draw.like(array, is_weight=True).array(random)
        tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    tensor.ClearField("doc_string")


def _other_attribute(
    node: onnx.NodeProto, attribute: onnx.AttributeProto, random: np.random.Generator
) -> None:
    name = attribute.name
    has_weights = node.op_type == "Constant" or not has_only_settings(node)
    has_categories = name.startswith(("keys_", "values_")) or "int64" in name
    if sharing.holds_words(name) or node.domain not in (*_OF_SETTINGS, "ai.onnx.ml"):
        attribute.strings[:] = _other_words(attribute.strings)
        if attribute.HasField("s"):
            attribute.s = _other_words([attribute.s])[0]
    if has_categories and attribute.ints:
        attribute.ints[:] = np.unique(attribute.ints, return_inverse=True)[1]
    elif node.op_type == "Constant" and len(attribute.ints) > _FEW:
        attribute.ints[:] = Draw.like(np.array(attribute.ints)).array(random)
    if has_weights and len(attribute.floats) > 1 and name != "kernel_params":
        attribute.floats[:] = Draw.like(np.array(attribute.floats)).array(random)
    if has_weights and attribute.HasField("t") and name != "nodes_modes":
        _other_tensor(attribute.t, random, has_categories)
    if attribute.HasField("sparse_tensor"):
        _other_tensor(attribute.sparse_tensor.values, random, has_categories=False)
    attribute.ClearField("doc_string")


def randomized(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return a copy of a model with made-up weights, categories and words, of the same sizes."""
    copy, random, kept = onnx.ModelProto(), np.random.default_rng(0), _settings(model)
    copy.CopyFrom(model)
    nodes = list(
        all_nodes([*copy.graph.node, *(node for function in copy.functions for node in function.node)])
    )
    graphs = [copy.graph, *(graph for node in nodes for graph in subgraphs(node))]
    for graph in graphs:
        for tensor in (*graph.initializer, *(sparse.values for sparse in graph.sparse_initializer)):
            if tensor.name not in kept:
                _other_tensor(tensor, random, has_categories=False)
    for node in nodes:
        for attribute in node.attribute if kept.isdisjoint(node.output) or node.op_type != "Constant" else ():
            _other_attribute(node, attribute, random)
    parts: list[Message] = [*nodes, *graphs, *copy.functions]
    for part in parts:  # exporters write source lines and paths there
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
    return copy
