"""Describes input tensors: what each one is, and its values."""

import contextlib
import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from ..scenario.cases import Case
from ..scenario.schema import SOURCES, Input
from ..worker import tensors
from ..worker.feeds import Value
from . import columns, files
from .declarations import onnx_type

_CHUNK = 1 << 20
_SMALL = 1024  # elements
_ROUNDS_DOWN = 1 + 2**-25  # the largest float32 is printed as 3.4028235e38, which is a little above it
_TRUTHS = {"true": 1, "false": 0}


def value_range(dtype: str) -> tuple[float, float]:
    if dtype == "bool":
        return 0, 1
    if tensors.is_inexact(dtype):
        info = ml_dtypes.finfo(tensors.dtype_of(dtype))
        return float(info.min), float(info.max)
    whole = ml_dtypes.iinfo(tensors.dtype_of(dtype))
    return int(whole.min), int(whole.max)


def _as_number(item: Any) -> Any:
    """Read a number from text, as the command line gives it. Anything else stays."""
    if isinstance(item, str):
        for parse in (int, float):
            with contextlib.suppress(ValueError):
                return parse(item)
        return _TRUTHS.get(item.strip().lower(), item)
    return item


def literal(values: Any, dtype: str, shape: tuple[int, ...] | None) -> np.ndarray:
    """Make an array of written values. Raises ValueError rather than round, wrap or overflow them."""
    array = np.array(values, object)
    items = [item if dtype == "string" else _as_number(item) for item in array.reshape(-1).tolist()]
    if any(isinstance(item, list | dict) for item in items):
        raise ValueError("the rows of values differ in length, or hold tables")
    low, high = (0, 0) if dtype == "string" else value_range(dtype)
    for item in items:
        if not isinstance(item, int | float) or dtype == "string":
            fits = isinstance(item, str) and dtype == "string"
        elif tensors.is_inexact(dtype):
            fits = low * _ROUNDS_DOWN <= item <= high * _ROUNDS_DOWN or not math.isfinite(item)
        else:
            fits = low <= item <= high and item == int(item)
        if not fits:
            raise ValueError(f"{item!r} does not fit in {dtype}. Change the value or the dtype")
    if shape is not None and math.prod(shape) != len(items):
        raise ValueError(f"the shape {list(shape)} takes {math.prod(shape)} values, not {len(items)}")
    if dtype != "string" and not tensors.is_inexact(dtype):
        items = [int(item) for item in items]
    return np.array(items, tensors.dtype_of(dtype)).reshape(array.shape if shape is None else shape)


