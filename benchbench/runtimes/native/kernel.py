"""Finds the functions that a spec means when it names a library or a source file."""

import dataclasses
import os
import shlex

from ...common.errors import BenchbenchError, suggest
from ...common.tables import element_type
from ...common.text import listing, sentence
from ...worker.adapter import file_digest
from ...worker.native import SOURCE_SUFFIXES
from ..builds.build import short_hash
from ..runtime_spec import RuntimeSpec
from . import compiler
from .records import Kernel


def _function_names(options: dict[str, str], is_source: bool) -> dict[str, str]:
    """Return the function names that the options give, by dtype. The key "" stands for any dtype."""
    names: dict[str, str] = {}
    known = ["function", "arguments", "flags"]
    for key, value in options.items():
        option, dot, dtype = key.partition(".")
        if option not in known or (dot and option != "function"):
            raise ValueError(f"unknown option '{key}'. {suggest(key, known)}")
        if option == "flags" and not is_source:
            raise ValueError("option flags is for a source file, and this is a library. Remove it")
        if option == "function":
            if (dtype := element_type(dtype) if dot else "") in names:
                raise ValueError(f"option {key} is set already. Remove it")
            names[dtype] = value
    return names


def _kernel(runtime: RuntimeSpec) -> Kernel:
    from . import symbols  # it imports a reader of ELF files, which no other runtime needs

    if runtime.model:
        raise ValueError("a kernel loads no model. Remove option model")
    is_source = runtime.what.endswith(SOURCE_SUFFIXES)
    names, library, sources = _function_names(runtime.options, is_source), runtime.what, []
    compiler.command()  # the timed loop needs it
    if is_source:
        flags = shlex.split(runtime.options.get("flags", ""))
        environment = os.environ | (runtime.checkout.search_paths() if runtime.checkout else {})
        compiled = compiler.compile_kernel(runtime.what, flags, runtime.folder, environment)
        library, sources = str(compiled.library), compiled.sources
    exported = symbols.exported(library)
    if not names:
        stems = list(dict.fromkeys(function.name.partition("<")[0] for function in exported))
        if len(stems) != 1:
            has = f"It has: {listing(stems, 8)}" if stems else "It exports none: a static function is not"
            raise ValueError(f"say which function to time, with function=NAME. {has}")
        names = {"": stems[0]}
    functions = {
        dtype: tuple(
            symbols.with_declaration(function, library) for function in symbols.named(name, exported)
        )
        for dtype, name in names.items()
    }
    digest = short_hash(map(file_digest, sources)) if is_source else None
    return Kernel(library, functions, tuple(sources), digest)


def with_kernel(runtime: RuntimeSpec) -> RuntimeSpec:
    """Return the runtime with its kernel's library and functions, compiling a source file if need be.

    Any other kind of runtime is returned as it is.
    """
    if not runtime.is_native or runtime.kept:
        return runtime
    with runtime.naming():
        try:
            return dataclasses.replace(runtime, kernel=_kernel(runtime))
        except ValueError as error:
            raise BenchbenchError(sentence(error)) from None
