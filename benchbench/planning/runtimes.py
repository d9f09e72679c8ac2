"""Prepares the runtimes of a scenario: which they are, and the build and the commit of their code."""

import contextlib
import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..common.errors import BenchbenchError
from ..runtimes import registry, spec_syntax
from ..runtimes.commits import building
from ..runtimes.commits.building import Tree
from ..runtimes.commits.git import Repository
from ..runtimes.commits.project import NotThere, Project, code_paths, in_environment
from ..runtimes.native.kernel import with_kernel
from ..runtimes.runtime_spec import SOURCE_FILE, RuntimeSpec
from ..scenario import catalog
from ..scenario.scenario import Scenario


def written(
    scenario: Scenario, chosen: Sequence[RuntimeSpec | str], is_built: bool = True
) -> list[RuntimeSpec]:
    """Return the `chosen` runtimes, or else the scenario's own.

    A chosen spec may be the label of one of the scenario's.
    """
    if chosen and not any(isinstance(given, str) for given in chosen):
        return [runtime for runtime in chosen if isinstance(runtime, RuntimeSpec)]
    listed_specs, source = scenario.sweep.runtimes, f"{scenario.source}: runtimes:"
    specs = [spec_syntax.Written(text, scenario.folder, source) for text in listed_specs]
    if chosen:
        labelled = {spec_syntax.label_of(written.text): written for written in specs}
        specs = [
            labelled[text]._replace(required=True)
            if text in labelled and text not in registry.packages() and not os.path.isfile(text)
            else spec_syntax.Written(text, Path.cwd(), "--runtime", required=True)
            for text in map(str, chosen)
        ]
    return spec_syntax.parse(specs, is_built)


def with_original(runtimes: list[RuntimeSpec], text: str) -> list[RuntimeSpec]:
    """Put the original model first among the runtimes, as the baseline."""
    original = spec_syntax.original(text)
    if original.label in [runtime.label for runtime in runtimes]:
        raise BenchbenchError(
            f"--original takes the label '{original.label}'. Give the other runtime another."
        )
    return [original, *runtimes]


def repository_of(
    scenario: Scenario, paths: Sequence[str] = (), is_required: bool = False
) -> Repository | None:
    """Find the repository of a scenario's [build].

    Without a [build], prefer the first that holds any of `paths`.
    """
    places = [] if scenario.sweep.build else [Path(path) for path in paths if "site-packages" not in path]
    places += [Path.cwd()] if scenario.folder == catalog.FOLDER else [scenario.folder, Path.cwd()]
    return next(
        filter(None, map(Repository.required_around if is_required else Repository.around, places)), None
    )


def project_of(scenario: Scenario, runtimes: list[RuntimeSpec], libraries: list[str], option: str) -> Project:
    paths = [path for runtime in runtimes for path in code_paths(runtime, libraries)]
    repository = repository_of(scenario, paths, is_required=True)
    if repository is None:
        raise BenchbenchError(
            f"{option}: neither the scenario nor its runtimes are in a git repository. Run it in one."
        )
    return Project(repository, scenario, libraries)


@dataclass
class WorkingTrees:
    """Builds the working tree, once for all scenarios that share a [build]."""

    is_afresh: bool = False  # it is built from nothing, as the commit that it will be raced with is

    _built: dict[tuple[Path, str], Tree] = field(default_factory=dict)

    def built(self, scenario: Scenario) -> Tree | None:
        if not (build := scenario.sweep.build):
            return None
        repository = repository_of(scenario)
        key = repository.root if repository else scenario.folder, repr(build)
        if key not in self._built and self.is_afresh and repository:
            self._built[key] = building.fresh_working_tree(repository, build)
        elif key not in self._built:
            self._built[key] = building.working_tree(key[0], build)
        if installed := self._built[key].installed:
            registry.add_from(installed.packages)
        return self._built[key]


def _in_the_copy(runtime: RuntimeSpec, project: Project, tree: Tree) -> RuntimeSpec:
    """Move a runtime into the fresh copy of the working tree, unless its file is only in the working tree."""
    if project.holds(runtime, tree):
        with contextlib.suppress(NotThere):
            return project.placed(project.with_todays_file(runtime, tree), tree, is_of_a_commit=False)
    return runtime


def ready(
    runtime: RuntimeSpec, tree: Tree | None, libraries: list[str], project: Project | None = None
) -> RuntimeSpec:
    """Compile a runtime as the working tree has it now, and note its commit.

    With a `project`, `tree` is a fresh copy of its working tree, and the runtime runs there.
    """
    placed = in_environment(runtime, tree) if tree else runtime
    paths = [path for path in code_paths(runtime, libraries) if "site-packages" not in path]
    paths += (
        [str(project.repository.root if project else tree.folder)] if tree and placed is not runtime else []
    )
    placed = with_kernel(_in_the_copy(runtime, project, tree) if project and tree else placed)
    if repository := next(filter(None, (Repository.around(Path(path)) for path in paths)), None):
        sources = [runtime.what, *(placed.kernel.sources if placed.kernel else ())]
        return dataclasses.replace(
            placed, commit=repository.working_record(list(filter(SOURCE_FILE.fullmatch, sources)))
        )
    return placed
