"""Plans a job, which is all that one command is to measure."""

import contextlib
import dataclasses
import datetime
import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import __version__, models
from ..analysis.comparison import Criteria
from ..common import units
from ..common.errors import BenchbenchError
from ..machine import system
from ..machine.placement import Placement
from ..models import variants
from ..options.selection import warnings
from ..options.settings import Settings, SweepOptions
from ..options.values import PathLike, Threads
from ..results.metadata import Metadata, RunSettings, ScenarioRecord
from ..runtimes.commits.building import Tree
from ..runtimes.native import arguments, operands
from ..runtimes.runtime_spec import RuntimeSpec, count_present
from ..scenario.cases import Case
from ..scenario.scenario import Scenario, load, with_distinct_names
from . import expansion, serving
from .given import Given
from .record import scenario_record
from .runtimes import WorkingTrees, project_of, ready, with_original, written
from .sweeps import EarlierBuild, PlannedCase, Race, Sweep

log = logging.getLogger("benchbench")

_BASE_COST_S = 0.6  # of the smallest case
_BYTES_PER_S, _FLOPS_PER_S = 2e8, 1e9  # rough rates, by which larger cases cost more


@dataclass(frozen=True)
class Job:
    cases: list[PlannedCase]
    runtimes: dict[str, list[RuntimeSpec]]  # by scenario, as are the records
    records: dict[str, ScenarioRecord]
    files: set[Path]  # every file of the user's that it reads
    pairs: int  # cases times the runtimes that are not known to be missing, in all shards together
    parsed: dict[str, Scenario]  # its scenarios, with what their records leave out
    earlier_builds: dict[str, list[EarlierBuild]] = dataclasses.field(default_factory=dict)
    races: list[Race] = dataclasses.field(default_factory=list)
    trees: dict[str, Tree] = dataclasses.field(
        default_factory=dict
    )  # the working tree, as each [build] built it

    @property
    def scenarios(self) -> list[str]:
        return list(self.records)

    @property
    def text_inputs(self) -> set[str]:
        return {name for planned in self.cases for name in planned.text_inputs}

    def require_unread(self, output: Path) -> None:
        """Refuse an output that the run reads. Not even --force replaces what is being measured."""
        if os.path.realpath(output) in map(os.path.realpath, self.files):
            raise BenchbenchError(f"-o {output}: the run reads that file. Choose another name.")

    def sweeps(self) -> list[Sweep]:
        groups: dict[str, list[PlannedCase]] = defaultdict(list)
        for planned in self.cases:
            groups[planned.case.scenario].append(planned)
        for scenario, cases in groups.items():
            every = [
                *self.runtimes[scenario],
                *(build.runtime for build in self.earlier_builds.get(scenario, [])),
            ]
            cases[:] = [
                dataclasses.replace(planned, most_threads=max(r.threads or 0 for r in every))
                for planned in cases
            ]
        return [
            Sweep(
                scenario,
                self._with_copies_alone(scenario, cases),
                cases,
                self.earlier_builds.get(scenario, []),
                self.races,
                has_gates=bool(self.records[scenario].gates),
            )
            for scenario, cases in groups.items()
        ]

    def _with_copies_alone(self, scenario: str, cases: list[PlannedCase]) -> list[RuntimeSpec]:
        """Return a scenario's runtimes.

        Where shapes are mixed, each gets a copy that runs each shape alone.
        """
        specs = self.runtimes[scenario]
        return (
            [*specs, *(runtime.alone() for runtime in specs if not runtime.missing())]
            if any(planned.others for planned in cases)
            else specs
        )

    def new_metadata(self, settings: Settings) -> Metadata:
        recorded = settings.recorded(self.text_inputs) | {"pairs": self.pairs}
        records = {
            name: record.model_copy(update={"settings": record.settings.updated(**recorded)})
            for name, record in self.records.items()
        }
        created = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        return Metadata(benchbench=__version__, created=created, scenarios=records)

    def racing(self, pairs: list[tuple[str, str]], criteria: Criteria) -> "Job":
        """Return the job with races between pairs of labels, the old and the new, each case at its own
        threshold.
        """
        cases: dict[float, set[tuple[str, str]]] = defaultdict(set)
        for case in (planned.case for planned in self.cases):
            cases[criteria.threshold_for(self.records[case.scenario], case.axes)].add(
                (case.scenario, case.name)
            )
        races = [
            Race(*pair, threshold, criteria.metric, frozenset(chosen))
            for pair in pairs
            for threshold, chosen in cases.items()
        ]
        return dataclasses.replace(self, races=races)

    def only(self, case: str | None) -> "Job":
        return dataclasses.replace(
            self, cases=[planned for planned in self.cases if planned.case.name == case]
        )

    def with_runtimes(self, runtimes: dict[str, list[RuntimeSpec]]) -> "Job":
        records = {
            name: record.model_copy(
                update={"runtimes": {runtime.label: runtime.spec for runtime in runtimes[name]}}
            )
            for name, record in self.records.items()
        }
        pairs = _pairs(self.cases, runtimes)
        return dataclasses.replace(self, runtimes=runtimes, records=records, pairs=pairs)


def _pairs(cases: list[PlannedCase], runtimes: dict[str, list[RuntimeSpec]]) -> int:
    present = {scenario: count_present(specs) for scenario, specs in runtimes.items()}
    return max(1, sum(present[planned.case.scenario] for planned in cases))


