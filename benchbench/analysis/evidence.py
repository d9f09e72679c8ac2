"""Finds the best evidence that two runs hold for the change in one case and runtime."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..common import hiding
from ..common.enums import Method, Metric
from ..results.metadata import MachineRecord, Metadata
from ..results.process_run import ProcessRun
from ..stats.bootstrap import Resampled
from ..stats.intervals import Interval, independent_ratio
from .measurements import ByRuntime, Measurement, ratio
from .noise import RunNoise

RowKey = tuple[str, str, str, str]  # scenario, point, label and machine


@dataclass(frozen=True)
class ComparedSide:
    """One runtime of one case, in one run."""

    case: ByRuntime
    label: str
    metadata: Metadata
    noise: dict[Measurement, RunNoise]

    @property
    def measurement(self) -> Measurement:
        return self.case[self.label]

    @property
    def head(self) -> ProcessRun:
        return self.measurement.head

    @property
    def row(self) -> RowKey:
        return self.head.scenario, self.head.point, self.label, self.head.machine

    @property
    def machine(self) -> MachineRecord:
        return self.metadata.machines[self.head.machine]

    @property
    def build(self) -> str | None:
        return self.head.setup.build

    @property
    def spec(self) -> str:
        return self.metadata.scenarios[self.head.scenario].runtimes[self.label]

    @property
    def options(self) -> dict[str, str]:
        return self.machine.code_of(self.head.scenario, self.label).options

    @property
    def setup(self) -> tuple[object, ...]:
        """Return a value that is equal for one build that is set up in one way, on the same work."""
        head = self.head
        work = head.work.fingerprint, head.setup.threads, head.setup.callers, head.setup.cache
        return self.build, self.options, head.setup.settings | {"cpus": None}, work


def is_same_build(old: ComparedSide, new: ComparedSide) -> bool:
    return old.build is not None and (old.build, old.options) == (new.build, new.options)


def differ(old: ComparedSide, new: ComparedSide) -> bool:
    """Tell whether two sides have other code or options. Where a build is unknown, its spec decides."""
    if old.build is not None and new.build is not None:
        return old.build != new.build or not hiding.may_be_equal(old.options, new.options)
    return not hiding.may_be_equal(old.spec, new.spec)


class RacedRows(NamedTuple):
    """Two builds, measured in the same rounds."""

    old: Measurement
    new: Measurement


Races = dict[
    RowKey, RacedRows | str
]  # by the new side's row: a race that was run later, or why there is none


class Evidence(NamedTuple):
    ratio: Interval
    method: Method
    shown: RacedRows  # the two measurements that the ratio is of
    # The ratio is `after` over `before`, which come from different runs. A race has only `after`.
    after: Resampled
    before: Resampled | None = None


def race_in_run(old: ComparedSide, new: ComparedSide) -> RacedRows | None:
    """Return the race of both builds, if the new run measured the old side's build too."""
    for label, row in new.case.items() if old.build is not None and differ(old, new) else ():
        side = replace(new, label=label)
        is_raced_for_it = (
            row.head.setup.earlier_build_of == new.label and side.build and not differ(old, side)
        )
        is_usable = row.is_timed and row.head.work.is_like(old.head.work)
        if is_usable and (is_raced_for_it or old.setup == side.setup):
            return RacedRows(row, new.measurement)
    return None


def why_not_raced(new: ComparedSide) -> str | None:
    """Return the reason why the earlier build has no time, if the new run tried to race it."""
    tried = (row for row in new.case.values() if row.head.setup.earlier_build_of == new.label)
    return next((row.outcome.reason for row in tried if not row.is_timed), None)


def paired(race: RacedRows, metric: Metric) -> Evidence | None:
    found = ratio(race.new, race.old, metric)
    return Evidence(found.interval, Method.PAIRED, race, found) if found else None


def relative(old: ComparedSide, new: ComparedSide, reference: str, metric: Metric) -> Evidence | None:
    """Return the change in the runtime's ratio to another, which must have a time in both runs."""
    if not all(reference in side.case and side.case[reference].is_timed for side in (old, new)):
        return None
    before, after = (ratio(side.measurement, side.case[reference], metric) for side in (old, new))
    if not before or not after:
        return None
    found = independent_ratio(after.interval, before.interval)
    return Evidence(found, Method.RELATIVE, RacedRows(old.measurement, new.measurement), after, before)


def separate(old: ComparedSide, new: ComparedSide, metric: Metric) -> Evidence | None:
    """Return the ratio of two figures from separate runs.

    The machine differs from run to run, which widens the interval.
    """
    was, now = old.measurement, new.measurement
    before, after = was.figure(metric), now.figure(metric)
    if not before or not after:
        return None
    found = independent_ratio(after.interval, before.interval)
    if metric != Metric.MEMORY:
        then, later = old.noise[was], new.noise[now]
        drift = abs(math.log(later.contention_s / then.contention_s))
        found = replace(found, run_error=math.hypot(then.scatter, later.scatter), drift=drift)
    return Evidence(found, Method.SEPARATE, RacedRows(was, now), after, before)
