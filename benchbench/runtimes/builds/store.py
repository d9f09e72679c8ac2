"""Stores builds in the cache, as a list of files for each build and a copy of
each file, named by its hash.
"""

import contextlib
import dataclasses
import hashlib
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from ...common import writing
from ...common.cache import cache_part
from ...common.errors import BenchbenchError, reason_of, suggest
from ...common.units import size
from ...results import migrate
from ...worker.loaded_code import RUNTIME_MODULE
from ..runtime_spec import RuntimeSpec
from .build import CodeFile, FileKind, build_id, local_files, short_hash

_LIMIT_MIB = 2048


class CannotKeep(Exception):
    """A build cannot be put in the cache. The message says why, and what to do."""


class CannotRestore(Exception):
    """A kept build cannot be run again. The message says why."""


@dataclass(frozen=True)
class KeptBuild:
    runtime: RuntimeSpec  # how it was run, and its key in the cache
    interpreter: str
    files: list[CodeFile]  # those that it loaded
    nearby: list[CodeFile] = dataclasses.field(default_factory=list)  # code that another case may load
    scenario_folder: str | None = None  # of its latest run, to which that scenario's paths are relative
    name: str | None = None  # that the user gave it, so that it stays

    @property
    def id(self) -> str:
        return build_id(self.files)

    @property
    def key(self) -> str:
        return key_of_name(self.name) if self.name is not None else key_of(self.id, self.runtime.spec)

    @property
    def copied(self) -> list[CodeFile]:
        return [file for file in local_files([*self.files, *self.nearby]) if file.kind != FileKind.NAMED_DATA]

    @property
    def runtime_file(self) -> str:
        return next(file.path for file in self.files if file.module == RUNTIME_MODULE)

    def size(self) -> int:
        return sum(_size(_copy_path(sha256)) for sha256 in {file.sha256 for file in self.copied})


def with_files(runtime: RuntimeSpec, files: list[CodeFile]) -> KeptBuild:
    return KeptBuild(runtime, runtime.python or sys.executable, files)


def key_of(build: str, spec: str) -> str:
    """Return the cache key of a build run with one set of options.

    It is a hash, since both parts may come from a results file.
    """
    return f"run-{short_hash([build, spec])}"


def key_of_name(name: str) -> str:
    return f"named-{short_hash([name])}"


def _folder() -> Path:
    return cache_part("builds")


def _list_path(key: str) -> Path:
    return _folder() / f"{key}.json"


def _copy_path(sha256: str) -> Path:
    return _folder() / "files" / sha256


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def limit_bytes() -> int:
    text = os.environ.get("BENCHBENCH_BUILDS_MIB", "").strip()
    if text and not text.isdecimal():
        raise BenchbenchError(f"BENCHBENCH_BUILDS_MIB: '{text}' is not a size. Give whole MiB, such as 2048.")
    return (int(text) if text else _LIMIT_MIB) << 20


def find(key: str) -> KeptBuild | None:
    """Return the kept build with that key, or None if it is missing or damaged."""
    try:
        return TypeAdapter(KeptBuild).validate_python(
            migrate.kept_build(json.loads(_list_path(key).read_bytes()))
        )
    except (OSError, ValueError):
        return None


def mark_as_used(build: KeptBuild) -> None:
    """Note that a build was just used, so that it is dropped last.

    A named build is never dropped, and keeps the time at which it was made.
    """
    if build.name is None:
        with contextlib.suppress(OSError):
            os.utime(_list_path(build.key))


def written_ns(build: KeptBuild) -> int:
    return _list_path(build.key).stat().st_mtime_ns


def everything() -> list[KeptBuild]:
    """Return all kept builds, starting with the one that was used longest ago."""
    paths = sorted(
        writing.named_like(_folder(), r"(run|named)-[0-9a-f]{16}\.json"),
        key=lambda path: path.stat().st_mtime_ns,
    )
    return [build for path in paths if (build := find(path.stem))]


