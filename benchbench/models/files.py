"""Reads tensors in the user's .npy, .npz and .pb files. Reading them runs no code."""

import contextlib
import functools
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from ..common.errors import suggest
from ..scenario.cases import Case
from ..worker import tensors
from ..worker.feeds import Value
from . import lfs

SUFFIXES = (".npy", ".npz", ".pb")


class Unreadable(Exception):
    """A file cannot be read. The message completes a sentence that starts with the file's name."""


@contextlib.contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into Unreadable."""
    try:
        if lfs.is_pointer(path):
            raise Unreadable(f"is {lfs.ADVICE}.")
        yield
    except Unreadable:
        raise
    except Exception as error:  # numpy, pandas and protobuf raise many kinds for a damaged file
        raise Unreadable(f"holds no readable tensor ({error}). Save it again.") from None


@contextlib.contextmanager
def reading(case: Case, key: str, written: str) -> Iterator[Path]:
    """Yield the path of a file that a case names, and turn whatever goes wrong with it into a message."""
    path = case.path(written)
    if not os.path.isfile(path):
        advice = "Correct the path." if os.path.isabs(written) else "Paths are relative to the scenario file."
        raise case.error(key, f"there is no file '{written}'. {advice}")
    try:
        with readable(path):
            yield path
    except Unreadable as error:
        raise case.error(key, f"'{path.name}' {error}") from None


def names_in_archive(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]


def _load_array(path: Path, name: str) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        return np.load(path, mmap_mode="r", allow_pickle=False)
    with np.load(path, allow_pickle=False) as archive:
        if name not in archive:
            raise Unreadable(f"has no array '{name}'. {suggest(name, archive)}")
        return archive[name]


@functools.lru_cache(maxsize=8)
def _read(path: Path, _changed: int, name: str) -> np.ndarray:
    if path.suffix.lower() not in SUFFIXES:
        raise Unreadable("is not a .npy, .npz or .pb file. Save it with numpy.save.")
    if path.suffix.lower() == ".pb":
        tensor = onnx.load_tensor(str(path), "protobuf")
        if tensor.external_data:
            raise Unreadable("keeps its values in another file. Save it with them inside.")
        return numpy_helper.to_array(tensor)
    try:
        array = _load_array(path, name)
    except ValueError as error:
        if "object" not in str(error).lower():
            raise
        raise Unreadable(
            "holds Python objects, and reading those could run code. "
            "Save text as numpy.save(path, array.astype(str))."
        ) from None
    if array.dtype.kind in "VMm":
        raise Unreadable("has a dtype that numpy's files cannot name. Save it as .pb, or as float32.")
    return array


def read(case: Case, key: str, written: str, name: str) -> np.ndarray:
    """Read a tensor from a file that a case names. `name` picks the array, in a file that has several."""
    with reading(case, key, written) as path:
        return _read(path, path.stat().st_mtime_ns, name)


def read_container(case: Case, key: str, written: str, kind: onnx.TypeProto) -> Value:
    """Read a sequence, a map or an optional from a .pb file, whose bytes do not
    say which of those they are.
    """
    with reading(case, key, written) as path:
        if kind.HasField("sequence_type"):
            return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
        if kind.HasField("map_type"):
            entries = numpy_helper.to_dict(onnx.MapProto.FromString(path.read_bytes()))
            return {_text(name): np.asarray(value).item() for name, value in entries.items()}
        optional = onnx.OptionalProto.FromString(path.read_bytes())
        is_empty = not any(field.name.endswith("_value") for field, _ in optional.ListFields())
        return None if is_empty else numpy_helper.to_optional(optional)


def _text(key: bytes | int) -> str | int:
    return key.decode() if isinstance(key, bytes) else key


def convert(array: np.ndarray, dtype: str | None) -> np.ndarray:
    """Copy an array into `dtype`, unless that would turn fractions into integers, or text into numbers."""
    stored = tensors.name_of(array.dtype)
    target = stored if dtype is None or not convertible(stored, dtype) else dtype
    if target == "string":
        return np.array(tensors.strings(array), object).reshape(array.shape)
    return np.array(array, tensors.dtype_of(target), order="C")


def convertible(source: str, target: str) -> bool:
    if "string" in (source, target) or "complex" in source:
        return source == target or ("complex" in source and "complex" in target)
    return tensors.is_inexact(target) or not tensors.is_inexact(source)
