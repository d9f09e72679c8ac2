"""The best evidence that two runs hold for the change in one case and runtime."""

from dataclasses import dataclass
from typing import NamedTuple

from ..enums import Method, Metric
from ..results.records import Footer, MachineRecord, Visit
from . import between_runs, metrics
from .intervals import Interval
from .measurements import ByRuntime, Measurement

RowKey = tuple[str, str, str, str]  # scenario, point, label and machine


@dataclass(frozen=True)
class Side:
    """One runtime of one case, in one run."""

    case: ByRuntime
    label: str
    footer: Footer

    @property
    def measurement(self) -> Measurement:
        return self.case[self.label]

    @property
    def head(self) -> Visit:
        return self.measurement.head

    @property
    def row(self) -> RowKey:
        return self.head.scenario, self.head.point, self.label, self.head.machine

    @property
    def machine(self) -> MachineRecord:
        return self.footer.machines[self.head.machine]

    @property
    def build(self) -> str | None:
        return self.head.build_hash

    @property
    def spec(self) -> str:
        return self.footer.scenarios[self.head.scenario].runtimes[self.label]

    def beside(self, label: str) -> "Side":
        return Side(self.case, label, self.footer)

    def is_same_as(self, other: "Side") -> bool:
        """Both have a time, for the same build, set up in the same way, on the same work."""
        if self.build is None or not self.measurement.is_timed or not other.measurement.is_timed:
            return False
        return self._setup() == other._setup()

    def _setup(self) -> tuple[object, ...]:
        head = self.head
        options = self.machine.code_of(head.scenario, self.label).options
        return (
            self.build,
            options,
            head.settings | {"cpus": None},
            head.fingerprint,
            head.thread_count,
            head.caller_count,
        )


class Race(NamedTuple):
    """Two builds, measured in the same rounds."""

    old: Measurement
    new: Measurement


Races = dict[RowKey, Race | str]  # by the new side's row: a race that was run later, or why there is none


class Evidence(NamedTuple):
    ratio: Interval
    method: Method
    shown: Race  # the two measurements that the ratio is of


def race_in_run(old: Side, new: Side) -> Race | None:
    """If the new run has the old side's build too."""
    if old.build == new.build:
        return None
    for label, one in new.case.items():
        is_raced_for_it = one.head.earlier_build_of == new.label and one.head.build_hash == old.build
        is_usable = one.is_timed and one.head.fingerprint == old.head.fingerprint
        if (is_raced_for_it and is_usable) or old.is_same_as(new.beside(label)):
            return Race(one, new.measurement)
    return None


def why_not_raced(new: Side) -> str | None:
    """If the new run tried to race an earlier build."""
    tried = (one for one in new.case.values() if one.head.earlier_build_of == new.label)
    return next((one.outcome.reason for one in tried if not one.is_timed), None)


def paired(race: Race, metric: Metric) -> Evidence | None:
    ratio = metrics.paired(race.old, race.new, metric)
    return Evidence(ratio, Method.PAIRED, race) if ratio else None


def relative(old: Side, new: Side, reference: str, metric: Metric) -> Evidence | None:
    """The change in the runtime's ratio to another, which must have a time in both runs."""
    before, after = (
        metrics.paired(side.case[reference], side.measurement, metric)
        if reference in side.case and side.case[reference].is_timed
        else None
        for side in (old, new)
    )
    if not before or not after:
        return None
    ratio = between_runs.with_run_error(after, new.measurement).minus_independent(
        between_runs.with_run_error(before, old.measurement)
    )
    ratio = between_runs.allow_for_methods(ratio, old.measurement, new.measurement, metric)
    ratio = between_runs.allow_for_methods(ratio, new.case[reference], old.case[reference], metric)
    return Evidence(ratio, Method.RELATIVE, Race(old.measurement, new.measurement))


def without_a_race(old: Side, new: Side, metric: Metric) -> Evidence | None:
    """The two times; or, for a build that changed, its ratio to an unchanged runtime if that is tighter.

    An unchanged build is never set against another, which would hide a change in the machine's settings.
    """
    was, now = old.measurement, new.measurement
    ratio = between_runs.ratio(was, now, metric, old.machine, new.machine)
    if ratio is None:
        return None
    found = [Evidence(ratio, Method.SEPARATE, Race(was, now))]
    unchanged = [
        label for label in old.case if label in new.case and old.beside(label).is_same_as(new.beside(label))
    ]
    if old.build != new.build and metric == Metric.TIME:
        # One runtime may feel what differed in the machine and another not, so no ratio cancels it.
        margin = max(between_runs.machine_margins(was, now, old.machine.control == new.machine.control))
        for evidence in filter(None, (relative(old, new, label, metric) for label in unchanged)):
            found.append(evidence._replace(ratio=evidence.ratio.widened(margin, margin)))
    return min(found, key=lambda evidence: evidence.ratio.width)
