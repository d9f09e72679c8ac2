"""Generates the C loop that calls a kernel and reads the clock.

There is one loop for each list of parameter types.
"""

import re

from ...worker.protocol import KernelCall
from . import compiler
from .arguments import INTEGER, POINTER, Call, Unsupported

_C_TYPES = {"float32": "float", "float64": "double", "bool": "_Bool"}
# A row has a value for each argument, and then the address for a returned value. The rows are taken in turn.
_SOURCE = """\
#define _POSIX_C_SOURCE 200809L
#define _DARWIN_C_SOURCE
#include <stdint.h>
#include <time.h>
#ifdef __APPLE__
#define CLOCK CLOCK_MONOTONIC_RAW
#else
#define CLOCK CLOCK_MONOTONIC
#endif

typedef union {{ void *pointer; int64_t integer; double real; }} value;

double benchbench_loop({returns} (*kernel)({types}),
                       const value *rows, int64_t count, int64_t at, int64_t calls) {{
    struct timespec start, end;
    const value *row = rows + at * {width}, *beyond = rows + count * {width};
    {constants}
    clock_gettime(CLOCK, &start);
    if (count == 1) {{
        {pointers}
        while (calls--) {call};
    }} else while (calls--) {{
        {pointers}
        {call};
        row += {width};
        if (row == beyond) row = rows;
    }}
    clock_gettime(CLOCK, &end);
    return (end.tv_sec - start.tv_sec) + 1e-9 * (end.tv_nsec - start.tv_nsec);
}}
"""


def _element_type(dtype: str) -> str:
    if dtype not in _C_TYPES and not re.fullmatch(r"u?int(8|16|32|64)", dtype):
        raise Unsupported(f"a C function cannot return {dtype}. Give it the output's address")
    return _C_TYPES.get(dtype, f"{dtype}_t")


def _source(call: Call) -> str:
    """Return the C source of the loop for one call. None of the user's text goes into it."""
    types = [argument.c_type for argument in call.arguments]
    members = [{POINTER: "pointer", INTEGER: "integer"}.get(c_type, "real") for c_type in types]
    lines = [f"{c_type} a{at} = row[{at}].{members[at]};" for at, c_type in enumerate(types)]
    returns, expression = "void", f"kernel({', '.join(f'a{at}' for at in range(len(types)))})"
    if call.returned is not None:
        element = _element_type(call.outputs[call.returned].dtype)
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


def for_worker(call: Call) -> KernelCall:
    values = [
        argument.value if argument.c_type in (POINTER, INTEGER) else float(argument.value)
        for argument in call.arguments
    ]
    return KernelCall(
        name=call.function.name,
        symbol=call.function.symbol,
        loop=str(compiler.compile_helper(_source(call))),
        arguments=[*values, call.returned or 0],
        outputs={name: (tensor.dtype, list(tensor.shape)) for name, tensor in call.outputs.items()},
        is_declared=call.function.parameters is not None,
    )
