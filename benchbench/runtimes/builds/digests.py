"""Hashes files, and remembers the hashes so that an unchanged file is read only once."""

import hashlib
from typing import NamedTuple

from ...common.cache import CacheFile
from ...worker.loaded_code import signature

_MOST_KEPT = 10_000


class Known(NamedTuple):
    signature: list[int]
    sha256: str


class Digests:
    def __init__(self) -> None:
        self._file = CacheFile("digests.json", dict[str, Known])
        self._known = self._file.read()
        self._has_news = False

    def sha256(self, path: str, as_seen: list[int] | None = None) -> str | None:
        """Return a file's SHA-256, or None if it cannot be read or no longer has the signature `as_seen`."""
        wanted = signature(path) if as_seen is None else as_seen
        if wanted is None:
            return None
        if path in self._known and self._known[path].signature == wanted:
            return self._known[path].sha256
        try:
            with open(path, "rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            return None
        now = signature(path)
        if now is None or now[:-1] != wanted[:-1]:  # the last is its ctime, which a new hard link moves too
            return None
        self._known.pop(path, None)  # the newest are at the end
        self._known[path], self._has_news = Known(wanted, sha256), True
        return sha256

    def save(self) -> None:
        if self._has_news:
            self._file.write(dict(list(self._known.items())[-_MOST_KEPT:]))
