"""Races a job's runtimes on this machine. Every command that times anything here does it through `race`."""

import contextlib
import functools
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..common.errors import Changed
from ..common.text import listing
from ..machine.lock import machine_lock
from ..machine.placement import Placement
from ..options.commands import Progress
from ..options.settings import Settings
from ..planning.job import Job
from ..planning.sweeps import Sweep
from ..results import resuming, store
from ..results.recording import Recording
from ..runtimes import environments
from .effort import Effort
from .schedule import Schedule
from .session import Session

log = logging.getLogger("benchbench")


class Raced(NamedTuple):
    recording: Recording
    is_saved: bool  # an older file stays if there is no sample to replace it


@contextlib.contextmanager
def lock_for_timing(job: Job, doing: str) -> Iterator[None]:
    """Hold the machine's lock to time a job.

    Its releases are installed first, so that nobody waits for that.
    """
    for runtime in itertools.chain(*job.runtimes.values()):
        with contextlib.suppress(environments.CannotInstall):  # the race reports this, as a row or an error
            environments.provide(runtime)
    with machine_lock(f"{doing} {listing(job.scenarios)}"):
        yield


def race(
    job: Job,
    settings: Settings,
    begun: Recording | None = None,
    path: Path | None = None,
    progress: Progress | None = None,
    passes: int | None = None,
    is_trial: bool = False,
) -> Raced:
    """Time a job's runtimes under the machine's lock. With a `path`, the recording is saved as it grows.

    `begun` is added to. It has the caller's own metadata, and the samples of a run that is resumed.
    `passes` replaces the adaptive count of them. A trial's file stays partial, since more is to follow.
    """
    recording = begun or Recording(job.new_metadata(settings))
    sweeps, effort = job.sweeps(), Effort(settings, job.pairs, passes)

    def report(sweep: Sweep, done: float) -> None:
        if progress:
            before = sum(len(other.cases) for other in sweeps[: sweeps.index(sweep)])
            progress((before + done * len(sweep.cases)) / len(job.cases), sweep.scenario)

    placement = Placement.find(settings.cpu_list, settings.pin)
    with lock_for_timing(job, "running"), Session(placement, settings.timeout_s, sweeps) as session:
        session.preflight(sweeps)
        is_resumed = bool(recording.metadata.machines)
        if path and is_resumed:
            resuming.check_same_machine(path, recording.metadata, session.key, session.machine)
        session.register_in(recording.metadata.machines)
        writer = (
            store.Writer(recording, path, keep_old_file=path.exists() and not is_resumed) if path else None
        )
        save, is_complete = writer.add if writer else recording.put, False
        process_runs_before = len(recording.process_runs)
        advice = f". Finish it with --resume -o {path}" if passes is None else ""
        try:
            for sweep in sweeps:
                earlier = [
                    process_run
                    for process_run in recording.process_runs
                    if process_run.scenario == sweep.scenario
                ]
                Schedule(session, effort, sweep, earlier, save, functools.partial(report, sweep)).run()
            is_complete = True
        except Changed as change:
            advice = ""  # that would need the old build or file back
            if path and is_resumed and len(recording.process_runs) == process_runs_before:
                raise resuming.refusal(path, change.what) from None
            raise
        finally:
            if writer:
                writer.close(is_complete and not is_trial)
                if writer.has_saved and not is_complete:
                    log.warning("What was measured is saved in %s%s", path, advice)
    return Raced(recording, writer is not None and writer.has_saved)
