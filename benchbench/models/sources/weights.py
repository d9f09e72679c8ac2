"""Checks the files in which a model keeps its weights: where they may be, and whether they are whole."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

from ...common import units
from ...common.errors import BenchbenchError
from ...worker.adapters.common import bits
from ...worker.tensors import dtype_of
from .. import lfs
from ..declarations import dtype_from_onnx
from ..flow import all_nodes, subgraphs


def _tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    nodes = [node for owner in (model.graph, *model.functions) for node in all_nodes(owner.node)]
    graphs = [model.graph, *(graph for node in nodes for graph in subgraphs(node))]
    attributes = [attribute for node in nodes for attribute in node.attribute]
    sparse = [weight for graph in graphs for weight in graph.sparse_initializer]
    sparse += [attribute.sparse_tensor for attribute in attributes]
    tensors = [tensor for graph in graphs for tensor in graph.initializer]
    tensors += [tensor for attribute in attributes for tensor in (attribute.t, *attribute.tensors)]
    tensors += [tensor for weight in sparse for tensor in (weight.values, weight.indices)]
    return tensors


def _external_tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    return (tensor for tensor in _tensors(model) if tensor.data_location == tensor.EXTERNAL)


def _place(tensor: onnx.TensorProto) -> tuple[str, int, int]:
    """Return the location of its file, and the offset and the length of its bytes there."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    dtype = dtype_from_onnx(tensor.data_type)
    needed = math.ceil(math.prod(tensor.dims) * bits(dtype_of(dtype)) / 8) if dtype else 0
    return entries.get("location", ""), int(entries.get("offset", 0)), int(entries.get("length", needed))


def _find(model_path: Path, location: str, needed_bytes: int) -> Path:
    """Find a file of a model's weights.

    A model must not reach other files, so a link may lead only to where the model itself is.
    """
    subject = f"'{model_path.name}' keeps its weights in '{location}', which"
    folders = [model_path.parent, model_path.resolve().parent]
    path = next((folder / location for folder in folders if os.path.isfile(folder / location)), None)
    if os.path.isabs(location) or ".." in Path(location).parts:
        raise BenchbenchError(f"{subject} is outside its folder. Save it again, with its weights beside it.")
    if path is None:
        raise BenchbenchError(f"{subject} is not beside it. Copy it there.")
    if not any(path.resolve().is_relative_to(folder.resolve()) for folder in folders):
        raise BenchbenchError(f"{subject} is a link out of the model's folder. Put the file itself there.")
    if lfs.is_pointer(path):
        raise BenchbenchError(f"{subject} is {lfs.ADVICE}.")
    if (size := path.stat().st_size) < needed_bytes:
        raise BenchbenchError(
            f"{subject} is cut short: it has {size:,} bytes of {needed_bytes:,} "
            f"({units.size(needed_bytes)}). Download or copy it again."
        )
    return path


def find(model: onnx.ModelProto, model_path: Path) -> dict[str, Path]:
    """Find each file of a model's weights, by the location that the model gives it."""
    ends: dict[str, int] = {}
    for location, offset, length in map(_place, _external_tensors(model)):
        ends[location] = max(ends.get(location, 0), offset + length)
    return {location: _find(model_path, location, ends[location]) for location in sorted(ends)}


def put_inside(model: onnx.ModelProto, files: dict[str, Path]) -> None:
    """Read a model's external weights into it. onnx's own function would refuse every link."""
    for tensor in _external_tensors(model):
        location, offset, length = _place(tensor)
        with files[location].open("rb") as file:
            file.seek(offset)
            tensor.raw_data = file.read(length)
        tensor.data_location = tensor.DEFAULT
        del tensor.external_data[:]


def floats(model: onnx.ModelProto, files: dict[str, Path]) -> Iterator[np.ndarray]:
    """Yield a model's float32 and float64 tensors.

    Those in other files are mapped, and not read into memory.
    """
    for tensor in _tensors(model):
        if tensor.data_type not in (tensor.FLOAT, tensor.DOUBLE) or not math.prod(tensor.dims):
            continue
        if tensor.data_location == tensor.EXTERNAL:
            location, offset, _ = _place(tensor)
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
            yield np.memmap(files[location], dtype, "r", offset, math.prod(tensor.dims))
        else:
            with contextlib.suppress(ValueError):  # it is damaged, which the runtimes will say
                yield onnx.numpy_helper.to_array(tensor)
