"""Defines a build and its files."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from ...common import hiding

_LONGEST_SECRET_BYTES = 1024


@dataclass(frozen=True)
class Release:
    """A package, unchanged from how a package index publishes it."""

    package: str
    version: str
    digest: str  # of its list of files, with their hashes


class FileKind(StrEnum):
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
    kind: FileKind = FileKind.CODE
    is_secret: bool = False  # it is a short data file that only its owner may read, such as a password

    @property
    def shared_hash(self) -> str:
        """Return the hash that results may show.

        A secret file's is disguised, since its content could be guessed from a plain hash.
        """
        return hiding.hidden(self.sha256) if self.is_secret else self.sha256[:16]

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


def data_file(path: str, sha256: str, kind: FileKind) -> CodeFile:
    status = os.stat(path)
    is_secret = status.st_size <= _LONGEST_SECRET_BYTES and not status.st_mode & 0o044
    return CodeFile(path, sha256, kind=kind, is_secret=is_secret)


def short_hash(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="backslashreplace")).hexdigest()[:16]


def build_id(files: Iterable[CodeFile]) -> str:
    """Hash a build by its content alone. A release counts whole, whichever of its modules a case needed."""

    def content(file: CodeFile) -> str:
        return file.release.digest if file.release else file.shared_hash if file.is_secret else file.sha256

    return short_hash(sorted(set(map(content, files))))


def local_files(files: Iterable[CodeFile]) -> list[CodeFile]:
    """Return the files that belong to no release, and so cannot be installed again."""
    return [file for file in files if file.release is None]