def named(name: str) -> KeptBuild:
    if build := find(key_of_name(name)):
        return build
    hint = suggest(name, [build.name for build in everything() if build.name])
    raise BenchbenchError(f"no build is kept as '{name}'. {hint} 'benchbench keep NAME SPEC' keeps one.")


def _holds(path: Path, sha256: str) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _copy_in(file: CodeFile) -> None:
    target = _copy_path(file.sha256)
    if target.exists() and _size(target) == _size(Path(file.path)):
        return
    with writing.replacing(target) as copy, open(file.path, "rb") as original:
        os.chmod(copy.name, 0o600)
        shutil.copyfileobj(original, copy)
        copy.flush()
        if not _holds(Path(copy.name), file.sha256):
            raise CannotKeep(f"{file.name} changed while it was being copied")


def copy_out(file: CodeFile, target: Path) -> None:
    source = _copy_path(file.sha256)
    if not source.exists():
        raise CannotRestore(f"the cache no longer has its {file.name}")
    shutil.copyfile(source, target)
    if not _holds(target, file.sha256):
        with contextlib.suppress(OSError):
            writing.remove(source)  # so that the next run of this build keeps it anew
        raise CannotRestore(f"the cache's copy of its {file.name} is damaged")


def _with_aliases(file: CodeFile) -> CodeFile:
    if file.module or file.release or file.kind != FileKind.CODE:
        return file
    links = [path for path in Path(file.path).parent.iterdir() if path.is_symlink()]
    return dataclasses.replace(
        file, aliases=tuple(link.name for link in links if str(link.resolve()) == file.path)
    )


def _needed(files: list[CodeFile]) -> int:
    return sum(_size(Path(file.path)) for file in files)


def keep(build: KeptBuild) -> None:
    """Copy a build into the cache.

    A named one is kept whole whatever its size. Any other loses its data files if it is too large.
    """
    copied = build.copied
    if build.name is None and _needed(copied) > limit_bytes():
        copied = [file for file in copied if file.kind == FileKind.CODE]
    if build.name is None and _needed(copied) > limit_bytes():
        raise CannotKeep(
            f"its {size(_needed(copied))} are over the cache's limit. Raise BENCHBENCH_BUILDS_MIB"
        )
    try:
        for file in copied:
            _copy_in(file)
        files, nearby = ([_with_aliases(file) for file in files] for files in (build.files, build.nearby))
        kept = dataclasses.replace(build, files=files, nearby=nearby)
        writing.write(_list_path(build.key), TypeAdapter(KeptBuild).dump_json(kept))
    except (OSError, ValueError) as error:
        reason = reason_of(error) if isinstance(error, OSError) else "a file's name is not text"
        raise CannotKeep(
            f"the cache cannot be written ({reason}). Make room, or set BENCHBENCH_CACHE"
        ) from None


def remove(builds: list[KeptBuild]) -> None:
    for build in builds:
        writing.remove(_list_path(build.key))
    remove_unneeded_copies()


def remove_unneeded_copies() -> None:
    needed = {file.sha256 for build in everything() for file in build.copied}
    for path in writing.named_like(_folder() / "files", "[0-9a-f]{64}"):
        if path.name not in needed:
            writing.remove(path)


def trim() -> None:
    """Drop the builds that were used longest ago, until those without a name fit the limit."""
    if sum(map(_size, _folder().rglob("*"))) <= limit_bytes():
        return
    builds = everything()
    counted = {file.sha256 for build in builds if build.name is not None for file in build.copied}
    total, dropped = 0, []
    for build in reversed([build for build in builds if build.name is None]):
        uncounted = {file.sha256 for file in build.copied} - counted
        counted |= uncounted
        total += _size(_list_path(build.key)) + sum(_size(_copy_path(sha256)) for sha256 in uncounted)
        if total > limit_bytes():
            dropped.append(build)
    remove(dropped)
