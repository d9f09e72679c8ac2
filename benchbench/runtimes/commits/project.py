"""The repository that holds a scenario's runtimes, and those runtimes as any of its commits has them."""

import dataclasses
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from ...common import writing
from ...common.errors import BenchbenchError, ToolFailed
from ...scenario.schema import Build
from ...worker.adapters import BUILT_IN
from .. import registry
from ..native.kernel import with_kernel
from ..runtime_spec import Checkout, RuntimeSpec
from . import building
from .building import Tree
from .git import Repository

log = logging.getLogger("benchbench")


class NotThere(BenchbenchError):
    """A commit does not have the runtime yet."""


def in_environment(runtime: RuntimeSpec, tree: Tree) -> RuntimeSpec:
    """A runtime file, or a runtime of the package that the tree installs, runs where that is installed."""
    installed = tree.installed
    if installed is None or runtime.python or runtime.version or runtime.kept or runtime.is_native:
        return runtime
    is_its_own = runtime.what.endswith(".py") or installed.provides(runtime.package)
    return dataclasses.replace(runtime, python=installed.python) if is_its_own else runtime


def code_paths(runtime: RuntimeSpec, libraries: list[str]) -> list[str]:
    """`libraries` are the scenario's, of custom operators."""
    takes_them = runtime.what == "onnxruntime" or (runtime.what not in BUILT_IN and not runtime.is_native)
    paths = [runtime.what, *(runtime.custom_ops or (libraries if takes_them else ()))]
    return [] if runtime.kept else list(filter(os.path.isabs, paths))


@dataclass(frozen=True)
class Project:
    repository: Repository
    build: Build
    libraries: list[str]  # the scenario's, of custom operators

    def tree(self, commit: str) -> Tree:
        tree = building.checkout(self.repository, commit, self.build)
        if tree.installed:
            registry.add_from(tree.installed.packages)
        return tree

    def holds(self, runtime: RuntimeSpec, tree: Tree) -> bool:
        """Whether the runtime's code is the repository's. `runtime` is as it was written."""
        paths = code_paths(runtime, self.libraries)
        return any(map(self.repository.holds, paths)) or in_environment(runtime, tree) is not runtime

    def _moved(self, path: str, tree: Tree) -> str:
        if not self.repository.holds(path):
            return path
        # Its last name may be a link that the build makes, such as libk.so for libk.so.2.
        place = Path(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        place = place if place.is_relative_to(self.repository.root) else place.resolve()
        return str(tree.folder / place.relative_to(self.repository.root))

    def _runtime_file(self, path: str, tree: Tree) -> str:
        """A commit from before the file was written gets today's, which then loads that commit's code."""
        moved = Path(self._moved(path, tree))
        if moved.exists() or not path.endswith(".py") or not os.path.isfile(path):
            return str(moved)
        writing.write(borrowed := moved.with_name(f".today-{moved.name}"), Path(path).read_bytes())
        return str(borrowed)

    def at(self, commit: str, runtime: RuntimeSpec) -> RuntimeSpec:
        """`runtime` is as it was written. Raises BuildFailed, ToolFailed for a source file, or NotThere."""
        tree, what = self.tree(commit), runtime.what
        paths = code_paths(runtime, self.libraries)
        libraries = (runtime.custom_ops or self.libraries) if set(paths) - {what} else runtime.custom_ops
        options, root = runtime.options, self.repository.root
        moved = dataclasses.replace(
            in_environment(dataclasses.replace(runtime, kernel=None), tree),
            label=f"{runtime.label}@{commit[:8]}",
            what=self._runtime_file(what, tree),
            options={
                name: value.replace(f"{root}{os.sep}", f"{tree.folder}{os.sep}")
                for name, value in options.items()
            },
            custom_ops=tuple(self._moved(path, tree) for path in libraries),
            folder=self._existing(runtime.folder, tree),
            required=False,
            commit=self.repository.record(commit),
            checkout=Checkout(str(root), str(tree.folder), self._existing(os.getcwd(), tree)),
        )
        if missing := [path for path in code_paths(moved, []) if not os.path.exists(path)]:
            raise NotThere(f"{commit[:8]} has no {os.path.basename(missing[0])}, and does not build one.")
        try:
            return with_kernel(moved)
        except ToolFailed:
            raise
        except BenchbenchError as error:
            raise NotThere(str(error)) from None

    def _existing(self, folder: str, tree: Tree) -> str:
        """That folder of the checkout, which git lacks if nothing in it is tracked."""
        if not self.repository.holds(folder):
            return folder
        moved = tree.folder / Path(os.path.realpath(folder)).relative_to(self.repository.root)
        moved.mkdir(parents=True, exist_ok=True)
        return str(moved)
