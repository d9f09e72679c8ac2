"""Notes the files that a runtime opens through Python.

It wraps `open`, since an audit hook would slow the runtime's other calls.
"""

from __future__ import annotations

import builtins
import functools
import io
import os
from typing import Any, Callable

from .redirection import copy_of

read: dict[str, None] = {}  # absolute paths, in order
written: set[str] = set()


def _is_for_writing(mode: object) -> bool:
    return (
        bool(mode & (os.O_WRONLY | os.O_RDWR))
        if isinstance(mode, int)
        else bool(set(str(mode)) & set("wax+"))
    )


def _watched(open_file: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(open_file)
    def watching(file: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(file, int) or keywords.get("dir_fd") is not None:
            return open_file(file, *arguments, **keywords)
        path = os.path.abspath(os.fsdecode(file))
        if _is_for_writing(arguments[0] if arguments else keywords.get("mode", keywords.get("flags", "r"))):
            written.add(path)
            return open_file(file, *arguments, **keywords)
        given = copy_of(path)
        opened = open_file(file if given == path else given, *arguments, **keywords)
        read[given] = None
        return opened

    return watching


def watch() -> None:
    """Start to note the files that are opened, and give a kept build its own copies of them."""
    builtins.open = io.open = _watched(io.open)
    os.open = _watched(os.open)
