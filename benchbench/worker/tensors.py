"""Passes tensors between processes as raw bytes in a file, with the dtype and shape beside them.

.npy would lose bfloat16 and float8. Strings travel as JSON.
"""

from __future__ import annotations

import json
import math
import mmap
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from .allocation import Alignment, allocate

# ONNX's element types, in the order of their numbers from 1.
ELEMENT_TYPES = (
    *("float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16"),
    *("float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
)


class Handle(TypedDict):
    path: str
    dtype: str
    shape: list[int]


def dtype_of(name: str) -> np.dtype:
    if name == "string":
        return np.dtype(object)
    try:
        return np.dtype(name)
    except TypeError:
        pass
    try:
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, name))
    except (ImportError, AttributeError):
        raise NotImplementedError(f"{name} needs a recent ml_dtypes in this interpreter") from None


def name_of(dtype: np.dtype) -> str:
    return "string" if dtype.kind in "OUS" else dtype.name


def is_inexact(name: str) -> bool:
    return "float" in name or "complex" in name


def float_info(dtype: np.dtype) -> Any:
    """Return the `finfo` of a floating type, be it numpy's own or one of ml_dtypes."""
    if dtype.isbuiltin != 2:
        return np.finfo(dtype)
    import ml_dtypes

    return ml_dtypes.finfo(dtype)


def widened(array: np.ndarray) -> np.ndarray:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def raw(array: np.ndarray) -> np.ndarray:
    """Return the array's bytes in C order, without a copy when it is contiguous."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def strings(array: np.ndarray) -> list[str]:
    return [item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in array.flat]


def write(array: np.ndarray, path: str) -> Handle:
    name = name_of(array.dtype)
    with open(path, "wb") as file:
        file.write(json.dumps(strings(array)).encode() if name == "string" else raw(array).data)
    return {"path": path, "dtype": name, "shape": list(array.shape)}


def view(handle: Handle) -> np.ndarray:
    """Return a stored tensor, mapped read-only into memory."""
    dtype, shape = dtype_of(handle["dtype"]), handle["shape"]
    with open(handle["path"], "rb") as file:
        if handle["dtype"] == "string":
            return np.array(json.load(file), object).reshape(shape)
        if not math.prod(shape):
            return np.empty(shape, dtype)
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), dtype).reshape(shape)


def read(handle: Handle, alignment: Alignment = Alignment.ALIGNED) -> np.ndarray:
    """Read a private copy of a tensor, at an alignment that is the same for all runtimes."""
    if handle["dtype"] == "string":
        return view(handle)
    dtype = dtype_of(handle["dtype"])
    data = allocate(math.prod(handle["shape"]) * dtype.itemsize, dtype.itemsize, alignment).data
    with open(handle["path"], "rb") as file:
        file.readinto(data.data)
    return data.view(dtype).reshape(handle["shape"])


def flatten(outputs: object, names: list[str]) -> dict[str, np.ndarray]:
    """Return a runtime's outputs as named arrays.

    A sequence of maps (ZipMap) becomes a matrix with its columns in key order, and a sequence of tensors
    becomes `name[0]`, `name[1]` and so on.
    """
    if not isinstance(outputs, (list, tuple)):
        raise TypeError(
            f"the runtime returned {type(outputs).__name__}; return a list with one array an output"
        )
    flat = {}
    for index, value in enumerate(outputs):
        name = names[index] if index < len(names) else f"output {index}"
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            flat[name] = np.array([[row[key] for key in sorted(row)] for row in value], np.float32)
        elif isinstance(value, list) and all(isinstance(item, np.ndarray) for item in value):
            flat.update({f"{name}[{position}]": item for position, item in enumerate(value)})
        else:
            flat[name] = np.asarray(value)
    return flat
