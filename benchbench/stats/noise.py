"""How noisy a machine is, from a race of one case between two copies of a runtime."""

from dataclasses import dataclass

import numpy as np

from ..enums import Metric
from ..results.records import Recording
from . import between_runs, quiet
from .cases import by_case
from .intervals import Interval


@dataclass(frozen=True)
class Noise:
    """Shares are fractions of 1."""

    cpu: str
    quiet_share: float  # of control readings
    busy_slowdown: float | None  # of the contention probe, in the other readings
    clock_spread: float  # between the 5th and the 95th percentile
    self_speedup: float  # of the runtime over itself, which is truly 1
    smallest_paired_change: float | None
    smallest_change_between_runs: float | None


def _smallest_change(*ratios: Interval | None) -> float | None:
    """The ratios are of equal work, so all that their intervals hold is noise."""
    ends = [end for ratio in ratios if ratio for end in ratio.bounds() if end]
    return max(max(ends), 1 / min(ends)) - 1 if ends else None


def of_equal_runtimes(recording: Recording) -> Noise:
    (case,), (machine,) = by_case(recording), recording.footer.machines.values()
    first, second = case.values()
    samples = np.concatenate([first.samples, second.samples])
    clocks, loads = samples["clock_after"], quiet.load(samples, "after") / first.level
    is_quiet = loads <= quiet.MARGIN
    paired = first.time.minus(second.time)
    as_if_apart = between_runs.ratio(first, second, Metric.TIME, machine, machine)
    return Noise(
        cpu=machine.cpu,
        quiet_share=float(is_quiet.mean()),
        busy_slowdown=None if is_quiet.all() else float(np.median(loads[~is_quiet]) - 1),
        clock_spread=float(np.quantile(clocks, 0.95) / np.quantile(clocks, 0.05) - 1),
        self_speedup=paired.value,
        smallest_paired_change=_smallest_change(paired),
        smallest_change_between_runs=_smallest_change(paired, as_if_apart),
    )
