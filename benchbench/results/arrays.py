"""Converts Arrow arrays to and from numpy.

pyarrow's own conversions import pandas, which slows every command.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

Rows = TypeVar("Rows", pa.Array, pa.Table)


def _bitmap(flags: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def from_numbers(values: np.ndarray, present: np.ndarray) -> pa.Array:
    """Return an Arrow array of `values` that is null where `present` is false."""
    data = _bitmap(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [_bitmap(present), data])


def from_cells(cells: Sequence[object], kind: pa.DataType) -> pa.Array:
    """Return an Arrow array of `cells` that is null where a cell is None."""
    present = np.array([cell is not None for cell in cells])
    if kind != pa.string():
        return from_numbers(np.array([0 if cell is None else cell for cell in cells], str(kind)), present)
    texts = [b"" if cell is None else str(cell).encode() for cell in cells]
    offsets = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    buffers = [_bitmap(present), pa.py_buffer(offsets), pa.py_buffer(b"".join(texts))]
    return pa.Array.from_buffers(kind, len(cells), buffers)


def take(array: Rows, indices: np.ndarray) -> Rows:
    return array.take(from_numbers(indices, np.ones(len(indices), bool)))


def presence(array: pa.Array) -> np.ndarray:
    """Return an array that is true for each element that is not null."""
    return to_numpy(array.is_valid().cast(pa.int8())).astype(bool)


def to_numpy(array: pa.Array) -> np.ndarray:
    """Return the numbers of an Arrow array, without its nulls."""
    return np.from_dlpack(array.drop_null())
