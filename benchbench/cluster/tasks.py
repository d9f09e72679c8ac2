"""Holds what runs on a Dask worker."""

import dataclasses
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import dask

from .. import __version__
from ..machine import description
from ..machine.lock import machine_lock
from ..machine.placement import Placement
from ..measure.effort import Effort
from ..measure.schedule import Schedule
from ..measure.session import Session
from ..planning.sweeps import Sweep
from ..results.metadata import MachineRecord, Metadata
from ..results.process_run import ProcessRun
from ..results.recording import Recording
from ..runtimes.native.kernel import with_kernel
from ..scenario.cases import mirrored
from .connection import distributed

_ATTEMPTS = 2


class Host(NamedTuple):
    key: str
    record: MachineRecord


def _undo_dask_s_allocator() -> None:
    """Unset Dask's setting that has glibc give memory back at once, which slows only the runtimes that
    allocate.
    """
    name = "MALLOC_TRIM_THRESHOLD_"
    if os.environ.get(name) == str(dask.config.get("distributed.nanny.pre-spawn-environ", {}).get(name)):
        del os.environ[name]


def describe_host() -> tuple[str, Host]:
    """Return this host's version of benchbench, and its description."""
    _undo_dask_s_allocator()
    return __version__, Host(*description.describe(Placement.find()))


def _reading_from(mirror: Path, part: Sweep) -> Sweep:
    """Point a part of a sweep at the copies of the user's files under `mirror`,
    and compile its kernels here.
    """

    def moved(name: str) -> str:
        return str(mirrored(Path(name), mirror)) if os.path.isabs(name) else name

    runtimes = [
        dataclasses.replace(
            runtime,
            what=moved(runtime.what),
            folder=moved(runtime.folder),
            model=moved(runtime.model) if runtime.model else None,
            custom_ops=tuple(map(moved, runtime.custom_ops)),
        )
        for runtime in part.runtimes
    ]
    cases = [
        dataclasses.replace(planned, case=dataclasses.replace(planned.case, mirror=mirror))
        for planned in part.cases
    ]
    for spec in runtimes:
        os.makedirs(spec.folder or mirror, exist_ok=True)
    return dataclasses.replace(part, runtimes=list(map(with_kernel, runtimes)), cases=cases)


def _claim_attempt(task: str) -> bool:
    """Count one more attempt at a task on the scheduler.

    Returns False if too many workers have been lost over it.
    """
    for number in range(1, _ATTEMPTS + 1):
        attempt = distributed.Event(f"{task}-attempt-{number}")
        if not attempt.is_set():
            attempt.set()
            return True
    return False


def measure_part(
    part: Sweep, effort: Effort, files: dict[Path, bytes], task: str
) -> tuple[Host, list[ProcessRun]] | None:
    """Measure a part of a sweep on this host. Returns None if the task has been given up."""
    _undo_dask_s_allocator()
    with (
        machine_lock("a cluster's task"),
        tempfile.TemporaryDirectory(dir=distributed.get_worker().local_directory) as folder,
    ):
        if not _claim_attempt(task):
            return None
        for path, data in files.items():
            copy = mirrored(path, Path(folder))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)
        part, settings = _reading_from(Path(folder), part), effort.settings
        with Session(Placement.find(settings.cpu_list, settings.pin), settings.timeout_s, [part]) as session:
            session.preflight([part])
            recording = Recording(Metadata(benchbench=__version__, created=""))
            Schedule(session, effort, part, [], recording.put).run()
        return Host(session.key, session.machine), recording.process_runs
