"""Decides which native function a case calls, and with which arguments."""

import math
import re
from typing import NamedTuple

from ...common.errors import BenchbenchError, suggest
from ...common.text import count, listing
from ...models.inputs import Tensor
from ...models.plan import Plan
from ...worker import tensors
from ..runtime_spec import RuntimeSpec
from .records import ExportedFunction

POINTER, INTEGER = "void *", "int64_t"  # the C types in which those are passed, beside float and double

_OF_A_TENSOR = re.compile(r"(.+)\.(?:size|shape\[(-?\d+)\])")
_WHOLE = re.compile(r"[-+]?(0x[0-9a-f]+|\d+)", re.IGNORECASE)
_DECIMAL = re.compile(r"([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|nan))([fd]?)", re.IGNORECASE)
_FLOATS = {"float": ("float32", "complex64"), "double": ("float64", "complex128")}
_INTEGER_BYTES = {"signed char": 1, "short": 2, "long long": 8, "long": 8, "int": 4}  # the first that fits


class Unsupported(Exception):
    """The kernel cannot run this case. The message says why."""


class TensorType(NamedTuple):
    dtype: str
    shape: tuple[int, ...]


class Argument(NamedTuple):
    c_type: str
    value: str | int | float  # a pointer's is the name of its tensor
    word: str  # as it was written


class Call(NamedTuple):
    function: ExportedFunction
    arguments: list[Argument]
    outputs: dict[str, TensorType]
    returned: str | None  # the output that is the function's value


def _tensors(plan: Plan, words: list[str]) -> dict[str, TensorType]:
    """Return the types of the tensors that a kernel may be given: the inputs, the weights that `words` name,
    and the outputs.
    """
    found = {tensor.name: TensorType(tensor.dtype, tensor.shape) for tensor in plan.inputs}
    named = set(words) | {match[1] for match in map(_OF_A_TENSOR.fullmatch, words) if match}
    weights = [name for name in plan.stored_names if name in named and name not in found]
    for name in (*weights, *plan.outputs):
        dtype, shape = plan.type_of(name)
        if dtype is None or shape is None or None in shape:
            raise Unsupported(
                f"a kernel is given its outputs, and the model leaves the size of '{name}' open"
            )
        found[name] = TensorType(dtype, tuple(size or 0 for size in shape))
    return found


def _argument(word: str, known: dict[str, TensorType], threads: int) -> Argument:
    """Turn one word of `arguments=` into an argument.

    A decimal is a double if the tensors are float64, and otherwise a float.
    """
    if word in known:
        return Argument(POINTER, word, word)
    if word == "threads":
        return Argument(INTEGER, threads, word)
    if whole := _WHOLE.fullmatch(word):
        number = int(word, 16 if "x" in whole[1].lower() else 10)
        if not -(2**63) <= number < 2**63:
            raise BenchbenchError(f"arguments: {word} does not fit in 64 bits. Give a smaller number.")
        return Argument(INTEGER, number, word)
    if decimal := _DECIMAL.fullmatch(word):
        usual = "double" if next(iter(known.values())).dtype in _FLOATS["double"] else "float"
        return Argument({"f": "float", "d": "double"}.get(decimal[2].lower(), usual), float(decimal[1]), word)
    match = _OF_A_TENSOR.fullmatch(word)
    if match is None or match[1] not in known:
        forms = [form for name in known for form in (name, f"{name}.size", f"{name}.shape[0]")]
        raise BenchbenchError(
            f"arguments: '{word}' is no tensor, size or number. {suggest(word, [*forms, 'threads'])}"
        )
    shape = known[match[1]].shape
    if match[2] is not None and not -len(shape) <= int(match[2]) < len(shape):
        raise BenchbenchError(
            f"arguments: there is no {word}, since its shape is {list(shape)}. Count from 0."
        )
    return Argument(INTEGER, math.prod(shape) if match[2] is None else shape[int(match[2])], word)


def _bare(c_type: str) -> str:
    return " ".join(re.sub(r"\b(const|volatile|(__)?restrict)\b|[*&]", " ", c_type).split())


