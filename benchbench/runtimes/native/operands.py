"""Turns each word of `arguments=` into what it names in one case: a tensor, an attribute or a number."""

import math
import re
from typing import NamedTuple

import numpy as np

from ...common.errors import BenchbenchError, suggest
from ...models.plan import Plan
from ...worker import tensors
from ...worker.native import STATE

POINTER, INTEGER = "void *", "int64_t"  # the C types in which those are passed, beside float and double

_OF_A_TENSOR = re.compile(r"(?P<name>.+)\.(?:size|(?P<rows>rows)|shape\[(?P<axis>-?\d+)\])")
_WHOLE = re.compile(r"[-+]?(0x[0-9a-f]+|\d+)", re.IGNORECASE)
_DECIMAL = re.compile(r"([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|nan))([fd]?)", re.IGNORECASE)


class Unsupported(Exception):
    """The kernel cannot run this case. The message says why."""


class UnknownWord(BenchbenchError):
    """A word of `arguments=` names nothing in this case's model."""


class TensorType(NamedTuple):
    dtype: str
    shape: tuple[int, ...]


class Argument(NamedTuple):
    c_type: str
    value: str | int | float  # a pointer's is the name of its tensor
    word: str  # as it was written
    dtype: str | None = None  # of the elements that it points to, if it has any


class Operands:
    """All that a kernel's arguments can name in one case. A tensor comes before an attribute of its name."""

    def __init__(self, plan: Plan, threads: int, has_state: bool) -> None:
        self.plan, self._threads, self._has_state = plan, threads, has_state
        self._inputs = {tensor.name: TensorType(tensor.dtype, tensor.shape) for tensor in plan.inputs}
        self.outputs = {name: self._inferred(name) for name in plan.outputs}

    def _inferred(self, name: str) -> TensorType:
        dtype, shape = self.plan.type_of(name)
        if dtype is None or shape is None or None in shape:
            raise Unsupported(
                f"a kernel is given its outputs, and the model leaves the size of '{name}' open"
            )
        return TensorType(dtype, tuple(size or 0 for size in shape))

    def _tensor(self, name: str) -> TensorType | None:
        if found := self._inputs.get(name) or self.outputs.get(name):
            return found
        return self._inferred(name) if name in self.plan.stored_names else None

    def _list_attribute(self, name: str) -> TensorType | None:
        value = self.plan.attributes.get(name)
        return (
            TensorType(tensors.name_of(value.dtype), value.shape) if isinstance(value, np.ndarray) else None
        )

    def is_constant(self, name: str) -> bool:
        """Tell whether a tensor is the same in every call: a constant input, a weight or an attribute."""
        return name in self.plan.stored_names or self._tensor(name) is None

    def _decimal(self, value: float, word: str, suffix: str = "") -> Argument:
        """Make a float or a double. Without a suffix, it is a double if the first input is that wide."""
        usual = "double" if self.plan.inputs[0].dtype in ("float64", "complex128") else "float"
        return Argument({"f": "float", "d": "double"}.get(suffix.lower(), usual), value, word)

    def _literal(self, word: str) -> Argument | None:
        if word == "threads":
            return Argument(INTEGER, self._threads, word)
        if whole := _WHOLE.fullmatch(word):
            number = int(word, 16 if "x" in whole[1].lower() else 10)
            if not -(2**63) <= number < 2**63:
                raise BenchbenchError(f"arguments: {word} does not fit in 64 bits. Give a smaller number.")
            return Argument(INTEGER, number, word)
        decimal = _DECIMAL.fullmatch(word)
        return self._decimal(float(decimal[1]), word, decimal[2]) if decimal else None

    def _size(self, word: str) -> Argument | None:
        match = _OF_A_TENSOR.fullmatch(word)
        tensor = match and (self._tensor(match["name"]) or self._list_attribute(match["name"]))
        if not match or not tensor:
            return None
        shape = tensor.shape
        if match["axis"] is None:
            return Argument(INTEGER, math.prod(shape[:-1] if match["rows"] else shape), word)
        if not -len(shape) <= int(match["axis"]) < len(shape):
            raise UnknownWord(
                f"arguments: there is no {word}, since its shape is {list(shape)}. Count from 0."
            )
        return Argument(INTEGER, shape[int(match["axis"])], word)

    def _attribute(self, word: str) -> Argument | None:
        if tensor := self._list_attribute(word):
            return Argument(POINTER, word, word, tensor.dtype if math.prod(tensor.shape) else None)
        value = self.plan.attributes.get(word)
        if isinstance(value, float):
            return self._decimal(value, word)
        return Argument(INTEGER, value, word) if isinstance(value, int) else None

    def argument(self, word: str) -> Argument:
        tensor = self._tensor(word)
        if word == STATE and self._has_state:
            if tensor:
                raise Unsupported(
                    f"the model has a tensor '{STATE}', which is also the word for the set-up's"
                )
            return Argument(POINTER, STATE, word)
        if tensor:
            return Argument(POINTER, word, word, tensor.dtype)
        if found := self._literal(word) or self._size(word) or self._attribute(word):
            return found
        if word == STATE:
            raise BenchbenchError(f"arguments: '{STATE}' is what the timed function gets from setup=NAME.")
        names = [*self._inputs, *self.outputs]
        forms = [form for name in names for form in (name, f"{name}.size", f"{name}.shape[0]")]
        hint = suggest(word, [*forms, *self.plan.attributes, "threads"])
        raise UnknownWord(f"arguments: '{word}' is no tensor, attribute, size or number. {hint}")
