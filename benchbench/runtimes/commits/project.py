"""Finds the repository that holds a scenario's runtimes, and gives those runtimes as any of its commits has
them.
"""

import dataclasses
import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...common import writing
from ...common.errors import BenchbenchError, ToolFailed
from ...common.text import without_paths
from ...scenario.scenario import Scenario
from ...scenario.schema import Build
from ...worker.adapters import BUILT_IN
from .. import registry
from ..native.kernel import with_kernel
from ..runtime_spec import Checkout, RuntimeSpec
from . import building, past
from .building import BuildFailed, CannotRace, Tree
from .git import Repository

log = logging.getLogger("benchbench")


class NotThere(CannotRace):
    """A commit has neither the runtime's file nor its function, under any name that is known for them."""


def in_environment(runtime: RuntimeSpec, tree: Tree) -> RuntimeSpec:
    """Return the runtime set to run in the environment where the tree installed its package, if it is a
    runtime file or a runtime of that package.
    """
    installed = tree.installed
    if installed is None or runtime.python or runtime.version or runtime.kept or runtime.is_native:
        return runtime
    is_its_own = runtime.what.endswith(".py") or installed.provides(runtime.package)
    return dataclasses.replace(runtime, python=installed.python) if is_its_own else runtime


def code_paths(runtime: RuntimeSpec, libraries: list[str]) -> list[str]:
    """Return the paths of the code that a runtime names.

    `libraries` are the scenario's libraries of custom operators.
    """
    takes_them = runtime.what == "onnxruntime" or (runtime.what not in BUILT_IN and not runtime.is_native)
    paths = [runtime.what, *(runtime.custom_ops or (libraries if takes_them else ()))]
    return [] if runtime.kept else list(filter(os.path.isabs, paths))


