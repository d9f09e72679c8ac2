"""Finds the functions that a spec means when it names a library or a source file."""

import dataclasses
import os

from ...common.errors import BenchbenchError, ToolFailed, suggest
from ...common.tables import element_type
from ...common.text import listing, sentence
from ...worker.adapter import file_digest
from ...worker.native import SOURCE_SUFFIXES
from ..builds.build import short_hash
from ..runtime_spec import RuntimeSpec
from . import compiler, instruction_sets
from .records import ExportedFunction, Kernel, Overloads

_ROLES = ("function", "setup", "teardown")  # the options that name a function, perhaps for one dtype
_OTHER_OPTIONS = ("arguments", "setup.arguments", "flags", "op")


def _function_names(options: dict[str, str], is_source: bool) -> dict[str, dict[str, str]]:
    """Return the function names that the options give, by role and dtype. The key "" stands for any dtype."""
    names: dict[str, dict[str, str]] = {role: {} for role in _ROLES}
    if "flags" in options and not is_source:
        raise ValueError("option flags is for a source file, and this is a library. Remove it")
    for key in (key for key in options if key not in _OTHER_OPTIONS):
        role, dot, dtype = key.partition(".")
        if role not in _ROLES or dtype.startswith("arg"):
            raise ValueError(f"unknown option '{key}'. {suggest(key, [*_ROLES, *_OTHER_OPTIONS])}")
        if (dtype := element_type(dtype) if dot else "") in names[role]:
            raise ValueError(f"option {key} is set already. Remove it")
        names[role][dtype] = options[key]
    if not names["setup"] and (names["teardown"] or "setup.arguments" in options):
        raise ValueError("there is no set-up. Name its function, with setup=NAME")
    return names


def _only_function(exported: list[ExportedFunction], others: list[Overloads]) -> str:
    """Name the function to time, where the library exports no other beside the set-up and the teardown."""
    taken = {
        function.symbol for by_dtype in others for overloads in by_dtype.values() for function in overloads
    }
    stems = list(dict.fromkeys(function.stem for function in exported if function.symbol not in taken))
    if len(stems) != 1:
        has = f"It has: {listing(stems, 8)}" if stems else "It exports none: a static function is not"
        raise ValueError(f"say which function to time, with function=NAME. {has}")
    return stems[0]


def _kernel(runtime: RuntimeSpec) -> Kernel:
    from . import symbols  # it imports a reader of ELF files, which no other runtime needs

    if runtime.model:
        raise ValueError("a kernel loads no model. Remove option model")
    is_source = runtime.what.endswith(SOURCE_SUFFIXES)
    names, library, sources = _function_names(runtime.load_options, is_source), runtime.what, []
    compiler.command()  # the timed loop needs it
    if is_source:
        flags = compiler.split_words(runtime.options.get("flags", ""))
        environment = os.environ | (runtime.checkout.search_paths() if runtime.checkout else {})
        try:
            compiled = compiler.compile_kernel(runtime.what, flags, runtime.folder, environment)
        except ToolFailed as failure:
            if reason := instruction_sets.why_not_compiled(failure.output):
                return Kernel("", {}, why_foreign=reason)
            raise
        library, sources = str(compiled.library), compiled.sources
    if reason := instruction_sets.why_not_loadable(library):
        return Kernel("", {}, why_foreign=reason)
    exported = symbols.exported(library)

    def overloads(by_dtype: dict[str, str]) -> Overloads:
        return {
            dtype: tuple(symbols.with_declaration(found, library) for found in symbols.named(name, exported))
            for dtype, name in by_dtype.items()
        }

    setups, teardowns = overloads(names["setup"]), overloads(names["teardown"])
    functions = overloads(names["function"] or {"": _only_function(exported, [setups, teardowns])})
    digest = short_hash(map(file_digest, sources)) if is_source else None
    return Kernel(library, functions, tuple(sources), digest, setups, teardowns)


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
