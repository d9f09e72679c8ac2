"""Sets two recordings, or two runtimes of one, against each other."""

import dataclasses
import itertools
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeGuard

from ..common.axes import Axes, AxisValues, matches
from ..common.enums import Method, Metric, Status, Undecided, Verdict
from ..common.units import parse_fraction
from ..results.metadata import Metadata, ScenarioRecord
from ..results.process_run import ProcessRun
from ..results.recording import Recording
from . import evidence, overhead, sweeps
from .cases import by_case, head_of, run_noise
from .evidence import ComparedSide, Evidence, RacedRows, Races
from .measurements import ByRuntime, Measurement
from .sweeps import RowEvidence, SweepChange
from .verdicts import Change, Pending, with_verdicts

Key = tuple[str, str, str | None]  # scenario, point, and the machine where a file has a case from several
Row = tuple[ComparedSide | None, ComparedSide | None]  # one case and runtime, in the old run and in the new

_OF_CALLS = (Metric.TIME, Metric.THROUGHPUT, Metric.CPU)
_FAILURES = (Status.TIMEOUT, Status.ERROR, Status.MISMATCH)


@dataclass(frozen=True)
class Criteria:
    threshold: float = 0.05
    metric: Metric = Metric.TIME
    relative_to: str | None = None
    select: AxisValues = field(default_factory=dict)
    only_new: bool = False  # leave out what the new run did not measure
    yields_to_scenario: bool = False  # a scenario's own thresholds come before this one

    @classmethod
    def from_option(cls, threshold: str | float | None, **others: Any) -> "Criteria":
        if threshold is None:
            return cls(yields_to_scenario=True, **others)
        return cls(parse_fraction("--threshold", threshold), **others)

    def threshold_for(self, scenario: ScenarioRecord | None, axes: Axes) -> float:
        rules = scenario.thresholds if scenario and self.yields_to_scenario else []
        return next((rule.threshold for rule in reversed(rules) if matches(axes, rule.where)), self.threshold)


@dataclass(frozen=True)
class TimedTwice:
    """A case and runtime that has a time in both runs."""

    old: ComparedSide
    new: ComparedSide
    method: Method | None  # None if it has no ratio
    why_not_raced: str | None  # if a race was tried

    @property
    def is_same_build(self) -> bool:
        return evidence.is_same_build(self.old, self.new)

    @property
    def lacks_a_race(self) -> bool:
        """Tell whether the builds or options differ, although the ratio comes from two separate runs."""
        return self.method not in (Method.PAIRED, None) and evidence.differ(self.old, self.new)


@dataclass(frozen=True)
class Compared:
    changes: list[Change]
    cases_in_common: int
    timed: list[Measurement]  # on either side
    sweeps: list[SweepChange]
    timed_twice: list[TimedTwice] = field(default_factory=list)

    @property
    def same_builds(self) -> list[str]:
        """Return the runtimes whose build and options are the same on both sides."""
        changed = {row.new.label for row in self.timed_twice if not row.is_same_build}
        return list(dict.fromkeys(row.new.label for row in self.timed_twice if row.new.label not in changed))

    def of_changed_builds(self) -> "Compared":
        """Leave out the unchanged runtimes, if any other changed.

        An unchanged one stays if it fails, or ran in another environment.
        """
        if all(row.is_same_build for row in self.timed_twice):
            return self
        idle = set(self.same_builds)
        idle -= {
            change.runtime
            for change in self.changes
            if change.has_wrong_output or not (change.ratio or change.verdict == Verdict.SAME)
        }
        idle -= {
            row.new.label
            for row in self.timed_twice
            if row.old.machine.environment != row.new.machine.environment
        }
        return Compared(
            [change for change in self.changes if change.runtime not in idle],
            self.cases_in_common,
            [row for row in self.timed if row.head.runtime not in idle],
            [sweep for sweep in self.sweeps if sweep.runtime not in idle],
            [row for row in self.timed_twice if row.new.label not in idle],
        )


class NoRatio(NamedTuple):
    verdict: Verdict
    reason: str = ""


def _selected(cases: list[ByRuntime], criteria: Criteria) -> list[ByRuntime]:
    return [case for case in cases if matches(head_of(case).axes, criteria.select)]


