"""What `--against` compares a run with, and the earlier builds that it races."""

import dataclasses
import os
from collections import defaultdict
from pathlib import Path

from ..analysis.cases import by_case
from ..axes import point
from ..planning.earlier_builds import contender_for
from ..planning.job import Job
from ..planning.sweeps import EarlierBuild
from ..results import earlier, store
from ..results.records import Recording, Visit

Row = tuple[str, str, str]  # scenario, point and label


def _rows(job: Job) -> dict[Row, str]:
    """With the name of each one's case."""
    return {
        (case.scenario, point(case.axes), contender.label): case.name
        for case in (planned.case for planned in job.cases)
        for contender in job.contenders[case.scenario]
        if not contender.missing()
    }


def _timed(recording: Recording) -> dict[Row, Visit]:
    """The first visit of each."""
    heads = [one.head for case in by_case(recording) for one in case.values() if one.is_timed]
    return {(head.scenario, head.point, head.runtime): head for head in heads if not head.serves}


def has_a_case_of(job: Job, recording: Recording) -> bool:
    planned = {(one.case.scenario, point(one.case.axes)) for one in job.cases}
    return any((visit.scenario, visit.point) in planned for visit in recording.visits)


def last_runs(job: Job, output: Path, is_resumed: bool) -> list[tuple[Path, Recording]]:
    """For each case and runtime, the latest run in which it has a time. The latest comes first."""
    missing, found = set(_rows(job)), []
    for path, footer in earlier.latest_first(job.scenarios, beside=output):
        labels = {(name, label) for name, record in footer.scenarios.items() for label in record.runtimes}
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


def with_earlier_builds(job: Job, recordings: list[Recording], threshold: float) -> Job:
    """Each is raced only where the runtime turns out to load another build now."""
    unseen = _rows(job)
    builds: dict[tuple[str, str, str], EarlierBuild] = {}
    for recording in recordings:
        for row, head in _timed(recording).items():
            case = unseen.pop(row, None)
            if case is None or head.build_hash is None:
                continue
            key = head.scenario, head.runtime, head.build_hash
            if key not in builds:
                contender = contender_for(head, recording.footer, f"{head.runtime}@{head.build_hash}")
                builds[key] = EarlierBuild(
                    dataclasses.replace(contender, build=head.build_hash), head.runtime, set(), threshold
                )
            builds[key].cases.add(case)
    by_scenario = defaultdict(list)
    for (scenario, _, _), build in builds.items():
        by_scenario[scenario].append(build)
    return dataclasses.replace(job, earlier_builds=dict(by_scenario))