def _plan_case(
    case: Case, runtimes: list[RuntimeSpec], threads: Threads, free_bytes: int
) -> tuple[PlannedCase, list[Path]]:
    """Return the case, and the user's files that it reads."""
    plan, copies = models.plan(case), count_present(runtimes) + 1
    for runtime in runtimes:
        with runtime.naming():
            if runtime.model:
                variants.read_variant(plan, Path(runtime.model), runtime.reads_onnx)
            if runtime.kernel:
                with contextlib.suppress(operands.Unsupported):
                    arguments.call_for(runtime, plan, threads=1)
    size = plan.size
    if case.callers:  # each has its own inputs, and its own work in hand
        size += case.callers * (plan.size - plan.model_bytes) // plan.rotation
    if size * copies > free_bytes:
        raise case.error(
            "inputs",
            f"its tensors take {units.size(size)}, "
            f"so {units.size(size * copies)} with a copy for each runtime, "
            f"and {units.size(free_bytes)} of memory is free. "
            "Choose smaller sizes, with --select or --quick.",
        )
    files = [*plan.data_files, *filter(os.path.isfile, map(case.path, case.recipe.model.custom_ops))]
    cost_s = _BASE_COST_S + plan.size / _BYTES_PER_S
    if plan.work.flops:
        cost_s += plan.work.flops / _FLOPS_PER_S
    texts = frozenset(tensor.name for tensor in plan.inputs if tensor.dtype == "string")
    planned = PlannedCase(case, threads if case.threads is None else case.threads, size, cost_s, texts)
    original = next((runtime for runtime in runtimes if runtime.is_original), None)
    return dataclasses.replace(planned, original=original), files


def _runtime_files(runtime: RuntimeSpec) -> list[Path]:
    names = [] if runtime.kept else [runtime.what, *runtime.custom_ops]
    names += runtime.kernel.sources if runtime.kernel and not runtime.kept else ()
    files = [Path(name) for name in names if os.path.isabs(name) and os.path.isfile(name)]
    if runtime.model:
        with runtime.naming():
            files += variants.files_of(Path(runtime.model), runtime.reads_onnx)
    return files


def _plan_scenario(
    scenario: Scenario, cases: list[Case], runtimes: list[RuntimeSpec], options: SweepOptions, free: int
) -> tuple[list[PlannedCase], ScenarioRecord, set[Path]]:
    threads = expansion.thread_counts(scenario, options)
    for runtime in (runtime for runtime in runtimes if runtime.threads):
        limit = Placement.find(options.cpu_list, options.pin).limit
        if (runtime.threads or 0) > limit:
            raise BenchbenchError(
                f"runtime '{runtime.label}': this process may use {limit} CPUs. Lower its threads."
            )
    files = {path for runtime in runtimes for path in _runtime_files(runtime)}
    planned = []
    for case in reversed(cases):  # sweeps grow towards their end, so a case that is too large is met first
        other, its_files = _plan_case(case, runtimes, threads[0], free)
        planned.append(other)
        files.update(its_files)
    record = scenario_record(scenario, cases, runtimes, files)
    record.settings = RunSettings(tier=options.tier, threads=threads)
    planned.reverse()
    return serving.mixed(planned) if expansion.mixes_shapes(options) else planned, record, files


def plan_job(
    names: Sequence[PathLike | Scenario],
    chosen: Sequence[RuntimeSpec | str],
    options: SweepOptions,
    is_local: bool = True,
    prepares: bool = True,
    original: PathLike | None = None,
    builds_afresh: bool = False,
) -> Job:
    """Plan all that a command is to measure.

    `chosen` runtimes replace the scenarios' own. Only for a local job does free memory set a limit. If it
    `prepares`, kernels are compiled, and the [build] of each file that the user named is run. With
    `builds_afresh`, that is done from nothing, as for a commit.
    """
    if not names:
        raise BenchbenchError("no scenario was given. Name one: 'benchbench list' shows the bundled ones.")
    scenarios = with_distinct_names([name if isinstance(name, Scenario) else load(name) for name in names])
    working = WorkingTrees(builds_afresh)
    trees = [
        working.built(other) if not isinstance(name, Scenario) else None
        for name, other in zip(names, scenarios, strict=True)
    ]
    given, selections = Given.from_options(options), expansion.selections(scenarios, options)
    expanded = [
        [given.apply(case) for case in expansion.cases_of(scenario, selection, options)]
        for scenario, selection in zip(scenarios, selections, strict=True)
    ]
    given.require_used(scenarios[0].source)
    free_bytes = system.free_memory() if is_local else 2**62
    cases, runtimes, records, files = [], {}, {}, set()
    for scenario, its_cases, selection, tree in zip(scenarios, expanded, selections, trees, strict=True):
        if scenario.name in records:
            raise BenchbenchError(
                f"two scenarios are called '{scenario.name}'. Rename one file, or name it once."
            )
        libraries, specs = its_cases[0].libraries(), written(scenario, chosen)
        project = project_of(scenario, specs, libraries, "--against") if tree and tree.is_a_copy else None
        if original is not None:
            specs = with_original(specs, os.fspath(original))
        if prepares:
            specs = [ready(runtime, tree, libraries, project) for runtime in specs]
        its_cases = expansion.with_layers(scenario, its_cases, selection, specs, options)
        planned, record, its_files = _plan_scenario(scenario, its_cases, specs, options, free_bytes)
        cases += planned
        runtimes[scenario.name], records[scenario.name] = specs, record
        files |= its_files
    for warning in [*options.passed_over(), *warnings(options.select), *given.warnings(expanded)]:
        log.warning("%s", warning)
    return Job(
        cases,
        runtimes,
        records,
        files,
        _pairs(cases, runtimes),
        {other.name: other for other in scenarios},
        trees={scenario.name: tree for scenario, tree in zip(scenarios, trees, strict=True) if tree},
    )