def _failure(measurement: Measurement | None) -> str:
    if measurement is None or measurement.outcome.status == Status.OK:
        return ""
    return f"{measurement.outcome.status}: {measurement.outcome.reason}"


def _one_sided(old: Measurement | None, new: Measurement | None) -> NoRatio:
    """Judge a case that at most one side has a time for. It is `added` only if the old side never had it."""
    if old and old.is_timed:
        return NoRatio(Verdict.BROKEN, _failure(new)) if new else NoRatio(Verdict.REMOVED)
    if not new or not new.is_timed:
        has_failed = new is not None and new.outcome.status in _FAILURES
        return NoRatio(Verdict.FAILING if has_failed else Verdict.SAME, _failure(new))
    if old and old.outcome.status != Status.UNSUPPORTED:
        return NoRatio(Verdict.NOT_COMPARED, f"the old side has no time: {_failure(old)}")
    return NoRatio(Verdict.ADDED, _failure(new))


def _possible_renames(olds: list[Recording], new: Recording) -> dict[tuple[str, str], str]:
    """Find the runtimes that only the new run has, where an old run has one that the new run lacks.

    The result maps the scenario and the label of each to the label that it may have had.
    """
    renames: dict[tuple[str, str], str] = {}
    for name, record in new.metadata.scenarios.items():
        earlier = [old.metadata.scenarios[name] for old in olds if name in old.metadata.scenarios]
        labels = [label for scenario in earlier for label in scenario.runtimes]
        if gone := next((label for label in labels if label not in record.runtimes), None):
            renames |= {(name, label): gone for label in record.runtimes if label not in labels}
    return renames


def _pending(
    old: Measurement | None, new: Measurement | None, metric: Metric, found: Evidence | NoRatio, usual: Method
) -> Pending:
    """Make the row of one case and runtime, as yet without a verdict.

    `usual` is its method if it has no ratio.
    """
    latest = new or old
    assert latest
    head = latest.head
    method, shown = (found.method, found.shown) if isinstance(found, Evidence) else (usual, (old, new))
    change = Change(
        head.scenario,
        head.case,
        head.runtime,
        axes=head.axes,
        machine=head.machine,
        method=method,
        status=new.outcome.status if new else None,
        old_status=old.outcome.status if old else None,
        flags=new.flags if new else [],
        old_flags=old.flags if old else [],
    )
    if (was := shown[0]) and (now := shown[1]):
        change = dataclasses.replace(change, old_max_ulp=was.max_ulp, new_max_ulp=now.max_ulp)
        if was.head.check.against == now.head.check.against:
            errors = was.head.check.relative_error, now.head.check.relative_error
            change = dataclasses.replace(change, old_relative_error=errors[0], new_relative_error=errors[1])
    before, after = (row.value(metric) if row and row.is_timed else None for row in shown)
    if metric == Metric.MEMORY:
        change = dataclasses.replace(change, old_bytes=before, new_bytes=after)
    else:
        change = dataclasses.replace(change, old_s=before, new_s=after)
    if isinstance(found, NoRatio):
        return Pending(dataclasses.replace(change, verdict=found.verdict, reason=found.reason))
    return Pending(dataclasses.replace(change, reason=_failure(new)), found.ratio, found.shown.new.spent_s)


def _if_recorded(found: Evidence | None, metric: Metric) -> Evidence | NoRatio:
    advice = ". It needs --latency or --callers, and 100 calls" if metric == Metric.P95 else ""
    return found or NoRatio(Verdict.INCONCLUSIVE, f"{metric} was not recorded{advice}")


def _judged(pending: list[Pending], metadata: Metadata, criteria: Criteria) -> list[Change]:
    def with_threshold(change: Change) -> Change:
        threshold = criteria.threshold_for(metadata.scenarios.get(change.scenario), change.axes)
        return dataclasses.replace(change, threshold=threshold)

    return with_verdicts([dataclasses.replace(row, change=with_threshold(row.change)) for row in pending])


