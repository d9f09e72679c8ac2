"""Finds what a model and its inputs hold that a runtime may compute more coarsely than it is asked to."""

import functools
from collections.abc import Iterable

import numpy as np
import onnx

from ..worker.protocol import Trait
from .flow import Flow, attribute
from .sources import Source

_WIDE_INTEGERS = {"int64", "uint64", "uint32"}
_QUANTIZED = {"DequantizeLinear", "MatMulNBits"}
# A denormal takes hundreds of cycles, and holds up the other lanes of its vector. So this share shows.
_TELLING_SHARE = 1e-5
_CHUNK = 1 << 20


def has_denormals(arrays: Iterable[np.ndarray]) -> bool:
    denormals = total = 0
    for flat in (array.reshape(-1) for array in arrays if array.dtype in (np.float32, np.float64)):
        for at in range(0, flat.size, _CHUNK):
            sizes = np.abs(flat[at : at + _CHUNK])
            denormals += int(np.count_nonzero((sizes < np.finfo(flat.dtype).tiny) & (sizes > 0)))
        total += flat.size
    return denormals > _TELLING_SHARE * total


@functools.lru_cache(maxsize=16)
def file_has_denormals(source: Source) -> bool:
    return has_denormals(source.float_weights())


def type_traits(inputs: set[str], outputs: set[str | None], flow: Flow | None) -> set[Trait]:
    """Find the types that a runtime might narrow.

    Wide integers count only as data, since indices and labels fit in int32.
    """
    nodes = flow.nodes if flow else []
    found = {Trait(dtype) for dtype in {"float32", "float64"} & (inputs | outputs)}
    if any(node.op_type == "Cast" and attribute(node, "to") == onnx.TensorProto.DOUBLE for node in nodes):
        found.add(Trait.FLOAT64)
    if inputs <= _WIDE_INTEGERS and outputs <= {*_WIDE_INTEGERS, "bool"}:
        found.add(Trait.WIDE_INTEGERS)
    if any(node.op_type in _QUANTIZED for node in nodes):
        found |= {Trait.QUANTIZED_WEIGHTS, Trait.FLOAT32}
    return found
