"""The folder in which benchbench keeps things between runs, and small records in it."""

import contextlib
import os
from pathlib import Path
from typing import Generic, TypeVar

import platformdirs
from pydantic import TypeAdapter

from ..common import writing

T = TypeVar("T")


def cache_folder() -> Path:
    chosen = os.environ.get("BENCHBENCH_CACHE")
    return Path(chosen or platformdirs.user_cache_dir("benchbench")).absolute()


class CacheFile(Generic[T]):
    """A list or a dict, as JSON. It only saves work, so a file that cannot be read or written is no error."""

    def __init__(self, name: str, kind: type[T]) -> None:
        self._path, self._kind, self._adapter = cache_folder() / name, kind, TypeAdapter(kind)

    def read(self) -> T:
        try:
            return self._adapter.validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            return self._kind()

    def write(self, value: T) -> None:
        with contextlib.suppress(OSError):
            writing.write(self._path, self._adapter.dump_json(value))


def compiled_models() -> Path:
    """Where compiled forests and kernels are kept."""
    return cache_folder() / "compiled"


def hidden_values() -> Path:
    """Where the text that results leave out is kept."""
    return cache_folder() / "hidden"
