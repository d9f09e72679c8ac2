"""Runs a scenario's [build] in the working tree, or in a cached checkout of a commit."""

import logging
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import filelock
import psutil

from ...common import writing
from ...common.errors import ToolFailed
from ...machine import description, processes
from ...machine.cache import cache_folder
from ...scenario.schema import Build
from .. import environments
from ..builds.build import short_hash
from ..environments import Installed
from . import git
from .git import Repository

log = logging.getLogger("benchbench")

_LAST_LINES = 25
_OF_A_BUILD = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_ARGS", "RUSTFLAGS")


class BuildFailed(ToolFailed):
    pass


@dataclass(frozen=True)
class Tree:
    """The repository's files, built."""

    folder: Path
    installed: Installed | None = None


def _folder() -> Path:
    return cache_folder() / "commits"


def cached() -> list[Path]:
    return writing.named_like(_folder(), "[0-9a-f]{16}")


def _run(command: str, folder: Path, name: str) -> None:
    """All that it started ends with it, or when this is interrupted."""
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(
            command,
            shell=True,
            cwd=folder,
            env=git.environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **processes.DETACHED,
        )
        try:
            status = process.wait()
        except BaseException:
            processes.kill(process)
            raise
        if status:
            output.seek(0)
            last = output.read().decode(errors="replace").splitlines()[-_LAST_LINES:]
            raise BuildFailed(
                f"the build of {name} failed with status {status}. Its log ends:", "\n".join(last)
            )


def _build(build: Build, folder: Path, own: Path, name: str) -> None:
    """`own` is a folder of the cache, for its environment."""
    if build.command or build.install:
        log.info("Building %s", name)
    if build.command:
        _run(build.command, folder, name)
    if build.install and (errors := environments.install_from(folder, build.install, own / "environment")):
        last = errors.splitlines()[-_LAST_LINES:]
        raise BuildFailed(f"the package of {name} could not be installed. The log ends:", "\n".join(last))


def _tree(build: Build, folder: Path, own: Path) -> Tree:
    return Tree(folder, environments.installed_in(own / "environment") if build.install else None)


def working_tree(root: Path, build: Build) -> Tree:
    """It is built every time, since only the build itself knows what is out of date."""
    own = _folder() / short_hash([str(root), sys.executable])
    _build(build, root, own, "the working tree")
    return _tree(build, root, own)


def checkout(repository: Repository, commit: str, build: Build) -> Tree:
    """It is built once. One that failed or was interrupted starts afresh."""
    settings = [os.environ.get(name, "") for name in _OF_A_BUILD]
    key = [commit, repr(build), str(repository.root), sys.executable, description.cpu_model({}), *settings]
    own = _folder() / short_hash(key)
    folder = own / "tree" / repository.root.name
    own.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{own}.lock"):
        if not (own / "ready").exists():
            writing.remove(own)
            try:
                repository.export(commit, folder)
                _build(build, folder, own, commit[:8])
            except BaseException:
                writing.remove(own)
                raise
            writing.write(own / "ready", b"")
    return _tree(build, folder, own)
