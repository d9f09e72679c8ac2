"""Finds what `--against` compares a run with, and the earlier builds that it races."""

import dataclasses
import os
from collections import defaultdict
from pathlib import Path

from ..analysis.cases import by_case
from ..analysis.comparison import Criteria
from ..common import hiding, sharing
from ..common.axes import point
from ..planning.earlier_builds import runtime_for
from ..planning.job import Job
from ..planning.sweeps import EarlierBuild
from ..results import earlier, store
from ..results.process_run import ProcessRun
from ..results.recording import Recording

Row = tuple[str, str, str]  # scenario, point and label


def _rows(job: Job) -> dict[Row, str]:
    """Map each row that a job will measure to the name of its case."""
    return {
        (case.scenario, point(case.axes), runtime.label): case.name
        for case in (planned.case for planned in job.cases)
        for runtime in job.runtimes[case.scenario]
        if not runtime.missing()
    }


def _timed(recording: Recording) -> dict[Row, ProcessRun]:
    """Return the first process run of each row that has a time."""
    heads = [row.head for case in by_case(recording) for row in case.values() if row.is_timed]
    return {(head.scenario, head.point, head.runtime): head for head in heads if not head.serves}


def has_a_case_of(job: Job, recording: Recording) -> bool:
    planned = {(planned.case.scenario, point(planned.case.axes)) for planned in job.cases}
    return any((process_run.scenario, process_run.point) in planned for process_run in recording.process_runs)


def last_runs(job: Job, output: Path, is_resumed: bool) -> list[tuple[Path, Recording]]:
    """Find the latest run in which each case and runtime has a time. The latest run comes first."""
    missing, found = set(_rows(job)), []
    for path, metadata in earlier.latest_first(job.scenarios, beside=output):
        labels = {(name, label) for name, record in metadata.scenarios.items() for label in record.runtimes}
        is_its_own_start = is_resumed and os.path.realpath(path) == os.path.realpath(output)
        if is_its_own_start or not any((scenario, label) in labels for scenario, _, label in missing):
            continue
        recording = store.read(path)
        if rows := missing & _timed(recording).keys():
            found.append((path, recording))
            missing -= rows
        if not missing:
            break
    return found


def with_earlier_builds(job: Job, recordings: list[Recording], criteria: Criteria) -> Job:
    """Add the earlier runs' builds to a job.

    Each is raced only where its runtime has other options now, or turns out to load another build.
    """
    unseen = _rows(job)
    builds: dict[tuple[str, str, str], EarlierBuild] = {}
    for recording in recordings:
        for row, head in _timed(recording).items():
            case = unseen.pop(row, None)
            if case is None or head.setup.build is None:
                continue
            key = head.scenario, head.runtime, head.setup.build
            if key not in builds:
                runtime = runtime_for(head, recording.metadata, f"{head.runtime}@{head.setup.build}")
                now = next(spec for spec in job.runtimes[head.scenario] if spec.label == head.runtime)
                recorded = recording.metadata.machines[head.machine].code_of(head.scenario, head.runtime)
                options = sharing.options(now.options, now.has_known_options)
                builds[key] = EarlierBuild(
                    dataclasses.replace(runtime, build=head.setup.build),
                    head.runtime,
                    set(),
                    has_other_options=not hiding.may_be_equal(recorded.options, options),
                )
            builds[key].cases.add(case)
            if head.timing.warm_up_s:
                builds[key].warm_ups_s[case] = head.timing.warm_up_s
    by_scenario = defaultdict(list)
    for (scenario, _, _), build in builds.items():
        by_scenario[scenario].append(build)
    pairs = list(dict.fromkeys((build.runtime.label, build.of) for build in builds.values()))
    return dataclasses.replace(job, earlier_builds=dict(by_scenario)).racing(pairs, criteria)
