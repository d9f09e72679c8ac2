"""Finds the data files that a runtime's code or options name.

Native code can read a file without Python's knowing.
"""

import ast
import contextlib
import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ...worker.loaded_code import is_users
from .build import CodeFile, FileKind, local_files

CODE = re.compile(r".*\.(pyc?|pyd|dll|dylib|so(\.\d+)*)")
# A library has the names of these in its symbols and its assertions, and does not read them.
_SOURCE = re.compile(
    rb".*\.(c|cc|cpp|cxx|h|hh|hpp|hxx|inc|inl|ipp|s|asm|o|rs|zig|go|f|f90|ispc|pyx)", re.IGNORECASE
)
_MOST_BYTES = 16 << 20  # of a library that is searched. A larger one is a whole runtime, and no one's kernel
_FILE_NAME = re.compile(rb"(?<![ -~])[\w./~-]{1,200}\.\w{1,12}(?=\0)")


@functools.lru_cache(maxsize=1024)
def _names(path: str, _sha256: str) -> frozenset[str]:
    """Return the words in a file's string constants, leaving out a Python module's docstrings."""
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        if not path.endswith(".py"):
            data = Path(path).read_bytes() if os.path.getsize(path) < _MOST_BYTES else b""
            return frozenset(
                os.fsdecode(name) for name in _FILE_NAME.findall(data) if not _SOURCE.fullmatch(name)
            )
        nodes = list(ast.walk(ast.parse(Path(path).read_bytes())))
        documents = {node.value for node in nodes if isinstance(node, ast.Expr)}
        constants = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in documents)
        texts = [text for text in constants if isinstance(text, str) and len(text) < 1000]
        return frozenset(word for text in texts for word in (text, *text.split()) if "\0" not in word)
    return frozenset()


def _existing(folder: str, names: frozenset[str]) -> list[str]:
    try:
        entries = {"", os.curdir, os.pardir, *os.listdir(folder)}
    except OSError:
        return []
    paths = (
        os.path.join(folder, name) for name in names if name.strip("/.") and name.split("/")[0] in entries
    )
    return list(filter(os.path.exists, paths))


def find(files: list[CodeFile], options: Iterable[str], current: str) -> list[str]:
    """Return the real paths of the data files that the code or the options name.

    A name is sought in the `current` folder, beside the code, and in folders that the code names.
    """
    paths = []
    for file in local_files(files):
        if file.kind == FileKind.CODE and is_users(file.path):
            names = frozenset(map(os.path.expanduser, _names(file.path, file.sha256).union(options)))
            near = _existing(current, names) + _existing(os.path.dirname(file.path), names)
            paths += near + [
                path for folder in filter(os.path.isdir, near) for path in _existing(folder, names)
            ]
    found = {os.path.realpath(path) for path in paths if not CODE.fullmatch(path)}
    return sorted(filter(is_users, found))
