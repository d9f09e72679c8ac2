"""Races the builds of two results files now, for `compare --rerun`."""

import dataclasses
from collections import defaultdict
from pathlib import Path

from ..analysis.cases import by_case
from ..analysis.comparison import Criteria
from ..analysis.evidence import ComparedSide, RacedRows, Races, differ
from ..analysis.measurements import ByRuntime
from ..common import hiding
from ..common.axes import point
from ..common.errors import BenchbenchError, CannotStart
from ..options.commands import Progress
from ..options.settings import Settings
from ..planning.earlier_builds import runtime_for
from ..planning.job import Job, plan_job
from ..results.recording import Recording
from ..runtimes.builds import store
from ..runtimes.runtime_spec import RuntimeSpec
from ..scenario import scenario
from .pairs import Pair, race_pairs

Row = tuple[ComparedSide, ComparedSide]  # one case and runtime, in the old file and in the new


def _settings(side: ComparedSide, named_axes: set[str]) -> Settings:
    """Return the settings that give every case of a side's run. The keys of named cases need no selecting."""
    record = side.metadata.scenarios[side.head.scenario]
    select = {axis: values for axis, values in record.axes.items() if axis not in named_axes}
    callers = record.settings.callers
    if callers:
        select.pop("callers", None)
    if len(record.settings.cache or ()) > 1:
        select.pop("cache", None)
    threads = None if "threads" in record.axes else side.head.setup.threads
    check = "warn" if record.times_wrong_outputs else "error"
    return Settings(
        input=record.settings.input,
        inputs=record.settings.inputs,
        select=select,
        threads=threads,
        big=False,
        latency=record.is_latency,
        callers=callers,
        shapes="mixed" if record.settings.shapes else "separate",
        cache=record.settings.cache,
        layers=record.settings.layers,
        check=check,
    )


def _job(rows: list[Row], runtime: RuntimeSpec, folder: Path) -> tuple[Job, Settings]:
    """Plan these rows again from the scenario in a results file.

    That file is only data, so the libraries that it names are not loaded.
    """
    new = rows[0][1]
    name = new.head.scenario
    parsed = scenario.parse(
        hiding.recall(new.metadata.scenarios[name].text), name, f"the scenario {name}", folder
    )
    for tables in parsed.recipe.get("layers", [parsed.recipe]):
        if isinstance(tables.get("model"), dict):
            tables["model"].pop("custom_ops", None)
    settings = _settings(new, {key for case in parsed.sweep.cases for key in case})
    job, wanted = plan_job([parsed], [runtime], settings), {side.head.point for _, side in rows}
    return dataclasses.replace(
        job, cases=[planned for planned in job.cases if point(planned.case.axes) in wanted]
    ), settings


def _measure(rows: list[Row], criteria: Criteria, progress: Progress | None) -> Recording:
    old = runtime_for(rows[0][0].head, rows[0][0].metadata, "old")
    new = dataclasses.replace(runtime_for(rows[0][1].head, rows[0][1].metadata, "new"), required=True)
    kept = [store.find(runtime.kept) for runtime in (new, old) if runtime.kept]
    folders = [Path(build.scenario_folder) for build in kept if build and build.scenario_folder]
    job, settings = _job(rows, new, next(filter(Path.is_dir, folders), Path.cwd()))
    if not job.cases:
        return Recording(job.new_metadata(settings))
    return race_pairs(job, [Pair(old, new)], settings, criteria, progress).recording


def _race(case: ByRuntime | None, new: ComparedSide, is_set_up_otherwise: bool) -> RacedRows | str:
    """Return the race of one case, or why there is none."""
    if case is None or any(not row.head.work.is_like(new.head.work) for row in case.values()):
        return "the scenario does not give the same model and inputs here"
    for label, measurement in case.items():
        if not measurement.is_timed:
            return f"the {label} one: {measurement.outcome.reason}"
    if not is_set_up_otherwise and case["old"].head.setup.build == case["new"].head.setup.build:
        return "both load the same build here"
    if case["new"].head.setup.threads != new.head.setup.threads:
        return f"this machine cannot give them {new.head.setup.threads} threads"
    return RacedRows(case["old"], case["new"])


def race_builds(rows: list[Row], criteria: Criteria, progress: Progress | None) -> Races:
    """Race the two builds of each row whose builds differ."""
    groups: dict[tuple[str | None, ...], list[Row]] = defaultdict(list)
    for old, new in rows:
        if differ(old, new):
            groups[new.head.scenario, new.head.runtime, old.build, new.build].append((old, new))
    races: Races = {}
    for number, group in enumerate(groups.values()):

        def report(done: float, name: str, number: int = number) -> None:
            if progress:
                progress((number + done) / len(groups), name)

        try:
            cases = {
                next(iter(case.values())).head.point: case
                for case in by_case(_measure(group, criteria, report))
            }
        except BenchbenchError as error:
            reason = (
                f"the {error.label} one: {error.reason}" if isinstance(error, CannotStart) else str(error)
            )
            races |= {new.row: reason for _, new in group}
        else:
            races |= {
                new.row: _race(
                    cases.get(new.head.point), new, not hiding.may_be_equal(old.options, new.options)
                )
                for old, new in group
            }
    return races
