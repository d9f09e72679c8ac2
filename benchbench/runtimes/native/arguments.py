"""Decides which native functions a case calls, and with which arguments."""

import math
import platform
import re
import sys
from collections.abc import Callable
from typing import NamedTuple

from ...common.errors import BenchbenchError
from ...common.text import count, in_a_sentence, listing
from ...models.inputs import Tensor
from ...models.plan import Plan
from ...worker import tensors
from ...worker.native import STATE
from ..runtime_spec import RuntimeSpec
from .operands import INTEGER, POINTER, Argument, Operands, TensorType, Unsupported
from .records import ExportedFunction, Overloads

_FLOATS = {"float": ("float32", "complex64"), "double": ("float64", "complex128")}
_INTEGER_BYTES = {"signed char": 1, "short": 2, "long long": 8, "long": 8, "int": 4}  # the first that fits
_ARM_REGISTERS = 8  # for integers and pointers. Later arguments go on the stack


class Call(NamedTuple):
    function: ExportedFunction
    arguments: list[Argument]
    returned: str | None = None  # the output that is the function's value, or STATE for a set-up


class Calls(NamedTuple):
    """The functions that a kernel calls in one case."""

    timed: Call
    setup: Call | None
    teardown: Call | None
    outputs: dict[str, TensorType]
    constants: list[str]  # the names of the weights and the attributes that they are given by address


def _bare(c_type: str) -> str:
    return " ".join(re.sub(r"\b(const|volatile|(__)?restrict)\b|[*&]", " ", c_type).split())


def _integer_bytes(c_type: str) -> int | None:
    return next((size for name, size in _INTEGER_BYTES.items() if re.search(rf"\b{name}\b", c_type)), None)


def _can_point_to(parameter: str, dtype: str) -> bool:
    """Tell whether a pointer parameter suits a tensor's dtype.

    A type that C lacks, such as float16, is passed as integers of its size. A pointer to bytes suits any.
    """
    element = _bare(parameter)
    if element in _FLOATS:
        return dtype in _FLOATS[element]
    size = None if "<" in element else _integer_bytes(element)
    return size is None or (size == tensors.dtype_of(dtype).itemsize and dtype not in ("float32", "float64"))


def _as_declared(given: list[Argument], function: ExportedFunction, option: str) -> list[Argument]:
    """Give each number the C type of its parameter, and refuse arguments that do not fit the declaration."""
    if function.parameters is None:
        return given
    words = " ".join(argument.word for argument in given) or "nothing"
    advice = f"It is given: {words}. List what it takes, with {option}=."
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
        if argument.dtype and not _can_point_to(parameter, argument.dtype):
            raise Unsupported(f"{function} is not for {argument.dtype}")
        passed.append(argument._replace(c_type=c_type))
    return passed


def _require_wide_stack_arguments(arguments: list[Argument], function: ExportedFunction) -> None:
    """Refuse an integer on the stack that may be narrower than 64 bits, where Apple's Arm would pack it."""
    if (sys.platform, platform.machine()) != ("darwin", "arm64"):
        return
    places = [at for at, argument in enumerate(arguments) if argument.c_type in (POINTER, INTEGER)]
    for at in places[_ARM_REGISTERS:]:
        is_wide = function.parameters is not None and _integer_bytes(function.parameters[at]) == 8
        if arguments[at].c_type == INTEGER and not is_wide:
            raise BenchbenchError(
                f"on Apple's Arm, {arguments[at].word} would go on the stack, where its size matters. "
                f"Move the integers among the first {_ARM_REGISTERS} parameters of {function.name}."
            )


def _arguments(
    function: ExportedFunction, words: list[str], operands: Operands, option: str
) -> list[Argument]:
    passed = _as_declared(list(map(operands.argument, words)), function, option)
    _require_wide_stack_arguments(passed, function)
    return passed


def _usual_words(function: ExportedFunction, operands: Operands, has_setup: bool) -> list[str]:
    """Return the default arguments. With a set-up, its state takes the place of the constant inputs."""
    inputs = [tensor.name for tensor in operands.plan.inputs if not (has_setup and tensor.constant)]
    given = [STATE, *inputs] if has_setup else inputs
    gives_a_value = function.returns != "void" and len(function.parameters or ()) == len(given) + 1
    is_one_number = sum(math.prod(tensor.shape) for tensor in operands.outputs.values()) == 1
    return [*given, *([] if gives_a_value and is_one_number else operands.outputs), f"{inputs[0]}.size"]


def _timed_call(function: ExportedFunction, words: list[str], operands: Operands) -> Call:
    given = _arguments(function, words, operands, "arguments")
    left = [name for name in operands.outputs if name not in words]
    if left and (
        len(left) > 1 or math.prod(operands.outputs[left[0]].shape) != 1 or function.returns == "void"
    ):
        raise BenchbenchError(f"arguments: {function.name} is not given the output '{left[0]}'. Add it.")
    return Call(function, given, left[0] if left else None)


