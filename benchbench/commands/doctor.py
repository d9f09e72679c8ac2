"""`doctor`: how noisy this machine is. It changes no setting."""

import numpy as np

from ..analysis import evidence, noise
from ..analysis.cases import by_case, run_noise
from ..common.enums import Metric
from ..machine import advice
from ..machine.lock import machine_lock
from ..machine.placement import Placement
from ..measure.race import race
from ..options.settings import Settings
from ..planning.job import plan_job
from ..reporting.reports.diagnosis import Diagnosis
from ..results.recording import Recording
from ..runtimes import spec_syntax
from ..stats.intervals import Interval

_CASE = {"trees": 100, "features": 64, "batch": 1}


def _smallest_change(*ratios: Interval) -> float | None:
    """Return the smallest change that could be trusted, given ratios of equal work, whose intervals hold only
    noise.
    """
    ends = [end for ratio in ratios for end in ratio.bounds() if end]
    return max(max(ends), 1 / min(ends)) - 1 if ends else None


def diagnose(recording: Recording, busy_cpus: float) -> Diagnosis:
    """Judge the machine by a race of one case between two copies of a runtime."""
    (case,) = by_case(recording)
    runs = run_noise([case])
    first, second = (evidence.ComparedSide(case, label, recording.metadata, runs) for label in case)
    run, paired = runs[first.measurement], (first.measurement.time - second.measurement.time).interval
    as_if_apart = evidence.separate(first, second, Metric.TIME)
    assert as_if_apart
    clocks, loads = run.samples["clock_after"], noise.loads(run.samples) / run.level
    is_quiet = loads <= noise.QUIET_WITHIN
    return Diagnosis(
        cpu=first.machine.cpu,
        quiet_share=float(is_quiet.mean()),
        busy_slowdown=None if is_quiet.all() else float(np.median(loads[~is_quiet]) - 1),
        clock_spread=float(np.quantile(clocks, 0.95) / np.quantile(clocks, 0.05) - 1),
        self_speedup=paired.value,
        smallest_paired_change=_smallest_change(paired),
        smallest_change_between_runs=_smallest_change(paired, as_if_apart.ratio),
        advice=advice.remedies(Placement.find(), float(is_quiet.mean()), busy_cpus),
    )


def doctor() -> Diagnosis:
    """Race onnxruntime against itself on a small forest, and see what the noise probe read meanwhile."""
    settings = Settings(select=_CASE, threads=1, budget=2, precision=0)
    job = plan_job(
        ["tree_ensemble"], spec_syntax.from_command_line(["a=onnxruntime", "b=onnxruntime"]), settings
    )
    with machine_lock("running doctor"):
        busy_cpus = advice.busy_cpus()
        recording = race(job, settings).recording
    return diagnose(recording, busy_cpus)
