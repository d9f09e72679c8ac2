"""Provides the folder in which benchbench keeps things between runs.

Only its owner can read what is in it.
"""

import contextlib
import os
from pathlib import Path
from typing import Generic, TypeVar

import platformdirs

from . import writing

T = TypeVar("T")
_PARTS = ("builds", "commits", "compiled", "environments", "hidden", "records")


def cache_folder() -> Path:
    chosen = os.environ.get("BENCHBENCH_CACHE")
    return Path(chosen or platformdirs.user_cache_dir("benchbench")).absolute()


def _close_to_others(folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if (mode := folder.stat().st_mode) & 0o077:
        folder.chmod(mode & ~0o077)


def cache_part(name: str) -> Path:
    """Return a folder of the cache. Every part is closed to other users, and this one is made if it can be.

    The cache itself may be a folder that holds other files of the user's, and is then left as it is.
    """
    root = cache_folder()
    with contextlib.suppress(OSError):  # whoever writes there reports a cache that cannot be written
        held = os.listdir(root) if root.exists() else []
        if all(entry in _PARTS or entry.startswith("benchbench-") for entry in held):
            _close_to_others(root)
        for part in {name, *held} & set(_PARTS):
            _close_to_others(root / part)
    return root / name


class CacheFile(Generic[T]):
    """A JSON file in the cache. It only saves work, so it is no error if it cannot be read or written."""

    def __init__(self, name: str, kind: type[T]) -> None:
        from pydantic import TypeAdapter  # --help imports this module, and must stay quick

        self._path, self._kind, self._adapter = cache_part("records") / name, kind, TypeAdapter(kind)

    def read(self) -> T:
        try:
            return self._adapter.validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            return self._kind()

    def write(self, value: T) -> None:
        with contextlib.suppress(OSError):
            writing.write(self._path, self._adapter.dump_json(value))


def compiled_models() -> Path:
    """Return the folder of compiled forests and kernels."""
    return cache_part("compiled")


def hidden_values() -> Path:
    """Return the folder of the text that results leave out."""
    return cache_part("hidden")
