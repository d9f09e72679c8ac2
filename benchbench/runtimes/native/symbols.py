"""Lists the functions that a shared library exports, with their parameters where the library records them."""

import dataclasses
import difflib
import os
import re
import subprocess
import sys
from collections.abc import Iterator

from elftools.common.exceptions import DWARFError, ELFError
from elftools.dwarf.die import DIE
from elftools.elf.elffile import ELFFile

from ...common.errors import BenchbenchError
from ...common.text import listing
from .records import ExportedFunction

_NM = {"linux": ["nm", "-D", "--defined-only"], "darwin": ["nm", "-gU"]}.get(sys.platform, ["nm", "-g"])
_EXPORTED = re.compile(r"^\w+ [TWi] ([^@\n]+)", re.MULTILINE)
_MOST_DEBUG_BYTES = 8 << 20  # of a library whose debugging information is read. A larger one takes seconds
_MOST_NEAR = 6


def _names(library: str, *flags: str) -> list[str]:
    try:
        done = subprocess.run([*_NM, "-p", *flags, library], capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise BenchbenchError("listing its functions needs nm. Install binutils.") from None
    if done.returncode:
        raise BenchbenchError(
            f"{os.path.basename(library)} is no shared library for this machine. Build it with -shared -fPIC."
        )
    return _EXPORTED.findall(done.stdout)


def _split(text: str, separator: str) -> list[str]:
    """Split a C++ declaration at each `separator` that is outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        if character == separator and not depth:
            parts.append("")
        else:
            parts[-1] += character
            depth += (character in "<(") - (character in ">)")
    return [part.strip() for part in parts]


def _function(symbol: str, readable: str) -> ExportedFunction:
    """Parse a demangled name, such as `void kernels::Abs<float>(float const*, float*, unsigned long)`."""
    symbol = symbol.removeprefix("_") if sys.platform == "darwin" else symbol
    head, *rest = _split(readable, "(")
    if not rest or "operator" in head:
        return ExportedFunction(head if rest else symbol, symbol)
    *returns, name = _split(head, " ")
    parameters = _split(readable[len(head) + 1 : readable.rindex(")")], ",")
    return ExportedFunction(name, symbol, tuple(filter(None, parameters)), " ".join(returns) or None)


def exported(library: str) -> list[ExportedFunction]:
    """List a library's functions. A name with a dot is a compiler's helper, as for `target_clones`."""
    pairs = zip(_names(library), _names(library, "-C"), strict=True)
    return [
        _function(symbol, readable)
        for symbol, readable in pairs
        if symbol not in ("_init", "_fini") and "." not in symbol
    ]


def _spellings(function: ExportedFunction) -> set[str]:
    forms = (function.symbol, function.name, function.stem, str(function))
    return {form.replace(" ", "") for form in forms}


def named(name: str, functions: list[ExportedFunction]) -> list[ExportedFunction]:
    """Return all overloads of the function `name`.

    A C++ name may leave out its namespaces and its template arguments.
    """
    wanted = name.replace(" ", "").removeprefix("::")
    if found := [function for function in functions if wanted in _spellings(function)]:
        return found
    if found := [
        function
        for function in functions
        if any(form.endswith(f"::{wanted}") for form in _spellings(function))
    ]:
        return found
    whole = {function.stem.rpartition("::")[2].lower(): function.name for function in functions}
    last = wanted.rpartition("::")[2].lower()
    near = [*difflib.get_close_matches(last, whole, _MOST_NEAR), *(short for short in whole if last in short)]
    offered = listing((whole[short] for short in dict.fromkeys(near or whole)), _MOST_NEAR)
    hint = f"{'The nearest are' if near else 'It has'}: {offered}." if whole else "It exports none."
    raise BenchbenchError(f"it has no function '{name}'. {hint} A static function is not exported.")


def _c_type(entry: DIE) -> str:
    """Return the C type of a parameter or a return value, looking through typedefs and qualifiers."""
    if "DW_AT_type" not in entry.attributes:
        return "void"
    kind = entry.get_DIE_from_attribute("DW_AT_type")
    if kind.tag in ("DW_TAG_pointer_type", "DW_TAG_reference_type"):
        return f"{_c_type(kind)}*"
    if kind.tag == "DW_TAG_base_type":
        return str(kind.attributes["DW_AT_name"].value.decode())
    return _c_type(kind) if "DW_AT_type" in kind.attributes else "void"


def _functions_in(scope: DIE) -> Iterator[DIE]:
    for entry in scope.iter_children():
        if entry.tag == "DW_TAG_subprogram":
            yield entry
        elif (
            entry.tag in ("DW_TAG_namespace", "DW_TAG_class_type", "DW_TAG_structure_type")
            and _name(entry) != "std"
        ):
            yield from _functions_in(entry)


def _name(entry: DIE, attribute: str = "DW_AT_name") -> str | None:
    return (
        entry.attributes[attribute].value.decode(errors="replace") if attribute in entry.attributes else None
    )


def _declared(function: ExportedFunction, library: ELFFile) -> ExportedFunction:
    for unit in library.get_dwarf_info().iter_CUs():
        for entry in _functions_in(unit.get_top_DIE()):
            linked_as = _name(entry, "DW_AT_linkage_name")
            is_definition = (
                "DW_AT_declaration" not in entry.attributes and "DW_AT_external" in entry.attributes
            )
            if (linked_as or (is_definition and _name(entry))) != function.symbol:
                continue
            parameters = [
                _c_type(child) for child in entry.iter_children() if child.tag == "DW_TAG_formal_parameter"
            ]
            if parameters or "DW_AT_type" in entry.attributes:  # -g1 leaves them out, and the return type too
                # A demangled name leaves out the `this` of a member function.
                known = (
                    *parameters[: len(parameters) - len(function.parameters or ())],
                    *(function.parameters or ()),
                )
                return dataclasses.replace(function, parameters=known, returns=_c_type(entry))
    return function


def with_declaration(function: ExportedFunction, library: str) -> ExportedFunction:
    """Add a function's parameters and return type from the library's debugging information, if it has any.

    A C++ name has the parameters already, but has the return type only if it is a template's.
    """
    if function.returns is not None or os.path.getsize(library) > _MOST_DEBUG_BYTES:
        return function
    try:
        with open(library, "rb") as file:
            elf = ELFFile(file)
            return _declared(function, elf) if elf.get_section_by_name(".debug_info") else function
    except (ELFError, DWARFError):  # another system's format
        return function
