"""A build, and its files."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


@dataclass(frozen=True)
class Release:
    """A package, just as a package index publishes it."""

    package: str
    version: str
    digest: str  # of its list of files, with their hashes


class Kind(StrEnum):
    CODE = "code"
    DATA = "data"  # it was opened through Python, so a copy can be given in its place
    NAMED_DATA = "named data"  # the code or an option names it. Native code may read it, which cannot be seen


@dataclass(frozen=True)
class CodeFile:
    path: str  # with its links resolved
    sha256: str
    module: str | None = None  # None for a shared library that is not imported
    release: Release | None = None  # the one that it is part of
    aliases: tuple[str, ...] = ()  # the names of links to it in its folder, such as libm.so.6
    kind: Kind = Kind.CODE

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


def short_hash(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="backslashreplace")).hexdigest()[:16]


def build_id(files: Iterable[CodeFile]) -> str:
    """It depends on content alone. A release counts whole, whichever of its modules a case needed."""
    return short_hash(sorted({file.release.digest if file.release else file.sha256 for file in files}))


def local_files(files: Iterable[CodeFile]) -> list[CodeFile]:
    """Those that no package index could give again."""
    return [file for file in files if file.release is None]