def _can_point_to(parameter: str, dtype: str) -> bool:
    """Tell whether a pointer parameter suits a tensor's dtype.

    A type that C lacks, such as float16, is passed as integers of its size. A pointer to bytes suits any.
    """
    element = _bare(parameter)
    if element in _FLOATS:
        return dtype in _FLOATS[element]
    size = next((size for name, size in _INTEGER_BYTES.items() if re.search(rf"\b{name}\b", element)), None)
    return size is None or (size == tensors.dtype_of(dtype).itemsize and dtype not in ("float32", "float64"))


def _as_declared(
    given: list[Argument], function: ExportedFunction, known: dict[str, TensorType]
) -> list[Argument]:
    """Give each number the C type of its parameter, and refuse arguments that do not fit the function's
    declaration.
    """
    if function.parameters is None:
        return given
    advice = (
        f"It is given: {' '.join(argument.word for argument in given)}. List what it takes, with arguments=."
    )
    if len(function.parameters) != len(given):
        raise BenchbenchError(f"{function} takes {count(len(function.parameters), 'argument')}. {advice}")
    passed = []
    for number, (argument, parameter) in enumerate(zip(given, function.parameters, strict=True), 1):
        c_type = _bare(parameter) if _bare(parameter) in _FLOATS else INTEGER
        if re.search("[*&]", parameter):
            c_type = POINTER
        if c_type == POINTER and argument.value == 0 and argument.c_type == INTEGER:  # a null pointer
            c_type = INTEGER
        if (c_type == POINTER) != (argument.c_type == POINTER) or (c_type == INTEGER != argument.c_type):
            raise BenchbenchError(f"argument {number} of {function} cannot be {argument.word}. {advice}")
        if c_type == POINTER and not _can_point_to(parameter, dtype := known[argument.word].dtype):
            raise Unsupported(f"{function} is not for {dtype}")
        passed.append(argument._replace(c_type=c_type))
    return passed


def _call(function: ExportedFunction, words: list[str] | None, plan: Plan, threads: int) -> Call:
    known = _tensors(plan, words or [])
    inputs, outputs = [tensor.name for tensor in plan.inputs], {name: known[name] for name in plan.outputs}
    if words is None:
        gives_a_value = function.returns != "void" and len(function.parameters or ()) == len(inputs) + 1
        is_one_number = sum(math.prod(tensor.shape) for tensor in outputs.values()) == 1
        words = [*inputs, *([] if gives_a_value and is_one_number else outputs), f"{inputs[0]}.size"]
    given = _as_declared([_argument(word, known, threads) for word in words], function, known)
    left = [name for name in outputs if name not in words]
    if left and (len(left) > 1 or math.prod(outputs[left[0]].shape) != 1 or function.returns == "void"):
        raise BenchbenchError(f"arguments: {function.name} is not given the output '{left[0]}'. Add it.")
    return Call(function, given, outputs, left[0] if left else None)


def call_for(runtime: RuntimeSpec, plan: Plan, threads: int) -> Call:
    """Work out how the kernel is called in one case.

    Raise Unsupported if it is not for this case, or BenchbenchError if the spec is wrong.
    """
    assert runtime.kernel
    functions, dtype = runtime.kernel.functions, plan.inputs[0].dtype
    if plan.case.callers:
        raise Unsupported("a native kernel is timed in a plain loop, without callers")
    if any(tensor.dtype == "string" or type(tensor) is not Tensor for tensor in plan.inputs):
        raise Unsupported("a native kernel takes only tensors of numbers")
    if (overloads := functions.get(dtype, functions.get(""))) is None:
        raise Unsupported(f"no function is named for {dtype}")
    words = runtime.options["arguments"].split() if "arguments" in runtime.options else None
    calls: list[Call] = []
    refusals: list[Exception] = []
    for function in overloads:
        try:
            calls.append(_call(function, words, plan, threads))
        except (Unsupported, BenchbenchError) as refusal:
            refusals.append(refusal)
    if len(calls) > 1:
        raise BenchbenchError(
            f"several functions fit: {listing(call.function for call in calls)}. Name one in full."
        )
    if not calls:
        raise min(refusals, key=lambda refusal: not isinstance(refusal, Unsupported))
    return calls[0]