def compare_runtimes(recording: Recording, pairs: list[tuple[str, str]], criteria: Criteria) -> Compared:
    """Compare pairs of runtimes within one run.

    Each pair is the label of the old side and that of the new.
    """
    metric, pending, sides, of_sweeps = criteria.metric, [], [], list[RowEvidence | None]()
    for case, (old, new) in itertools.product(_selected(by_case(recording), criteria), pairs):
        before, after = case.get(old), case.get(new)
        if not before and not after:
            continue
        if before and after and before.is_timed and after.is_timed:
            found = _if_recorded(evidence.paired(RacedRows(before, after), metric), metric)
            is_overhead = overhead.is_mostly_overhead(before, after, recording.metadata)
            is_unproven = metric in _OF_CALLS and overhead.could_undo_win(before, after, recording.metadata)
        else:
            found, is_overhead, is_unproven = _one_sided(before, after), False, False
        row = _pending(before, after, metric, found, Method.PAIRED)
        change = dataclasses.replace(
            row.change, runtime=new, old_runtime=old, mostly_call_overhead=is_overhead
        )
        obstacle = Undecided.CALL_OVERHEAD if is_unproven else None
        pending.append(dataclasses.replace(row, change=change, obstacle=obstacle))
        sides += [row for row in (before, after) if row and row.is_timed]
        of_sweeps.append(
            RowEvidence(found, _are_unlike(*found.shown)) if isinstance(found, Evidence) else None
        )
    changes = _judged(pending, recording.metadata, criteria)
    return Compared(changes, len(pending), sides, sweeps.judge(changes, of_sweeps, metric))


def _are_unlike(old: Measurement, new: Measurement) -> bool:
    """Tell whether two runtimes of one run are not known to be one build, set up in one way."""
    before, after = old.head.setup, new.head.setup
    return before.build is None or (before.build, before.settings) != (after.build, after.settings)


def _sides(recordings: list[Recording], criteria: Criteria) -> list[dict[Key, dict[str, ComparedSide]]]:
    """List the rows of each recording, by case and label.

    An earlier build that was raced gets no row of its own.
    """
    runs = [by_case(recording) for recording in recordings]
    counts = [Counter((head.scenario, head.point) for head in map(head_of, cases)) for cases in runs]
    on_several_machines = {key for of_run in counts for key, count in of_run.items() if count > 1}

    def key(head: ProcessRun) -> Key:
        machine = head.machine if (head.scenario, head.point) in on_several_machines else None
        return head.scenario, head.point, machine

    def sides(cases: list[ByRuntime], metadata: Metadata) -> dict[Key, dict[str, ComparedSide]]:
        noise = run_noise(cases)
        return {
            key(head_of(case)): {
                name: ComparedSide(case, name, metadata, noise) for name in case if not case[name].head.serves
            }
            for case in _selected(cases, criteria)
        }

    return [sides(cases, recording.metadata) for cases, recording in zip(runs, recordings, strict=True)]


def _rows(olds: list[Recording], new: Recording, criteria: Criteria) -> tuple[list[Row], int]:
    """Pair each new row with its old one, and count the cases in common.

    The old one is from the first of `olds` that has a time for it.
    """
    *earlier, after = _sides([*olds, new], criteria)
    before: dict[Key, dict[str, ComparedSide]] = {}
    for run in earlier:
        for key, sides in run.items():
            chosen = before.setdefault(key, {})
            chosen |= {label: side for label, side in sides.items() if not _has_time(chosen.get(label))}
    rows = []
    for key in after if criteria.only_new else after | before:
        was, now = before.get(key, {}), after.get(key, {})
        rows += [(was.get(label), now.get(label)) for label in (now if criteria.only_new else now | was)]
    return rows, len(after.keys() & before.keys())


def _has_time(side: ComparedSide | None) -> TypeGuard[ComparedSide]:
    return side is not None and side.measurement.is_timed


def _obstacle(old: ComparedSide, new: ComparedSide, criteria: Criteria) -> NoRatio | None:
    """Return what rules out a ratio between two sides that both have a time."""
    was, now = old.measurement, new.measurement
    if was.outcome.status == Status.OK and now.outcome.status != Status.OK:
        return NoRatio(Verdict.BROKEN, _failure(now))
    if not old.head.work.is_like(new.head.work):
        return NoRatio(Verdict.INCOMPARABLE, "the model or its inputs differ")
    if old.head.setup.cache != new.head.setup.cache:
        return NoRatio(Verdict.INCOMPARABLE, f"cache: {old.head.setup.cache}, then {new.head.setup.cache}")
    callers = [side.head.setup.callers or 1 for side in (old, new)]
    if callers[0] != callers[1]:
        return NoRatio(Verdict.INCOMPARABLE, f"callers: {callers[0]}, then {callers[1]}")
    if criteria.relative_to:
        is_reference = new.label == criteria.relative_to
        return NoRatio(Verdict.SAME, "the others are measured against it") if is_reference else None
    if old.head.setup.threads != new.head.setup.threads:
        return NoRatio(
            Verdict.INCOMPARABLE, f"threads: {old.head.setup.threads}, then {new.head.setup.threads}"
        )
    return None


