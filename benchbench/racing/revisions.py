"""Gives a scenario's runtimes at the commits of their repository."""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis.comparison import Criteria
from ..common.errors import BenchbenchError
from ..options.settings import SweepOptions
from ..options.values import PathLike
from ..planning import runtimes
from ..planning.job import Job, plan_job
from ..planning.sweeps import EarlierBuild
from ..runtimes.commits import past
from ..runtimes.commits.building import BuildFailed, CannotRace, Tree
from ..runtimes.commits.project import NotThere, Project
from ..runtimes.runtime_spec import BUILD_PRODUCT, RuntimeSpec
from ..scenario.scenario import load
from ..scenario.schema import Build

log = logging.getLogger("benchbench")


def _none_is_held(option: str) -> BenchbenchError:
    return BenchbenchError(
        f"{option}: no runtime's code is in the repository. Name its source file, library or runtime file, "
        'or for a Python package add [build] with install = ".".'
    )


@dataclass(frozen=True)
class Against:
    """What `--against git:REV` adds to a run."""

    job: Job
    name: str  # of the old side
    pairs: list[tuple[str, str]]  # of labels: the old, and the new
    notes: list[str]
    uncompared: dict[
        tuple[str, str], str
    ]  # by scenario and label: why a runtime that is not new has no old side


def _why_not_new(project: Project, commit: str, written: RuntimeSpec, new: Tree | None) -> str | None:
    """Say why a commit that seems to lack a runtime may have had it. None means that it is really new."""
    old, repository, file = project.tree(commit), project.repository, written.what
    is_built = new is not None and os.path.exists(project.moved(file, new))
    if not is_built and not os.path.exists(project.moved(file, old)):
        is_loose_library = BUILD_PRODUCT.fullmatch(file) and not repository.is_tracked(file)
        if is_loose_library or repository.is_ignored(file):
            return "Say how to build it, under [build] in the scenario"
    sign = project.sign_of_a_rename(commit)
    if new and (library := past.lost_library(old, new)):
        sign = sign or f"it built a {library}"
    return (
        sign and f"Yet {sign}, which is gone. If that is the same code, give it one label in both scenarios"
    )


def _add_old_side(against: Against, project: Project, commit: str, name: str, written: RuntimeSpec) -> None:
    """Add to `against` the commit's form of one runtime of the scenario `name`, or the reason why there is
    none.
    """
    job, label = against.job, written.label
    try:
        old = project.at(commit, written)
    except NotThere as absence:
        if doubt := _why_not_new(project, commit, written, job.trees.get(name)):
            against.uncompared[name, label] = f"at {commit[:8]}, {absence}. {doubt}"
        else:
            against.notes.append(f"{label} is new: at {commit[:8]}, {absence}.")
    except CannotRace as error:
        against.uncompared[name, label] = str(error)
    else:
        cases = {planned.case.name for planned in job.cases if planned.case.scenario == name}
        job.earlier_builds.setdefault(name, []).append(EarlierBuild(old, label, cases))
        if old.spec != written.spec:
            against.notes.append(f"The scenario of {commit[:8]} has {old.spec}, and that was raced.")


def against(job: Job, chosen: Sequence[str], revision: str, criteria: Criteria) -> Against:
    """Add a revision's runtimes to a job. `chosen` are the specs of the command line."""
    found, commits = Against(dataclasses.replace(job, earlier_builds={}), revision, [], [], {}), []
    for name, scenario in job.parsed.items():
        cases = [planned.case for planned in job.cases if planned.case.scenario == name]
        if not cases:  # another shard has them
            continue
        written = runtimes.written(scenario, chosen)
        project = runtimes.project_of(scenario, written, cases[0].libraries(), "--against")
        commits.append(commit := project.repository.resolve("--against", revision))
        built = {runtime.label: runtime for runtime in job.runtimes[name]}
        for runtime in written:
            kernel = built[runtime.label].kernel
            if project.holds(runtime, job.trees.get(name, Tree(project.repository.root))):
                _add_old_side(found, project, commit, name, runtime)
            elif kernel and not runtime.kept and any(map(project.repository.holds, kernel.sources)):
                reason = "its source file is outside the repository, and uses the repository's. Move it in"
                found.uncompared[name, runtime.label] = reason
            else:
                continue
            found.pairs.append((f"{runtime.label}@{commit[:8]}", runtime.label))
    if not found.pairs:
        raise _none_is_held("--against")
    pairs, short = list(dict.fromkeys(found.pairs)), commits[0][:8]
    old_name = short if commits[0].startswith(revision) else f"{revision} ({short})"
    return dataclasses.replace(found, job=found.job.racing(pairs, criteria), name=old_name, pairs=pairs)


class Revisions:
    """The commits of a scenario's runtimes, for a command that races only commits.

    The working tree is neither built nor run.
    """

    def __init__(
        self, name: PathLike, chosen: Sequence[str], options: SweepOptions, last: str, option: str
    ) -> None:
        """Plan the scenario. The package that the revision `last` installs may bring its runtime."""
        scenario = load(name)
        if (build := scenario.sweep.build) and build.install:
            early = runtimes.project_of(scenario, [], [], option)
            with contextlib.suppress(BuildFailed, CannotRace):
                early.tree(early.repository.resolve(option, last))
        self.written, self._option = runtimes.written(scenario, chosen, is_built=False), option
        self.job = plan_job([scenario], self.written, options, prepares=False)
        self.project: Project = runtimes.project_of(
            scenario, self.written, self.job.cases[0].case.libraries(), option
        )
        self.repository, self.build = self.project.repository, scenario.sweep.build or Build()

    def at(self, commit: str) -> dict[str, RuntimeSpec]:
        """Return a commit's runtimes, by their labels as written.

        Raises ToolFailed or CannotRace if it has none.
        """
        tree, found, absence = self.project.tree(commit), {}, None
        for runtime in [runtime for runtime in self.written if self.project.holds(runtime, tree)]:
            try:
                found[runtime.label] = self.project.at(commit, runtime)
            except CannotRace as error:
                absence = error
        if not found:
            raise absence or _none_is_held(self._option)
        return found
