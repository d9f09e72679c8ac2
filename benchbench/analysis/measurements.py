"""The figures of one case and runtime. Each is a function of its own samples."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from ..enums import Metric, RowFlag, Status
from ..results.records import Visit, worst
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
    """The median of each turn's samples."""
    seconds = np.sort(samples[["round", "seconds"]])["seconds"]
    _, starts, counts = np.unique(np.sort(samples["round"]), return_index=True, return_counts=True)
    return (seconds[starts + (counts - 1) // 2] + seconds[starts + counts // 2]) / 2


@dataclass(eq=False)
class Measurement:
    """One case and runtime, on one machine. It has a visit for each pass."""

    visits: list[Visit]
    is_latency: bool  # single calls were timed, and every one counts
    times_wrong_outputs: bool  # as with --check warn

    @property
    def head(self) -> Visit:
        return self.visits[0]

    @property
    def outcome(self) -> Visit:
        return worst(self.visits)

    @functools.cached_property
    def is_timed(self) -> bool:
        status = self.outcome.status
        is_trusted = status == Status.OK or (status == Status.MISMATCH and self.times_wrong_outputs)
        return is_trusted and all(len(visit.samples) for visit in self.visits)

    @functools.cached_property
    def flags(self) -> list[RowFlag]:
        found = {flag for visit in self.visits for flag in visit.flags}
        return [flag for flag in RowFlag if flag in found and self.is_timed]

    @property
    def spent_s(self) -> float:
        """The wall time that it was charged."""
        return sum(visit.visit_s for visit in self.visits)

    @functools.cached_property
    def samples(self) -> np.ndarray:
        return np.concatenate([visit.samples for visit in self.visits])

    @functools.cached_property
    def turns(self) -> list[np.ndarray]:
        """For each pass, the values of its turns."""
        return [_turn_values(visit.samples) for visit in self.visits]

    def _with_passes(self, values: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        passes = np.repeat([visit.pass_ for visit in self.visits], [len(own) for own in values])
        return np.concatenate(values), passes

    @property
    def _calls(self) -> tuple[np.ndarray, np.ndarray]:
        return self._with_passes([visit.samples["seconds"] for visit in self.visits])

    @functools.cached_property
    def time(self) -> Resampled:
        if self.is_latency:
            return bootstrap.percentile(*self._calls, LATENCIES["p50"])
        return bootstrap.percentile(*self._with_passes(self.turns), PERCENTILE)

    @functools.cached_property
    def mean(self) -> Resampled:
        return bootstrap.mean(*self._calls)

    def latency(self, name: str) -> Resampled | None:
        """None unless single calls were timed, and enough of them."""
        if not self.is_latency or len(self.samples) < calls_needed(name):
            return None
        return bootstrap.percentile(*self._calls, LATENCIES[name])

    def _of_processes(self, column: str, least: float = 1e-9) -> tuple[np.ndarray, np.ndarray] | None:
        known = [(getattr(one, column), one.pass_) for one in self.visits if getattr(one, column) is not None]
        return (
            (np.maximum([value for value, _ in known], least), np.array([at for _, at in known]))
            if known
            else None
        )

    def figure(self, metric: Metric) -> Resampled | None:
        """More is worse, so a throughput is the time between two answers. None where it was not recorded."""
        match metric:
            case Metric.TIME:
                return self.time
            case Metric.P95:
                return self.latency("p95")
            case Metric.THROUGHPUT:
                rates = self._of_processes("calls_per_s")
                return -bootstrap.mean(*rates) if rates else self.mean
            case Metric.LOAD | Metric.FIRST_CALL:
                times = self._of_processes("load_s" if metric == Metric.LOAD else "first_call_s")
                return bootstrap.percentile(*times, PERCENTILE) if times else None
            case Metric.CPU:
                amounts = self._of_processes("call_cpu_s")
            case Metric.MEMORY:
                amounts = self._of_processes("memory_bytes", _LEAST_MEMORY)
        return bootstrap.mean(*amounts) if amounts else None

    def value(self, metric: Metric) -> float | None:
        """In seconds, or bytes."""
        if metric == Metric.MEMORY:
            sizes = self._of_processes("memory_bytes", 0)
            return float(sizes[0].mean()) if sizes else None
        figure = self.figure(metric)
        return math.exp(figure.center) if figure else None


ByRuntime = dict[str, Measurement]  # one case on one machine, by label


def ratio(new: Measurement, old: Measurement, metric: Metric) -> Resampled | None:
    """Of two runtimes of one run."""
    after, before = new.figure(metric), old.figure(metric)
    return after - before if before and after else None
