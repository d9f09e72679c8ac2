"""Keeps a module's old bytecode from running under the hash of its new source."""

from __future__ import annotations

import os
from importlib.machinery import SourceFileLoader

_read = SourceFileLoader.get_data


def _read_unless_stale(self: SourceFileLoader, path: str) -> bytes:
    is_bytecode = os.fspath(path).endswith(".pyc")
    if is_bytecode and os.stat(path).st_mtime_ns < os.stat(self.path).st_mtime_ns:
        raise OSError(f"{path} is older than its source")  # Python then compiles the source again
    return _read(self, path)


def refuse_stale() -> None:
    """Make Python ignore bytecode that is older than its source.

    Python's own check is by size and whole seconds, and misses a quick edit of the same length.
    """
    SourceFileLoader.get_data = _read_unless_stale  # type: ignore[method-assign, assignment]
