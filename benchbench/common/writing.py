"""Writes and removes files, and touches none of the user's unless it is forced to.

A results file or a scenario is never replaced unasked. The files that can be made again, such as plots,
are listed with their hashes in their folder, so that benchbench knows its own in a copy of that folder too.
"""

import contextlib
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from .errors import BenchbenchError

OWN_FILES = ".benchbench-files"
_ENTRY = re.compile(r"[0-9a-f]{16}  .+")


def require_absent(path: Path, advice: str) -> None:
    if os.path.isfile(path):
        raise BenchbenchError(f"{path} exists. {advice}")


def check_writable(path: Path) -> None:
    """Make a file's folder, and write a trial file there, so that a full disk is found before any work is
    done.
    """
    try:
        if path.exists() and not path.is_file():
            raise BenchbenchError(f"-o {path}: this is not a file. Give a name such as results/a.parquet.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=path.parent) as trial:
            trial.write(bytes(4096))
    except OSError as error:
        raise BenchbenchError(
            f"-o {path}: cannot be written ({error.strerror}). Choose another place."
        ) from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a draft that takes the place of `path` once it is whole.

    So the file is the old one or the new, whenever this is cut short.
    """
    draft = path.with_name(f".{path.name}.benchbench-draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def append(path: Path, data: bytes) -> None:
    with path.open("ab") as file:
        file.write(data)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def named_like(folder: Path, pattern: str) -> list[Path]:
    """List the files whose names match a pattern.

    The cache may be any folder of the user's, so only such names are benchbench's.
    """
    return sorted(path for path in folder.glob("*") if re.fullmatch(pattern, path.name))


def _entry(name: str, data: bytes) -> str:
    """Return a file's line in its folder's list. The hash ignores line ends, which git may change."""
    digest = hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()
    return f"{digest[:16]}  {name}"


class Folder:
    """A folder that gets a command's output. Names are relative to it, with slashes."""

    def __init__(self, path: str | os.PathLike[str], force: bool = False) -> None:
        self.path, self._force = Path(os.path.expanduser(path)), force
        if os.path.exists(self.path) and not self.path.is_dir():
            raise BenchbenchError(
                f"-o: {self.path} is a file, and a folder is needed there. Choose another name."
            )
        self._list = self.path / OWN_FILES
        check_writable(self._list)
        listed = self._list.read_text("utf-8-sig", errors="replace") if self._list.exists() else ""
        self._entries = set(listed.splitlines())

    def is_own(self, name: str) -> bool:
        """Tell whether benchbench wrote a file, and nobody has changed it since."""
        path = self.path / name
        return path.is_file() and _entry(name, path.read_bytes()) in self._entries

    def is_free(self, name: str) -> bool:
        return not os.path.lexists(self.path / name) or self.is_own(name)

    def require_free(self, names: Iterable[str]) -> None:
        if not self._force and (taken := next((name for name in names if not self.is_free(name)), None)):
            if any("\ufffd" in entry or not _ENTRY.fullmatch(entry) for entry in self._entries if entry):
                raise BenchbenchError(
                    f"{self._list} is damaged, so {taken} is not known to be benchbench's own. "
                    "Restore that list, or add --force to replace the file."
                )
            raise BenchbenchError(
                f"{self.path / taken} exists, and is not as benchbench wrote it. "
                "Add --force to replace it, or choose another place with -o."
            )

    def matching(self, patterns: Iterable[str]) -> list[str]:
        paths = (path for pattern in patterns for path in self.path.glob(pattern) if not path.is_dir())
        return [path.relative_to(self.path).as_posix() for path in paths]

    def write(self, name: str, data: bytes) -> Path:
        self.require_free([name])
        if (entry := _entry(name, data)) not in self._entries:
            self._entries.add(entry)
            append(self._list, f"{entry}\n".encode())
        write(self.path / name, data)
        return self.path / name

    def remove(self, names: list[str]) -> None:
        """Remove some files, and any inner folder that this leaves empty."""
        self.require_free(names)
        for path in (self.path / name for name in names):
            path.unlink()
            if path.parent != self.path and not any(path.parent.iterdir()):
                path.parent.rmdir()
