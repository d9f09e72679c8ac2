"""Runs a scenario's [build]: in the working tree, in a fresh copy of that, or in a cached checkout of a
commit.
"""

import contextlib
import dataclasses
import json
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import filelock

from ...common import writing
from ...common.cache import cache_part
from ...common.errors import BenchbenchError, ToolFailed
from ...machine import description
from ...scenario.schema import Build
from ...worker.loaded_code import signature
from .. import environments
from ..builds.build import short_hash
from ..environments import Installed
from ..native import compiler
from ..runtime_spec import CODE_FILE, SEARCH_PATHS, Checkout
from ..watching import run_tool
from . import git
from .file_reads import FileReads
from .git import Repository

log = logging.getLogger("benchbench")

_LAST_LINES = 25
_OF_A_BUILD = (
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "CMAKE_ARGS",
    "RUSTFLAGS",
    *SEARCH_PATHS,
)
_TOOLS = ("cc", "c++", "gcc", "g++", "clang", "clang++", "ld", "rustc", "zig", "go", "gfortran", "ispc")


class BuildFailed(ToolFailed):
    """A build command, or the installation of a package, has failed."""


class CannotRace(BenchbenchError):
    """A runtime cannot be run as a commit had it. The message is fit to be shared."""


@dataclass(frozen=True)
class Tree:
    """A folder with the repository's files, in which the build has run."""

    folder: Path
    installed: Installed | None = None
    is_a_copy: bool = False  # of the working tree, in the cache


def _folder() -> Path:
    return cache_part("commits")


def cached() -> list[Path]:
    return writing.named_like(_folder(), "[0-9a-f]{16}")


def logs() -> list[Path]:
    return writing.named_like(_folder(), r"[0-9a-f]{16}\.log")


def failure(message: str, output: str) -> BuildFailed:
    """Make the error for a failed build, and keep its whole output in the cache."""
    path = _folder() / f"{short_hash([message])}.log"
    with contextlib.suppress(OSError):
        writing.write(path, output.encode(errors="replace"))
        message += f" (see {path})"
    return BuildFailed(f"{message}. Its log ends:", "\n".join(output.splitlines()[-_LAST_LINES:]))


def _build(build: Build, folder: Path, home: Path, name: str, variables: Mapping[str, str]) -> None:
    """Build in `folder`. `home` is a folder of the cache, which gets the environment of a package."""
    if build.command or build.install:
        log.info("Building %s", name)
    if (
        build.command
        and (done := run_tool(build.command, folder, git.environment() | dict(variables))).returncode
    ):
        raise failure(f"the build of {name} failed with status {done.returncode}", done.stdout)
    if build.install:
        done = environments.install_from(folder, build.install, home / "environment", variables)
        if done.returncode:
            raise failure(f"the package of {name} could not be installed", done.stdout)


def _tree(build: Build, folder: Path, home: Path) -> Tree:
    return Tree(folder, environments.installed_in(home / "environment") if build.install else None)


def _places(repository: Repository, home: Path) -> Checkout:
    tree = os.path.join(os.path.realpath(home), "tree", repository.root.name)
    return Checkout(str(repository.root), tree, tree)


def working_tree(root: Path, build: Build) -> Tree:
    """Build the working tree in place. That is done every time, since only the build knows what is stale."""
    home = _folder() / short_hash([str(root), sys.executable])
    _build(build, root, home, "the working tree", {})
    return _tree(build, root, home)


def fresh_working_tree(repository: Repository, build: Build) -> Tree:
    """Build the working tree from nothing, as a commit is built.

    It is built in place as ever. If an earlier build may have left something stale there, a copy is built
    too.
    """
    has_leftovers, in_place = repository.has_leftovers(), working_tree(repository.root, build)
    if not has_leftovers:
        return in_place
    home = _folder() / short_hash([str(repository.root), sys.executable, repr(build), "copy"])
    places = _places(repository, home)
    with filelock.FileLock(f"{home}.lock"):
        writing.remove(home)
        repository.copy_working_tree(Path(places.tree))
        _build(build, Path(places.tree), home, "a fresh copy of the working tree", places.search_paths())
    return dataclasses.replace(_tree(build, Path(places.tree), home), is_a_copy=True)


def _tools(build: Build) -> list[str]:
    """Describe the compilers that a build would find now."""
    if not build.command and not build.install:
        return []
    return [*compiler.versions(), *(os.path.realpath(path) for path in map(shutil.which, _TOOLS) if path)]


def _state(path: str) -> list[int] | None:
    """Return a file's size and the time of its last change, or None if it is gone."""
    return (found := signature(path)) and found[1:3]


def _is_current(record: Path) -> bool:
    """Tell whether a build has finished, and all that it read outside its checkout is as it was."""
    return record.exists() and all(
        _state(path) == state for path, state in json.loads(record.read_bytes()).items()
    )


def _build_from_own_files(
    build: Build, places: Checkout, home: Path, name: str
) -> dict[str, list[int] | None]:
    """Build a checkout, and return the state of the programs, headers and
    libraries that it read elsewhere.
    """
    if not build.command and not build.install:
        return {}
    with tempfile.TemporaryDirectory(prefix="benchbench-") as scratch:
        reads = FileReads(Path(scratch))
        _build(build, Path(places.tree), home, name, places.search_paths() | reads.variables)
        paths = reads.paths()
    if foreign := places.foreign_file(paths):
        raise CannotRace(f"the build of {name} read the working tree's {foreign}. Give it a relative path")
    outside = [
        path for path in paths if places.moved(path) == path and not Path(path).is_relative_to(home.resolve())
    ]
    return {
        path: _state(path)
        for path in outside
        if CODE_FILE.fullmatch(path) or "include" in Path(path).parts or os.access(path, os.X_OK)
    }


def checkout(repository: Repository, commit: str, build: Build) -> Tree:
    """Return a commit's files, built. It is built again when a tool, a header or a library has changed.

    A failure is not kept: the next call tries afresh.
    """
    settings = [os.environ.get(name, "") for name in _OF_A_BUILD]
    machine = [sys.executable, description.cpu_model({}), *_tools(build)]
    home = _folder() / short_hash([commit, repr(build), str(repository.root), *machine, *settings])
    places, record = _places(repository, home), home / "read.json"
    with filelock.FileLock(f"{home}.lock"):
        if not _is_current(record):
            writing.remove(home)
            try:
                repository.export(commit, Path(places.tree))
                read = _build_from_own_files(build, places, home, commit[:8])
            except BaseException:
                writing.remove(home)
                raise
            writing.write(record, json.dumps(read).encode())
    return _tree(build, Path(places.tree), home)
