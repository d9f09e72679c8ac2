"""The runtimes of a scenario: which they are, and the build and the commit of their code."""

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
from ..runtimes.commits.project import Project, code_paths, in_environment
from ..runtimes.native.kernel import with_kernel
from ..runtimes.runtime_spec import RuntimeSpec
from ..scenario import catalog
from ..scenario.scenario import Scenario
from ..scenario.schema import Build


def written(
    scenario: Scenario, chosen: Sequence[RuntimeSpec | str], is_built: bool = True
) -> list[RuntimeSpec]:
    """Those that were `chosen`, or else the scenario's own. A spec may be the label of one of those."""
    if chosen and not any(isinstance(one, str) for one in chosen):
        return [one for one in chosen if isinstance(one, RuntimeSpec)]
    own, source = scenario.sweep.runtimes, f"{scenario.source}: runtimes:"
    specs = [spec_syntax.Written(text, scenario.folder, source) for text in own]
    if chosen:
        labelled = {spec_syntax.label_of(one.text): one for one in specs}
        specs = [
            labelled[text]._replace(required=True)
            if text in labelled and text not in registry.packages() and not os.path.isfile(text)
            else spec_syntax.Written(text, Path.cwd(), "--runtime", required=True)
            for text in map(str, chosen)
        ]
    return spec_syntax.parse(specs, is_built)


def with_original(runtimes: list[RuntimeSpec], text: str) -> list[RuntimeSpec]:
    """It comes first, as the baseline."""
    original = spec_syntax.original(text)
    if original.label in [one.label for one in runtimes]:
        raise BenchbenchError(
            f"--original takes the label '{original.label}'. Give the other runtime another."
        )
    return [original, *runtimes]


def repository_of(scenario: Scenario, paths: Sequence[str] = ()) -> Repository | None:
    """The one that its [build] is for. Without one, the first that holds any of `paths` comes first."""
    places = [] if scenario.sweep.build else [Path(path) for path in paths if "site-packages" not in path]
    places += [Path.cwd()] if scenario.folder == catalog.FOLDER else [scenario.folder, Path.cwd()]
    return next(filter(None, map(Repository.around, places)), None)


def project_of(scenario: Scenario, runtimes: list[RuntimeSpec], libraries: list[str], option: str) -> Project:
    repository = repository_of(scenario, [path for one in runtimes for path in code_paths(one, libraries)])
    if repository is None:
        raise BenchbenchError(
            f"{option}: neither the scenario nor its runtimes are in a git repository. Run it in one."
        )
    return Project(repository, scenario.sweep.build or Build(), libraries)


@dataclass
class WorkingTrees:
    """Scenarios that share a [build] are built once."""

    _built: dict[tuple[Path, str], Tree] = field(default_factory=dict)

    def built(self, scenario: Scenario) -> Tree | None:
        if not (build := scenario.sweep.build):
            return None
        repository = repository_of(scenario)
        key = repository.root if repository else scenario.folder, repr(build)
        if key not in self._built:
            self._built[key] = building.working_tree(key[0], build)
        if installed := self._built[key].installed:
            registry.add_from(installed.packages)
        return self._built[key]


def ready(runtime: RuntimeSpec, tree: Tree | None, libraries: list[str]) -> RuntimeSpec:
    """As the working tree has it now."""
    placed = in_environment(runtime, tree) if tree else runtime
    paths = [path for path in code_paths(runtime, libraries) if "site-packages" not in path]
    paths += [str(tree.folder)] if tree and placed is not runtime else []
    placed = with_kernel(placed)
    if repository := next(filter(None, (Repository.around(Path(path)) for path in paths)), None):
        sources = (
            [runtime.what]
            if runtime.what.endswith(".py")
            else [*(placed.kernel.sources if placed.kernel else ())]
        )
        return dataclasses.replace(placed, commit=repository.working_record(sources))
    return placed
