"""Measures a job on this machine."""

import functools
import logging
from pathlib import Path

from ..errors import Changed
from ..machine.placement import Placement
from ..options.commands import Progress
from ..options.settings import Settings
from ..planning.job import Job
from ..planning.sweeps import Sweep
from ..results import resuming, store
from ..results.records import Recording
from .bench import Bench
from .effort import Effort
from .schedule import Schedule

log = logging.getLogger("benchbench")


def measure(
    job: Job,
    settings: Settings,
    recording: Recording,
    path: Path | None = None,
    progress: Progress | None = None,
    passes: int | None = None,
    is_trial: bool = False,
) -> bool:
    """Add to `recording`, which may hold a run to be resumed. With a `path`, it is saved as it grows.

    Returns whether it was saved: an older file stays if there is no sample to replace it.
    `passes` replaces the adaptive count of them. A trial's file stays partial, since more is to follow.
    The caller holds the machine's lock.
    """
    sweeps, effort = job.sweeps(), Effort(settings, job.pairs, passes)

    def report(sweep: Sweep, done: float) -> None:
        if progress:
            before = sum(len(other.cases) for other in sweeps[: sweeps.index(sweep)])
            progress((before + done * len(sweep.cases)) / len(job.cases), sweep.scenario)

    with Bench(Placement.find(settings.cpu_list, settings.pin), settings.timeout_s, sweeps) as bench:
        bench.preflight(sweeps)
        is_resumed = bool(recording.footer.machines)
        if path and is_resumed:
            resuming.check_same_machine(path, recording.footer, bench.key, bench.machine)
        bench.register_in(recording.footer.machines)
        writer = (
            store.Writer(recording, path, keep_old_file=path.exists() and not is_resumed) if path else None
        )
        save, is_complete = writer.add if writer else recording.put, False
        visits_before = len(recording.visits)
        advice = f". Finish it with --resume -o {path}" if passes is None else ""
        try:
            for sweep in sweeps:
                earlier = [visit for visit in recording.visits if visit.scenario == sweep.scenario]
                Schedule(bench, effort, sweep, earlier, save, functools.partial(report, sweep)).run()
            is_complete = True
        except Changed as change:
            advice = ""  # that would need the old build or file back
            if path and is_resumed and len(recording.visits) == visits_before:
                raise resuming.refusal(path, change.what) from None
            raise
        finally:
            if writer:
                writer.close(is_complete and not is_trial)
                if writer.has_saved and not is_complete:
                    log.warning("What was measured is saved in %s%s", path, advice)
    return writer is not None and writer.has_saved
