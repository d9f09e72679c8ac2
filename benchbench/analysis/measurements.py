"""Computes the figures of one case and runtime, each from that row's own samples alone."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..common.enums import Metric, RowFlag, Status
from ..results.process_run import ProcessRun, worst
from ..stats import bootstrap
from ..stats.bootstrap import Resampled

# Noise only adds time, so the quiet turns are the low ones. A minimum would be one lucky moment.
PERCENTILE = 0.1
LATENCIES = {"p50": 0.5, "p95": 0.95, "p99": 0.99}
_BEYOND = 5  # calls that must lie beyond a latency percentile for it to be given
_LEAST_MEMORY = 2**20  # less than this is the allocator's noise


def calls_needed(latency: str) -> int:
    return round(_BEYOND / (1 - LATENCIES[latency]))


def _turn_values(samples: np.ndarray) -> np.ndarray:
    """Return the median of each turn's samples."""
    seconds = np.sort(samples[["round", "seconds"]])["seconds"]
    _, starts, counts = np.unique(np.sort(samples["round"]), return_index=True, return_counts=True)
    return (seconds[starts + (counts - 1) // 2] + seconds[starts + counts // 2]) / 2


@dataclass(eq=False)
class Measurement:
    """One case and runtime, on one machine. It has a process run for each pass."""

    process_runs: list[ProcessRun]
    is_latency: bool  # single calls were timed, and every one counts
    times_wrong_outputs: bool  # as with --check warn

    @property
    def head(self) -> ProcessRun:
        return self.process_runs[0]

    @property
    def outcome(self) -> ProcessRun:
        return worst(self.process_runs)

    @functools.cached_property
    def is_timed(self) -> bool:
        status = self.outcome.status
        is_trusted = status == Status.OK or (status == Status.MISMATCH and self.times_wrong_outputs)
        return is_trusted and all(len(process_run.samples) for process_run in self.process_runs)

    @functools.cached_property
    def flags(self) -> list[RowFlag]:
        found = {flag for process_run in self.process_runs for flag in process_run.flags}
        return [flag for flag in RowFlag if flag in found and self.is_timed]

    @property
    def max_ulp(self) -> float | None:
        errors = (process_run.check.max_ulp for process_run in self.process_runs)
        return max((error for error in errors if error is not None), default=None)

    @property
    def spent_s(self) -> float:
        """Return the wall time that measuring this row was charged."""
        return sum(process_run.timing.wall_s for process_run in self.process_runs)

    @functools.cached_property
    def samples(self) -> np.ndarray:
        return np.concatenate([process_run.samples for process_run in self.process_runs])

    @functools.cached_property
    def turns(self) -> list[np.ndarray]:
        """Return the median time of each turn, in one array for each pass."""
        return [_turn_values(process_run.samples) for process_run in self.process_runs]

    def _with_passes(self, values: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        passes = np.repeat(
            [process_run.pass_ for process_run in self.process_runs], [len(of_pass) for of_pass in values]
        )
        return np.concatenate(values), passes

    @property
    def _calls(self) -> tuple[np.ndarray, np.ndarray]:
        return self._with_passes([process_run.samples["seconds"] for process_run in self.process_runs])

    @functools.cached_property
    def time(self) -> Resampled:
        if self.is_latency:
            return bootstrap.percentile(*self._calls, LATENCIES["p50"])
        return bootstrap.percentile(*self._with_passes(self.turns), PERCENTILE)

    @functools.cached_property
    def mean(self) -> Resampled:
        return bootstrap.mean(*self._calls)

    def latency(self, name: str) -> Resampled | None:
        """Return a percentile of single calls, such as "p95".

        It is None unless enough single calls were timed.
        """
        if not self.is_latency or len(self.samples) < calls_needed(name):
            return None
        return bootstrap.percentile(*self._calls, LATENCIES[name])

    def _per_process(
        self, read: Callable[[ProcessRun], float | None], least: float = 1e-9
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Read a value from each process run that has it.

        Returns the values, and the number of each one's pass.
        """
        known = {
            process_run.pass_: value
            for process_run in self.process_runs
            if (value := read(process_run)) is not None
        }
        return (np.maximum(list(known.values()), least), np.array(list(known))) if known else None

    def figure(self, metric: Metric) -> Resampled | None:
        """Return a metric with its resamples, or None if it was not recorded.

        More is always worse, so a throughput is given as the time between two answers.
        """
        match metric:
            case Metric.TIME:
                return self.time
            case Metric.P95:
                return self.latency("p95")
            case Metric.THROUGHPUT:
                rates = self._per_process(lambda process_run: process_run.usage.calls_per_s)
                return -bootstrap.mean(*rates) if rates else self.mean
            case Metric.LOAD | Metric.FIRST_CALL:
                times = self._per_process(
                    lambda process_run: (
                        process_run.load.seconds if metric == Metric.LOAD else process_run.load.first_call_s
                    )
                )
                return bootstrap.percentile(*times, PERCENTILE) if times else None
            case Metric.CPU:
                amounts = self._per_process(lambda process_run: process_run.usage.call_cpu_s)
            case Metric.MEMORY:
                amounts = self._per_process(lambda process_run: process_run.load.memory_bytes, _LEAST_MEMORY)
        return bootstrap.mean(*amounts) if amounts else None

    def value(self, metric: Metric) -> float | None:
        """Return a metric in seconds or bytes, or None if it was not recorded."""
        if metric == Metric.MEMORY:
            sizes = self._per_process(lambda process_run: process_run.load.memory_bytes, 0)
            return float(sizes[0].mean()) if sizes else None
        figure = self.figure(metric)
        return math.exp(figure.center) if figure else None


ByRuntime = dict[str, Measurement]  # one case on one machine, by label


def ratio(new: Measurement, old: Measurement, metric: Metric) -> Resampled | None:
    """Return the ratio of a metric between two runtimes of one run."""
    after, before = new.figure(metric), old.figure(metric)
    return after - before if before and after else None