def _setup_call(function: ExportedFunction, words: list[str], operands: Operands) -> Call:
    if function.returns is not None and "*" not in function.returns:
        raise BenchbenchError(f"setup: {function.name} returns {function.returns}. Have it return a pointer.")
    given = _arguments(function, words, operands, "setup.arguments")
    for argument in given:
        if argument.c_type == POINTER and not operands.is_constant(argument.word):
            advice = "" if operands.plan.case.cut else ". If it is a weight, give it constant = true"
            raise Unsupported(
                f"a set-up may read only constants, and '{argument.word}' changes from call to call{advice}"
            )
    return Call(function, given, STATE)


def _teardown_call(function: ExportedFunction) -> Call:
    if function.parameters is not None and (
        len(function.parameters) != 1 or "*" not in function.parameters[0]
    ):
        raise BenchbenchError(f"teardown: {function} must take the set-up's pointer, and nothing else.")
    return Call(function, [Argument(POINTER, STATE, STATE)])


def _only_fit(by_dtype: Overloads, dtype: str, call_of: Callable[[ExportedFunction], Call]) -> Call | None:
    """Return the call of the one overload that fits, or None if no function is named for this dtype."""
    calls: list[Call] = []
    refusals: list[Exception] = []
    for function in by_dtype.get(dtype, by_dtype.get("", ())):
        try:
            calls.append(call_of(function))
        except (Unsupported, BenchbenchError) as refusal:
            refusals.append(refusal)
    if len(calls) > 1:
        raise BenchbenchError(
            f"several functions fit: {listing(call.function for call in calls)}. Name one in full."
        )
    if refusals and not calls:
        raise min(refusals, key=lambda refusal: not isinstance(refusal, Unsupported))
    return calls[0] if calls else None


def _require_every_input(plan: Plan, addressed: list[str]) -> None:
    """Refuse a layer with an input that the kernel is not given.

    A small constant, such as an axis, may be.
    """
    for tensor in plan.inputs:
        is_setting = tensor.constant and math.prod(tensor.shape) <= 1
        if tensor.name not in addressed and not is_setting:
            raise BenchbenchError(f"arguments: the kernel is not given the input '{tensor.name}'. Add it.")


def _calls(runtime: RuntimeSpec, plan: Plan, threads: int) -> Calls:
    kernel, dtype, options = runtime.kernel, plan.inputs[0].dtype, runtime.options
    assert kernel
    if kernel.why_foreign:
        raise Unsupported(kernel.why_foreign)
    if plan.case.layer_tally:
        raise Unsupported("a native kernel runs layers, and not the whole model")
    if (
        plan.case.layer_count
        and plan.case.recipe.model.op not in (ops := options.get("op", "").split())
        and ops
    ):
        raise Unsupported(f"it is for {in_a_sentence(ops)}")
    if plan.case.callers:
        raise Unsupported("a native kernel is timed in a plain loop, without callers")
    if any(tensor.dtype == "string" or type(tensor) is not Tensor for tensor in plan.inputs):
        raise Unsupported("a native kernel takes only tensors of numbers")
    setup_words, words = options.get("setup.arguments", "").split(), options.get("arguments", "").split()
    stateless = Operands(plan, threads, has_state=False)
    setup = _only_fit(kernel.setups, dtype, lambda function: _setup_call(function, setup_words, stateless))
    if kernel.setups and not setup:
        raise Unsupported(f"no set-up is named for {dtype}")
    operands = Operands(plan, threads, has_state=setup is not None)
    timed = _only_fit(
        kernel.functions,
        dtype,
        lambda function: _timed_call(
            function, words or _usual_words(function, operands, bool(setup)), operands
        ),
    )
    if not timed:
        raise Unsupported(f"no function is named for {dtype}")
    is_guessed = timed.function.parameters is None and dtype not in (*kernel.functions, "float32")
    if is_guessed and sys.platform != "linux":  # where a source file's own types cannot be read either
        raise Unsupported(f"its parameters cannot be read on this system. Name it as function.{dtype}=NAME")
    given = [*timed.arguments, *(setup.arguments if setup else ())]
    addressed = [argument.word for argument in given if argument.c_type == POINTER]
    if plan.case.layer_count:
        _require_every_input(plan, addressed)
    constants = [name for name in addressed if operands.is_constant(name) and not (setup and name == STATE)]
    teardown = _only_fit(kernel.teardowns, dtype, _teardown_call)
    return Calls(timed, setup, teardown, operands.outputs, list(dict.fromkeys(constants)))


def call_for(runtime: RuntimeSpec, plan: Plan, threads: int) -> Calls:
    """Work out how the kernel is called in one case.

    Raise Unsupported if it is not for this case, or BenchbenchError if the spec is wrong. Among a model's
    layers, a spec that does not fit one is taken to be for the others.
    """
    try:
        return _calls(runtime, plan, threads)
    except BenchbenchError:
        if plan.case.layer_count:
            raise Unsupported("its arguments are not this layer's") from None
        raise


def require_a_fit(runtime: RuntimeSpec, layers: list[Plan]) -> None:
    """Refuse a spec whose arguments fit none of some layers, with its fault in
    the one that has most FLOPs.
    """
    errors = []
    for plan in sorted(layers, key=lambda plan: -(plan.work.flops or 0)):
        try:
            _calls(runtime, plan, threads=1)
            return
        except BenchbenchError as error:
            errors.append(f"it fits no layer. In {plan.case.name}: {error}")
        except Unsupported:
            continue
    if errors:
        raise BenchbenchError(errors[0])
