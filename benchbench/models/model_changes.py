"""Finds what a variant of a model differs in: its operators, the types of its weights, or their values."""

import functools
import hashlib
import math
from collections import Counter

import onnx

from ..common import units
from ..common.text import in_a_sentence, listing
from ..results.process_run import NO_CHANGES
from ..worker import tensors
from .sources.source import Source

_MOST_NAMED = 4  # operators, on each side of the difference


def _weight_bytes(source: Source) -> Counter[str]:
    """Add up the bytes of the weights by element type. The outline declares the large ones as inputs."""
    graph, sizes = source.outline.graph, Counter[str]()
    weights = [(weight.data_type, list(weight.dims)) for weight in graph.initializer]
    for value in graph.input[len(source.inputs) :]:
        declared = value.type.tensor_type
        weights.append((declared.elem_type, [dim.dim_value for dim in declared.shape.dim]))
    for number, shape in weights:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(number)
        sizes[tensors.name_of(dtype)] += math.prod(shape) * dtype.itemsize
    return sizes


def _digest(source: Source) -> str:
    """Hash a model's wiring, attributes and weights, whatever their names are."""
    graph, digest = source.whole().graph, hashlib.sha256()
    identities = {value.name: f"input {place}" for place, value in enumerate(source.inputs)}
    for weight in graph.initializer:
        array = onnx.numpy_helper.to_array(weight)
        data = repr(array.tolist()).encode() if array.dtype == object else tensors.raw(array).data
        identities[weight.name] = f"{array.dtype} {array.shape} {hashlib.sha256(data).hexdigest()}"
    for number, node in enumerate(graph.node):
        digest.update(
            repr([node.domain, node.op_type, [identities.get(name) for name in node.input]]).encode()
        )
        for attribute in sorted(node.attribute, key=lambda attribute: attribute.name):
            digest.update(attribute.SerializeToString(deterministic=True))
        identities |= {name: f"{number}.{place}" for place, name in enumerate(node.output)}
    return digest.hexdigest()


def _operators(numbers: Counter[str]) -> str:
    return listing((f"{number:,} {op}" for op, number in numbers.most_common()), _MOST_NAMED).replace(
        ";", ","
    )


def _weights(sizes: Counter[str]) -> str:
    """Name the types that hold nearly all the bytes. Scales and shapes are too small to count."""
    large = [(dtype, size) for dtype, size in sizes.most_common() if size >= sizes.total() / 100]
    return in_a_sentence([f"{units.size(size)} of {dtype}" for dtype, size in large] or ["none"])


@functools.lru_cache(maxsize=16)
def in_words(model: Source, variant: Source) -> str:
    """Describe the variant in a clause, such as "it has 2 QLinearConv more, and 2 Conv fewer"."""
    old, new = (Counter(node.op_type for node in source.flow.nodes) for source in (model, variant))
    differences = {"more": new - old, "fewer": old - new}
    nodes = ", and ".join(f"{_operators(numbers)} {word}" for word, numbers in differences.items() if numbers)
    old_bytes, new_bytes = _weight_bytes(model), _weight_bytes(variant)
    if old_bytes != new_bytes:
        weights = f"its weights are {_weights(new_bytes)}, in place of {_weights(old_bytes)}"
        return f"it has {nodes or 'the same operators'}; {weights}"
    if nodes:
        return f"it has {nodes}"
    if _digest(model) == _digest(variant):
        return NO_CHANGES
    return "it has the same operators and types, with other weights, attributes or wiring"