def comparable(old: Recording, new: Recording, criteria: Criteria) -> list[tuple[ComparedSide, ComparedSide]]:
    """Return the rows that can have a ratio."""
    return [
        (was, now)
        for was, now in _rows([old], new, criteria)[0]
        if _has_time(was) and _has_time(now) and not _obstacle(was, now, criteria)
    ]


def _between_runs(
    old: ComparedSide, new: ComparedSide, criteria: Criteria, rerun: RacedRows | None
) -> Evidence | NoRatio:
    metric, reference = criteria.metric, criteria.relative_to
    if obstacle := _obstacle(old, new, criteria):
        return obstacle
    if reference:
        found = evidence.relative(old, new, reference, metric)
        return found or NoRatio(Verdict.INCONCLUSIVE, f"{reference} has no time for this case")
    if race := rerun or evidence.race_in_run(old, new):
        return _if_recorded(evidence.paired(race, metric), metric)
    if old.measurement.is_latency != new.measurement.is_latency and metric in _OF_CALLS:
        return NoRatio(Verdict.INCONCLUSIVE, "only one run used --latency")
    return _if_recorded(evidence.separate(old, new, metric), metric)


def _barred(old: ComparedSide, new: ComparedSide, found: Evidence | NoRatio) -> tuple[Verdict, ...]:
    """Return the verdicts that cannot be given because only one run was warmed up, which makes the other's
    times too high.
    """
    is_raced = isinstance(found, Evidence) and found.method == Method.PAIRED
    if is_raced or old.metadata.warmed_up == new.metadata.warmed_up:
        return ()
    return (Verdict.FASTER,) if new.metadata.warmed_up else (Verdict.FASTER, Verdict.SLOWER)


def compare_runs(
    olds: list[Recording], new: Recording, criteria: Criteria, reruns: Races | None = None
) -> Compared:
    """Compare a run with earlier ones, which `olds` lists from the latest to the earliest."""
    rows, cases_in_common = _rows(olds, new, criteria)
    usual = Method.RELATIVE if criteria.relative_to else Method.SEPARATE
    pending, timed, timed_twice, of_sweeps = [], [], [], list[RowEvidence | None]()
    renames = _possible_renames(olds, new) if criteria.only_new else {}  # otherwise it has `removed` rows
    for was, now in rows:
        before, after = (side.measurement if side else None for side in (was, now))
        if not _has_time(was) or not _has_time(now):
            lacking = _one_sided(before, after)
            former = renames.get((now.head.scenario, now.label)) if now else None
            if lacking.verdict == Verdict.ADDED and former:
                reason = f"the old run has no such label. If it was {former}, give it that label"
                lacking = NoRatio(Verdict.NOT_COMPARED, reason)
            pending.append(_pending(before, after, criteria.metric, lacking, usual))
            of_sweeps.append(None)
            continue
        rerun = reruns.get(now.row) if reruns else None
        found = _between_runs(was, now, criteria, rerun if isinstance(rerun, RacedRows) else None)
        method = found.method if isinstance(found, Evidence) else None
        why_not_raced = rerun if isinstance(rerun, str) else evidence.why_not_raced(now)
        timed_twice.append(TimedTwice(was, now, method, why_not_raced))
        timed += [was.measurement, now.measurement]
        row = _pending(before, after, criteria.metric, found, usual)
        pending.append(dataclasses.replace(row, barred=_barred(was, now, found)))
        if isinstance(found, Evidence) and not pending[-1].barred:
            of_sweeps.append(RowEvidence(found, evidence.differ(was, now), (was, now)))
        else:
            of_sweeps.append(None)
    changes = _judged(pending, new.metadata, criteria)
    return Compared(
        changes, cases_in_common, timed, sweeps.judge(changes, of_sweeps, criteria.metric), timed_twice
    )
