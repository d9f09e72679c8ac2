"""Sets two recordings, or two runtimes of one, against each other."""

import dataclasses
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ..axes import AxisValues, matches
from ..enums import Doubt, Metric, Status, Verdict
from ..results.records import MachineRecord, Recording, Visit
from . import between_runs, cautions, metrics
from .cautions import Caution
from .intervals import Interval
from .measurements import ByRuntime, Measurement, by_case
from .verdicts import Change, Pending, judge

Key = tuple[str, str, str | None]  # scenario, point, and the machine where a file has a case from several


@dataclass(frozen=True)
class Criteria:
    threshold: float = 0.05
    metric: Metric = Metric.TIME
    relative_to: str | None = None
    select: AxisValues = field(default_factory=dict)
    only_new: bool = False  # leave out what the new run did not measure


@dataclass(frozen=True)
class Compared:
    changes: list[Change]
    cautions: list[Caution]
    cases_in_common: int


class NoRatio(NamedTuple):
    verdict: Verdict
    reason: str = ""


def _head(case: ByRuntime) -> Visit:
    return next(iter(case.values())).head


def _selected(recording: Recording, criteria: Criteria) -> list[ByRuntime]:
    return [case for case in by_case(recording) if matches(_head(case).axes, criteria.select)]


def _failure(measurement: Measurement | None) -> str:
    if measurement is None or measurement.outcome.status == Status.OK:
        return ""
    return f"{measurement.outcome.status}: {measurement.outcome.reason}"


def _one_sided(old: Measurement | None, new: Measurement | None) -> NoRatio:
    """For a case that at most one side has a time for."""
    if not old or not old.is_timed:
        return NoRatio(Verdict.ADDED if new and new.is_timed else Verdict.SAME, _failure(new))
    return NoRatio(Verdict.BROKEN, _failure(new)) if new else NoRatio(Verdict.REMOVED)


def _pending(
    old: Measurement | None, new: Measurement | None, metric: Metric, ratio: Interval | NoRatio
) -> Pending:
    latest = new if new else old
    assert latest
    head = latest.head
    change = Change(head.scenario, head.case, head.runtime, axes=head.axes, machine=head.machine)
    before, after = (metrics.value(one, metric) if one and one.is_timed else None for one in (old, new))
    if metric == Metric.MEMORY:
        change = dataclasses.replace(change, old_bytes=before, new_bytes=after)
    else:
        change = dataclasses.replace(change, old_s=before, new_s=after)
    if isinstance(ratio, NoRatio):
        return Pending(dataclasses.replace(change, verdict=ratio.verdict, reason=ratio.reason))
    return Pending(dataclasses.replace(change, reason=_failure(new)), ratio, latest.spent_s)


def _not_recorded(metric: Metric) -> NoRatio:
    return NoRatio(Verdict.INCONCLUSIVE, f"{metric} was not recorded")


def of_runtimes(recording: Recording, old: str, new: str, criteria: Criteria) -> Compared:
    metric, pending, sides = criteria.metric, [], []
    for case in _selected(recording, criteria):
        before, after = case.get(old), case.get(new)
        if not before and not after:
            continue
        ratio: Interval | NoRatio
        if before and after and before.is_timed and after.is_timed:
            paired = metrics.paired(before, after, metric)
            ratio = metrics.interval(paired, metric) if paired else _not_recorded(metric)
        else:
            ratio = _one_sided(before, after)
        pending.append(_pending(before, after, metric, ratio))
        sides += [one for one in (before, after) if one]
    return Compared(judge(pending, criteria.threshold), cautions.of_steadiness(sides, metric), len(pending))


def _by_key(old: Recording, new: Recording, criteria: Criteria) -> list[dict[Key, ByRuntime]]:
    sides = [_selected(side, criteria) for side in (old, new)]
    counts = [Counter((_head(case).scenario, _head(case).point) for case in side) for side in sides]
    on_several_machines = {key for side in counts for key, count in side.items() if count > 1}

    def key(head: Visit) -> Key:
        machine = head.machine if (head.scenario, head.point) in on_several_machines else None
        return head.scenario, head.point, machine

    return [{key(_head(case)): case for case in side} for side in sides]


def _relative(
    old: ByRuntime, new: ByRuntime, label: str, reference: str, metric: Metric
) -> Interval | NoRatio:
    """The change in a runtime's ratio to the reference."""
    if label == reference:
        return NoRatio(Verdict.SAME, "the others are measured against it")
    before, after = (
        metrics.paired(case[reference], case[label], metric)
        if reference in case and case[reference].is_timed
        else None
        for case in (old, new)
    )
    if not before or not after:
        return NoRatio(Verdict.INCONCLUSIVE, f"{reference} has no time for this case")
    ratio = between_runs.independent(old[label], new[label], (before, after), metric)
    ratio = between_runs.allow_for_methods(ratio, old[label], new[label], metric)
    return between_runs.allow_for_methods(ratio, new[reference], old[reference], metric)


def _between_runs(
    cases: tuple[ByRuntime, ByRuntime], label: str, machines: list[MachineRecord], criteria: Criteria
) -> Interval | NoRatio:
    old, new, metric = cases[0][label], cases[1][label], criteria.metric
    if old.outcome.status == Status.OK and new.outcome.status != Status.OK:
        return NoRatio(Verdict.BROKEN, _failure(new))
    if old.head.fingerprint != new.head.fingerprint:
        return NoRatio(Verdict.INCOMPARABLE, "the model or its inputs differ")
    if criteria.relative_to:
        return _relative(*cases, label, criteria.relative_to, metric)
    if old.head.thread_count != new.head.thread_count:
        return NoRatio(
            Verdict.INCOMPARABLE, f"threads: {old.head.thread_count}, then {new.head.thread_count}"
        )
    if old.is_latency != new.is_latency and metric == Metric.TIME:
        return NoRatio(Verdict.INCONCLUSIVE, "only one run used --latency")
    ratio = between_runs.ratio(old, new, metric, machines[0], machines[1])
    return ratio if ratio else _not_recorded(metric)


def of_runs(old: Recording, new: Recording, criteria: Criteria) -> Compared:
    before, after = _by_key(old, new, criteria)
    pending: list[Pending] = []
    found: list[Caution] = []
    for key in after if criteria.only_new else after | before:
        cases = before.get(key, {}), after.get(key, {})
        for label in cases[1] if criteria.only_new else cases[1] | cases[0]:
            was, now = cases[0].get(label), cases[1].get(label)
            if was and now and was.is_timed and now.is_timed:
                machines = [old.footer.machines[was.head.machine], new.footer.machines[now.head.machine]]
                if not criteria.relative_to:
                    found += cautions.of_machines(*machines)
                found += cautions.of_settings(was, now, machines)
                ratio = _between_runs(cases, label, machines, criteria)
            else:
                ratio = _one_sided(was, now)
            pending.append(_pending(was, now, criteria.metric, ratio))
    shared = [key for key in after if key in before]
    sides = [one for key in shared for side in (before, after) for one in side[key].values()]
    found += cautions.of_steadiness(sides, criteria.metric)
    obstacle = Doubt.MACHINE_DIFFERED
    if old.footer.format_version != new.footer.format_version:
        found.insert(0, cautions.MethodsDiffer(old.footer.format_version == 1, criteria.metric))
        obstacle = Doubt.METHODS_DIFFER
    return Compared(judge(pending, criteria.threshold, obstacle), list(dict.fromkeys(found)), len(shared))