@dataclass
class Project:
    """The repository that holds the code of a scenario's runtimes."""

    repository: Repository
    scenario: Scenario
    libraries: list[str]  # the scenario's, of custom operators
    _trees: dict[str, Tree] = field(default_factory=dict)  # by commit

    def tree(self, commit: str) -> Tree:
        """Return a commit's files, built by today's [build] or, if that fails, by the commit's own."""
        if commit not in self._trees:
            build = self.scenario.sweep.build or Build()
            try:
                self._trees[commit] = building.checkout(self.repository, commit, build)
            except BuildFailed:
                earlier = self._scenario_at(commit, building.checkout(self.repository, commit, Build()))
                if not earlier or earlier.sweep.build in (None, build):
                    raise
                assert earlier.sweep.build
                self._trees[commit] = building.checkout(self.repository, commit, earlier.sweep.build)
            if installed := self._trees[commit].installed:
                registry.add_from(installed.packages)
        return self._trees[commit]

    def _scenario_at(self, commit: str, tree: Tree) -> Scenario | None:
        return past.scenario_at(self.repository, commit, tree, self.scenario)

    def _runtimes_at(self, commit: str) -> dict[str, RuntimeSpec]:
        """Return those runtimes of the commit's own scenario whose code is the repository's, by label."""
        tree = self.tree(commit)
        runtimes = past.runtimes_of(self._scenario_at(commit, tree))
        return {label: runtime for label, runtime in runtimes.items() if self.holds(runtime, tree)}

    def holds(self, runtime: RuntimeSpec, tree: Tree) -> bool:
        """Tell whether the runtime's code is in this repository.

        `runtime` is as the user wrote it, not yet moved to a checkout.
        """
        paths = code_paths(runtime, self.libraries)
        return any(map(self.repository.holds, paths)) or in_environment(runtime, tree) is not runtime

    def moved(self, path: str, tree: Tree) -> str:
        if not self.repository.holds(path):
            return path
        # Its last name may be a link that the build makes, such as libk.so for libk.so.2.
        place = Path(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        place = place if place.is_relative_to(self.repository.root) else place.resolve()
        return str(tree.folder / place.relative_to(self.repository.root))

    def placed(self, runtime: RuntimeSpec, tree: Tree, is_of_a_commit: bool) -> RuntimeSpec:
        """Return the runtime with all its paths leading into `tree`. Raises NotThere if a file is missing."""
        paths, root = code_paths(runtime, self.libraries), str(self.repository.root)
        libraries = (
            (runtime.custom_ops or self.libraries) if set(paths) - {runtime.what} else runtime.custom_ops
        )
        checkout = Checkout(root, str(tree.folder), self._existing(os.getcwd(), tree), is_of_a_commit)
        inside = re.compile(rf"{re.escape(root)}(?![^/\\\s,:])[^\s,:]*")
        moved = dataclasses.replace(
            in_environment(dataclasses.replace(runtime, kernel=None), tree),
            what=self.moved(runtime.what, tree),
            options={
                name: inside.sub(lambda path: checkout.moved(path[0]), value)
                for name, value in runtime.options.items()
            },
            custom_ops=tuple(self.moved(path, tree) for path in libraries),
            folder=self._existing(runtime.folder, tree),
            checkout=checkout,
        )
        if missing := [path for path in code_paths(moved, []) if not os.path.exists(path)]:
            raise NotThere(f"it has no {os.path.basename(missing[0])}, and does not build one")
        return moved

    def with_todays_file(self, runtime: RuntimeSpec, tree: Tree) -> RuntimeSpec:
        """Copy a runtime file into a tree that lacks it, where it then loads that tree's code."""
        moved = Path(self.moved(runtime.what, tree))
        if moved.exists() or moved.suffix != ".py" or not os.path.isfile(runtime.what):
            return runtime
        writing.write(moved.with_name(f".today-{moved.name}"), Path(runtime.what).read_bytes())
        return dataclasses.replace(runtime, what=str(Path(runtime.what).with_name(f".today-{moved.name}")))

    def _forms(self, commit: str, runtime: RuntimeSpec) -> Iterator[RuntimeSpec]:
        """Yield what a runtime may have been at a commit, the likeliest first."""
        of_today = past.runtimes_of(self.scenario).get(runtime.label)
        if (
            of_today
            and of_today.spec == runtime.spec
            and (then := self._runtimes_at(commit).get(runtime.label))
        ):
            code = {name: getattr(then, name) for name in ("what", "spec", "options", "custom_ops", "folder")}
            yield dataclasses.replace(runtime, **code)
        yield runtime
        if former := self.repository.renamed_since(commit).get(Path(os.path.realpath(runtime.what))):
            yield dataclasses.replace(runtime, what=str(former))
        if runtime.what.endswith(".py") and not self.sign_of_a_rename(commit):
            yield self.with_todays_file(runtime, self.tree(commit))

    def sign_of_a_rename(self, commit: str) -> str | None:
        """Say what a commit had that is gone now. If nothing is, a runtime that it lacks is really new."""
        of_today = past.runtimes_of(self.scenario)
        if label := next((label for label in self._runtimes_at(commit) if label not in of_today), None):
            return f"its scenario had {label}"
        function = past.lost_function(self.repository, commit)
        return f"it had a function {function}" if function else None

    def _compiled(self, runtime: RuntimeSpec, commit: str) -> RuntimeSpec:
        try:
            runtime = with_kernel(runtime)
        except ToolFailed as error:
            raise building.failure(
                f"{runtime.label} does not compile at {commit[:8]}", error.output
            ) from None
        except BenchbenchError as error:
            raise NotThere(without_paths(str(error)).partition(": ")[2].rstrip(".")) from None
        assert runtime.checkout
        if runtime.kernel and (foreign := runtime.checkout.foreign_file(runtime.kernel.sources)):
            raise CannotRace(
                f"the build of {commit[:8]} read the working tree's {foreign}. Give it a relative path"
            )
        return runtime

    def at(self, commit: str, runtime: RuntimeSpec) -> RuntimeSpec:
        """Return a runtime as a commit has it, given its spec of today. Raises BuildFailed or CannotRace."""
        tree, errors = self.tree(commit), list[BenchbenchError]()
        for form in self._forms(commit, runtime):
            try:
                placed = self._compiled(self.placed(form, tree, is_of_a_commit=True), commit)
            except (NotThere, BuildFailed) as error:
                errors.append(error)
            else:
                label, record = f"{runtime.label}@{commit[:8]}", self.repository.record(commit)
                return dataclasses.replace(placed, label=label, required=False, commit=record)
        raise min(errors, key=lambda error: isinstance(error, NotThere))

    def _existing(self, folder: str, tree: Tree) -> str:
        """Return the checkout's counterpart of `folder`.

        It is created if need be, since git leaves out a folder with no tracked file.
        """
        if not self.repository.holds(folder):
            return folder
        moved = tree.folder / Path(os.path.realpath(folder)).relative_to(self.repository.root)
        moved.mkdir(parents=True, exist_ok=True)
        return str(moved)