class Thresholds(NamedTuple):
    values: np.ndarray  # sorted, each as often as it is tested
    are_categories: bool  # they are tested for equality

    def draw(self, generator: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Draw values that are spread like these thresholds.

        A forest splits its data where that is dense, so real values are too.
        """
        if self.are_categories:
            return generator.choice(self.values, shape)
        # One that is tested often gets more draws around it. None is on it, where rounding would decide.
        distinct, counts = np.unique(self.values, return_counts=True)
        margin, total = (np.ptp(distinct) or 1) / len(self.values), len(self.values) + 1
        places = [0, *(np.cumsum(counts) - (counts - 1) / 2), total]
        return np.interp(
            generator.uniform(0, total, shape),
            places,
            [distinct[0] - margin, *distinct, distinct[-1] + margin],
        )


@dataclass(frozen=True)
class Tensor:
    case: Case
    name: str
    dtype: str
    shape: tuple[int, ...]
    spec: Input
    dims: Sequence[int | str] = ()  # as the model declares them
    stored: np.ndarray | None = field(
        default=None, compare=False
    )  # what its file holds, or a layer's real values
    # By column: those that a forest compares it with. Its values are drawn among them.
    thresholds: Mapping[int, Thresholds] = field(default_factory=dict, compare=False)
    is_made_up: bool = False
    decides: str | None = None  # such as "a trip count", if its made-up values may decide the work

    @property
    def file_rows(self) -> int:
        return len(self.stored) if self.stored is not None and self.stored.ndim else 0

    @property
    def constant(self) -> bool:
        return self.spec.constant

    @property
    def size(self) -> int:
        return math.prod(self.shape) * (
            64 if self.dtype == "string" else tensors.dtype_of(self.dtype).itemsize
        )

    @property
    def has_source(self) -> bool:
        return bool(self.spec.given(SOURCES))

    @property
    def is_small_literal(self) -> bool:
        """Tell whether this input's values are few and written out, so that shape inference can use them."""
        is_given = self.stored is not None or bool(self.spec.given(("fill", "values")))
        return is_given and math.prod(self.shape) <= _SMALL

    @property
    def rotation(self) -> int:
        if self.constant or self.spec.given(("fill", "values")):
            return 1
        if self.spec.rotate:
            return self.spec.rotate
        whole_file = self.spec.file is not None and (not self.shape or self.file_rows == self.shape[0])
        return 1 if whole_file else self.case.recipe.rotate

    def rows(self, variant: int) -> slice:
        """Return the rows of the file for a turn of the rotation.

        Windows overlap only if the file is short.
        """
        batch = self.shape[0]
        start = variant % self.rotation * min(batch, (self.file_rows - batch) // max(1, self.rotation - 1))
        return slice(start, start + batch)

    def values(self, variant: int = 0) -> np.ndarray:
        array, special = self._usual_values(variant), self.case.edge.special
        if special and special.input == self.name:
            array.reshape(-1)[:: special.every or max(1, array.size)] = special.value
        return array

    def _usual_values(self, variant: int) -> np.ndarray:
        spec = self.spec
        if self.stored is not None:
            return files.convert(self.stored[self.rows(variant)] if self.shape else self.stored, self.dtype)
        if spec.values is not None:
            return literal(spec.values, self.dtype, self.shape)
        array = np.empty(self.shape, tensors.dtype_of(self.dtype))
        if spec.fill is not None:
            array[...] = literal(spec.fill, self.dtype, ())
            return array
        # Seeded by what it is, not by its case's place in the sweep, so that --select changes no work.
        identity = (self.name, self.shape, spec.uniform, spec.normal, spec.integers, spec.seed)
        seed = int.from_bytes(hashlib.sha256(repr(identity).encode(errors="replace")).digest()[:8])
        generator = np.random.default_rng([seed, variant % self.rotation])
        if spec.choice:
            choices = literal(spec.choice, self.dtype, None)
            draws = generator.integers(len(choices), size=self.shape[: len(self.shape) + 1 - choices.ndim])
            return np.asarray(choices[draws], array.dtype)
        flat = array.reshape(-1)
        with np.errstate(over="ignore"):
            for at in range(0, flat.size, _CHUNK):
                size = min(_CHUNK, flat.size - at)
                draw = self._draw(generator, size)
                flat[at : at + size] = (
                    draw + 1j * self._draw(generator, size) if "complex" in self.dtype else draw
                )
            rows = array.reshape(-1, self.shape[-1]) if len(self.shape) > 1 and array.size else flat[:, None]
            for column, thresholds in self.thresholds.items():
                drawn = thresholds.draw(generator, (len(rows),))
                rows[:, column] = drawn if tensors.is_inexact(self.dtype) else np.rint(drawn)
        return array

    def feed(self, variant: int) -> Value:
        """Return the value that a runtime is given, in one turn of the rotation."""
        return self.values(variant)

    def _draw(self, generator: np.random.Generator, size: int) -> np.ndarray:
        spec = self.spec
        mean, deviation = spec.normal or (0, 1)
        if self.dtype == "string":
            first, end = spec.integers or (0, 1000)
            return np.char.mod("w%d", generator.integers(first, end, size)).astype(object)
        if spec.integers:
            return generator.integers(spec.integers[0], spec.integers[1], size)
        if tensors.is_inexact(self.dtype):
            if spec.uniform:
                return generator.uniform(spec.uniform[0], spec.uniform[1], size)
            return generator.normal(mean, deviation, size)
        # One range often serves a sweep over signed and unsigned types: use the part that the type holds.
        low, high = value_range(self.dtype)
        low, high = max(low, -(2**62)), min(high, 2**62)
        if spec.uniform:
            draw = np.floor(
                generator.uniform(max(spec.uniform[0], low), min(spec.uniform[1], high + 1), size)
            )
        else:
            draw = np.rint(generator.normal(mean, deviation, size))
        return np.clip(draw, low, high).astype(np.int64)


def _check_source(tensor: Tensor) -> None:
    spec, dtype = tensor.spec, tensor.dtype
    if spec.values is not None:
        literal(spec.values, dtype, tensor.shape)
    elif spec.fill is not None:
        literal(spec.fill, dtype, ())
    elif spec.choice:
        row = literal(spec.choice, dtype, None).shape[1:]
        if row != tensor.shape[len(tensor.shape) - len(row) :]:
            raise ValueError(
                f"each choice has shape {list(row)}, which is not the end of {list(tensor.shape)}"
            )
    elif dtype == "string":
        if spec.uniform or spec.normal:
            raise ValueError("strings take values, fill, choice, file or integers")
    elif spec.integers:
        literal([spec.integers[0], spec.integers[1] - 1], dtype, None)
    elif spec.uniform:
        low, high = value_range(dtype)
        if tensors.is_inexact(dtype):
            fits = low <= spec.uniform[0] and spec.uniform[1] <= high
        else:  # it is cut down to the part that the type holds
            fits = low <= spec.uniform[1] and spec.uniform[0] <= high
        if not fits:
            raise ValueError(
                f"uniform = {spec.uniform} does not fit in {dtype}, which holds {low:g} to {high:g}"
            )


def _check_file(tensor: Tensor, array: np.ndarray) -> None:
    shape, stored = tensor.shape, tensors.name_of(array.dtype)
    if not files.convertible(stored, tensor.dtype):
        raise ValueError(f"its file holds {stored}, which cannot stand for {tensor.dtype}. Save it as that")
    if array.ndim != len(shape) or array.shape[1:] != shape[1:] or array.shape[:1] < shape[:1]:
        raise ValueError(
            f"its file has shape {list(array.shape)}, and {list(shape)} is needed; only rows can be spare"
        )
    if tensor.rotation > 1 and (not shape or len(array) < shape[0] + tensor.rotation - 1):
        raise ValueError(f"its file has too few rows for rotate = {tensor.rotation}. Lower it, or add rows")
    if stored != tensor.dtype and not tensors.is_inexact(tensor.dtype) and array.size:
        literal([int(array.min()), int(array.max())], tensor.dtype, None)


def _stored(
    case: Case, name: str, spec: Input, dtype: str | None, dims: Sequence[int | str] | None
) -> np.ndarray | None:
    key = f"inputs.{name}.file"
    if not spec.file:
        return None
    if not spec.file.lower().endswith(columns.SUFFIXES):
        return files.read(case, key, spec.file, name)
    if dtype is None:
        raise case.error(key, 'a table does not say its type. Add one, such as dtype = "float32".')
    with files.reading(case, key, spec.file) as path:
        return columns.read(path, name, dtype, dims, case.skips_empty_rows)


def written_shape(
    case: Case, name: str, spec: Input, dtype: str | None, dims: Sequence[int | str] | None
) -> tuple[int, ...] | None:
    """Return the shape that the scenario gives an input, outright or through its values."""
    if spec.shape is not None:
        return tuple(spec.shape)
    if (array := _stored(case, name, spec, dtype, dims)) is not None:
        return array.shape
    return None if spec.values is None else np.array(spec.values, object).shape


def describe(
    case: Case,
    name: str,
    spec: Input,
    dtype: str | None,
    shape: tuple[int, ...] | None,
    dims: Sequence[int | str] | None = None,
) -> Tensor:
    """Describe an input, from its table in the scenario and from what the model says of it."""
    key = f"inputs.{name}"
    if dtype and spec.dtype and dtype != spec.dtype:
        raise case.error(f"{key}.dtype", f"the model takes {dtype}, not {spec.dtype}. Remove the key.")
    if dtype is None:
        dtype = spec.dtype
    if dims is None:
        dims = spec.shape if shape is None else shape
    array = _stored(case, name, spec, dtype, dims)
    if dtype is None and array is not None:
        dtype = tensors.name_of(array.dtype)
    shape = written_shape(case, name, spec, dtype, dims) if shape is None else shape
    if dtype is None:
        raise case.error(key, 'it needs a dtype. Add one, such as dtype = "float32".')
    if shape is None:
        raise case.error(
            key, "it needs a shape. Add one, such as shape = [1, 64], or shape = [] for a scalar."
        )
    try:
        onnx_type(dtype)
    except (NotImplementedError, ValueError, KeyError):
        raise case.error(f"{key}.dtype", f"{dtype} needs a newer onnx and ml_dtypes. Upgrade them.") from None
    if math.prod(filter(None, shape)) >= 2**59:
        raise case.error(f"{key}.shape", f"{list(shape)} is more than any memory holds. Use smaller sizes.")
    tensor = Tensor(case, name, dtype, shape, spec, dims or (), array)
    try:
        if array is None:
            _check_source(tensor)
        else:
            _check_file(tensor, array)
    except ValueError as error:
        raise case.error(key, f"{error}.") from None
    return tensor
