"""Makes this process load the kept copies of a build's files, in place of those that are there now.

Nothing here is trusted to succeed: the parent hashes what was really loaded.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from typing import Any, Callable, TypedDict


class Redirection(TypedDict):
    modules: dict[str, str]  # by name, the path of the copy
    files: dict[str, str]  # by each path that led to the original, the path of the copy
    linked: list[str]  # the names of libraries that another may link to, those loaded last first
    releases: list[str]  # folders with published packages, to be searched before the interpreter's own
    uses_cffi: bool


_copies: dict[str, str] = {}


def copy_of(library: str) -> str:
    """Return the path of a file's kept copy, or its own path if it has none.

    A bare name is left to the system's search.
    """
    folder, name = os.path.split(library)
    if not folder or not _copies:
        return library
    as_named = os.path.join(os.path.realpath(folder), name)
    return _copies.get(as_named, _copies.get(os.path.realpath(library), library))


class _Finder:
    def __init__(self, modules: dict[str, str]) -> None:
        self.modules = modules

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return (
            importlib.util.spec_from_file_location(name, self.modules[name]) if name in self.modules else None
        )


def _redirected(open_library: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(open_library)
    def open_copy(self: object, name: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(name, (str, bytes, os.PathLike)):
            name = copy_of(os.fsdecode(name))
        return open_library(self, name, *arguments, **keywords)

    return open_copy


def install(redirection: Redirection) -> None:
    """Start to load the kept copies.

    This must come before numpy is imported, since numpy may be part of the build.
    """
    sys.path[:0] = redirection["releases"]
    sys.meta_path.insert(0, _Finder(redirection["modules"]))
    _copies.update(redirection["files"])
    ctypes.CDLL.__init__ = _redirected(ctypes.CDLL.__init__)  # type: ignore[method-assign]
    # A library that is already loaded under its bare name is used by whatever links to that name, even
    # where the path that was compiled in would come before LD_LIBRARY_PATH.
    for name in redirection["linked"]:
        with contextlib.suppress(OSError):
            ctypes.CDLL(name)
    if redirection["uses_cffi"]:
        cffi = importlib.import_module("cffi")
        cffi.FFI.dlopen = _redirected(cffi.FFI.dlopen)
