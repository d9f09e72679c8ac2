"""Tensors in the user's .npy and .pb files. Reading them runs no code."""

import functools
import os
from pathlib import Path

import numpy as np
import onnx

from ..scenario.cases import Case
from ..worker import tensors


@functools.lru_cache(maxsize=8)
def _read(path: Path, _changed: int) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        if array.dtype.kind in "VMm":
            raise ValueError(".npy cannot name this dtype; save it as .pb, or as float32")
        return array
    return onnx.numpy_helper.to_array(onnx.load_tensor(str(path), "protobuf"))


def read(case: Case, key: str, written: str) -> np.ndarray:
    path = case.path(written)
    if path.suffix.lower() not in (".npy", ".pb"):
        raise case.error(key, f"'{written}' is neither a .npy nor a .pb file. Save it with numpy.save.")
    if not os.path.isfile(path):
        raise case.error(key, f"there is no file '{written}'. Paths are relative to the scenario file.")
    try:
        return _read(path, path.stat().st_mtime_ns)
    except Exception as error:  # numpy and protobuf raise many kinds for a damaged file
        raise case.error(key, f"'{written}' holds no readable tensor ({error}). Save it again.") from None


def convert(array: np.ndarray, dtype: str | None) -> np.ndarray:
    """A copy in `dtype`, unless that would turn fractions into integers, or text into numbers."""
    own = tensors.name_of(array.dtype)
    target = own if dtype is None or not convertible(own, dtype) else dtype
    if target == "string":
        return np.array(tensors.strings(array), object).reshape(array.shape)
    return np.array(array, tensors.dtype_of(target), order="C")


def convertible(source: str, target: str) -> bool:
    if "string" in (source, target) or "complex" in source:
        return source == target or ("complex" in source and "complex" in target)
    return tensors.is_inexact(target) or not tensors.is_inexact(source)
