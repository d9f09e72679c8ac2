"""Generates the C loop that calls a kernel and reads the clock.

There is one loop for each list of parameter types.
"""

import re

from ...worker.protocol import FunctionCall, KernelCall
from . import compiler
from .arguments import Call, Calls
from .operands import INTEGER, POINTER, TensorType, Unsupported

_C_TYPES = {"float32": "float", "float64": "double", "bool": "_Bool"}
# A row has a value for each argument, and then the address for a returned value. The rows are taken in turn.
_SOURCE = """\
#define _POSIX_C_SOURCE 200809L
#define _DARWIN_C_SOURCE
#include <stdint.h>
#include <time.h>

#ifdef _WIN32
#include <windows.h>
#define EXPORTED __declspec(dllexport)
static int64_t ticks(void) {{ LARGE_INTEGER now; QueryPerformanceCounter(&now); return now.QuadPart; }}
static double ticks_per_second(void) {{
    LARGE_INTEGER rate;
    QueryPerformanceFrequency(&rate);
    return rate.QuadPart;
}}
#else
#ifdef __APPLE__
#define CLOCK CLOCK_MONOTONIC_RAW
#else
#define CLOCK CLOCK_MONOTONIC
#endif
#define EXPORTED
static int64_t ticks(void) {{
    struct timespec now;
    clock_gettime(CLOCK, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}}
static double ticks_per_second(void) {{ return 1e9; }}
#endif

typedef union {{ void *pointer; int64_t integer; double real; }} value;

EXPORTED double benchbench_loop({returns} (*kernel)({types}),
                                const value *rows, int64_t count, int64_t at, int64_t calls) {{
    const value *row = rows + at * {width}, *beyond = rows + count * {width};
    {constants}
    int64_t start = ticks();
    if (count == 1) {{
        {pointers}
        while (calls--) {call};
    }} else while (calls--) {{
        {pointers}
        {call};
        row += {width};
        if (row == beyond) row = rows;
    }}
    return (ticks() - start) / ticks_per_second();
}}
"""


def _element_type(dtype: str) -> str:
    if dtype not in _C_TYPES and not re.fullmatch(r"u?int(8|16|32|64)", dtype):
        raise Unsupported(f"a C function cannot return {dtype}. Give it the output's address")
    return _C_TYPES.get(dtype, f"{dtype}_t")


def _source(call: Call, outputs: dict[str, TensorType]) -> str:
    """Return the C source of the loop for one call. None of the user's text goes into it."""
    types = [argument.c_type for argument in call.arguments]
    members = [{POINTER: "pointer", INTEGER: "integer"}.get(c_type, "real") for c_type in types]
    lines = [f"{c_type} a{at} = row[{at}].{members[at]};" for at, c_type in enumerate(types)]
    returns, expression = "void", f"kernel({', '.join(f'a{at}' for at in range(len(types)))})"
    if call.returned is not None:
        element = _element_type(outputs[call.returned].dtype) if call.returned in outputs else POINTER
        returns = {"float": "float", "double": "double"}.get(str(call.function.returns), element)
        expression = f"*({element} *)row[{len(types)}].pointer = {expression}"
    return _SOURCE.format(
        returns=returns,
        types=", ".join(types),
        width=len(types) + 1,
        constants=" ".join(line for line in lines if not line.startswith(POINTER)),
        pointers=" ".join(line for line in lines if line.startswith(POINTER)),
        call=expression,
    )


def _function_call(call: Call, outputs: dict[str, TensorType]) -> FunctionCall:
    values = [
        argument.value if argument.c_type in (POINTER, INTEGER) else float(argument.value)
        for argument in call.arguments
    ]
    return FunctionCall(
        name=call.function.name,
        symbol=call.function.symbol,
        loop=str(compiler.compile_helper(_source(call, outputs))),
        arguments=[*values, call.returned or 0],
    )


def for_worker(calls: Calls) -> KernelCall:
    return KernelCall(
        timed=_function_call(calls.timed, calls.outputs),
        setup=_function_call(calls.setup, {}) if calls.setup else None,
        teardown=_function_call(calls.teardown, {}) if calls.teardown else None,
        outputs={name: (tensor.dtype, list(tensor.shape)) for name, tensor in calls.outputs.items()},
        constants=calls.constants,
        is_declared=calls.timed.function.parameters is not None,
    )
