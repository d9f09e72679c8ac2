"""A scenario's runtimes at the commits of their repository."""

import contextlib
import dataclasses
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from ..analysis.comparison import Criteria
from ..common.errors import BenchbenchError
from ..options.settings import SweepOptions
from ..options.values import PathLike
from ..planning import runtimes
from ..planning.job import Job, plan_job
from ..planning.sweeps import EarlierBuild
from ..runtimes.commits.building import BuildFailed
from ..runtimes.commits.project import NotThere, Project
from ..runtimes.runtime_spec import RuntimeSpec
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


def against(job: Job, chosen: Sequence[str], revision: str, criteria: Criteria) -> Against:
    """`chosen` are the specs of the command line."""
    builds: dict[str, list[EarlierBuild]] = {}
    pairs, notes, commits = [], [], []
    for name, scenario in job.parsed.items():
        cases = [one.case for one in job.cases if one.case.scenario == name]
        if not cases:  # another shard has them
            continue
        written = runtimes.written(scenario, chosen)
        project = runtimes.project_of(scenario, written, cases[0].libraries(), "--against")
        commits.append(commit := project.repository.resolve("--against", revision))
        for runtime in [one for one in written if project.holds(one, project.tree(commit))]:
            pairs.append((f"{runtime.label}@{commit[:8]}", runtime.label))
            try:
                old = EarlierBuild(project.at(commit, runtime), runtime.label, {case.name for case in cases})
                builds.setdefault(name, []).append(old)
            except NotThere as absence:
                notes.append(str(absence))
    if not pairs:
        raise _none_is_held("--against")
    pairs, short = list(dict.fromkeys(pairs)), commits[0][:8]
    job = dataclasses.replace(job, earlier_builds=builds).racing(pairs, criteria)
    return Against(job, short if commits[0].startswith(revision) else f"{revision} ({short})", pairs, notes)


class Revisions:
    """For a command that races only commits. The working tree is neither built nor run."""

    def __init__(
        self, name: PathLike, chosen: Sequence[str], options: SweepOptions, last: str, option: str
    ) -> None:
        """`last` is a revision. The package that it installs may bring the scenario's runtime."""
        scenario = load(name)
        if (build := scenario.sweep.build) and build.install:
            early = runtimes.project_of(scenario, [], [], option)
            with contextlib.suppress(BuildFailed):
                early.tree(early.repository.resolve(option, last))
        self.written, self._option = runtimes.written(scenario, chosen, is_built=False), option
        self.job = plan_job([scenario], self.written, options, prepares=False)
        self.project: Project = runtimes.project_of(
            scenario, self.written, self.job.cases[0].case.libraries(), option
        )
        self.repository, self.build = self.project.repository, scenario.sweep.build or Build()

    def at(self, commit: str) -> dict[str, RuntimeSpec]:
        """By their labels as they were written. Raises ToolFailed or NotThere if there is none."""
        tree, found, absence = self.project.tree(commit), {}, None
        for runtime in [one for one in self.written if self.project.holds(one, tree)]:
            try:
                found[runtime.label] = self.project.at(commit, runtime)
            except NotThere as error:
                absence = error
        if not found:
            raise absence or _none_is_held(self._option)
        return found
