"""Sets two recordings, or two runtimes of one, against each other."""

import dataclasses
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..axes import matches
from ..results.records import Recording
from . import between_runs, cautions, metrics
from .intervals import Interval
from .measurements import ByRuntime, Measurement, by_case
from .verdicts import METHODS_DIFFER, Change, Draft, settle

Key = tuple[str, str, str]  # scenario, point, and the machine where a file has a case from several


@dataclass(frozen=True)
class Terms:
    threshold: float = 0.05
    metric: str = "time"
    relative_to: str | None = None
    select: dict[str, list[Any]] = dataclasses.field(default_factory=dict)
    only_new: bool = False  # leave out what the new run did not measure


def _head(case: ByRuntime) -> Any:
    return next(iter(case.values())).head


def _draft(
    old: Measurement | None,
    new: Measurement | None,
    metric: str,
    ratio: Callable[[Measurement, Measurement], Interval | tuple[str, str]],
) -> Draft:
    """`ratio` is asked only if both ran. It may answer with a verdict and its reason."""
    measurement = new or old
    assert measurement
    unit = "bytes" if metric == "memory" else "s"
    values: dict[str, Any] = {
        f"{side}_{unit}": metrics.value(one, metric)
        for side, one in (("old", old), ("new", new))
        if one and one.is_timed
    }
    head = measurement.head
    change = Change(head.scenario, head.case, head.runtime, axes=head.axes, machine=head.machine, **values)
    failure = f"{new.outcome.status}: {new.outcome.reason}" if new and new.outcome.status != "ok" else ""
    if not old or not old.is_timed:
        found: Interval | tuple[str, str] = "added" if new and new.is_timed else "same", failure
    elif not new:
        found = "removed", ""
    else:
        found = ratio(old, new) if new.is_timed else ("broken", failure)
    if isinstance(found, Interval):
        return Draft(dataclasses.replace(change, reason=failure), found, measurement.spent_s)
    return Draft(dataclasses.replace(change, verdict=found[0], reason=found[1]))


def of_runtimes(recording: Recording, old: str, new: str, terms: Terms) -> tuple[list[Change], list[str]]:
    """The changes, and notes on them."""

    def ratio(before: Measurement, after: Measurement) -> Interval | tuple[str, str]:
        if paired := metrics.paired(before, after, terms.metric):
            return metrics.interval(paired, terms.metric)
        return "inconclusive", f"{terms.metric} was not recorded"

    cases = [case for case in by_case(recording) if matches(_head(case).axes, terms.select)]
    drafts = [
        _draft(case.get(old), case.get(new), terms.metric, ratio)
        for case in cases
        if old in case or new in case
    ]
    sides = [case[label] for case in cases for label in (old, new) if label in case]
    return settle(drafts, terms.threshold), cautions.unsteady(sides, terms.metric)


def _keyed(old: Recording, new: Recording, terms: Terms) -> list[dict[Key, ByRuntime]]:
    sides = [
        [case for case in by_case(side) if matches(_head(case).axes, terms.select)] for side in (old, new)
    ]
    counts = [Counter((_head(case).scenario, _head(case).point) for case in side) for side in sides]
    several = {key for side in counts for key, count in side.items() if count > 1}

    def key(case: ByRuntime) -> Key:
        head = _head(case)
        return head.scenario, head.point, head.machine * ((head.scenario, head.point) in several)

    return [{key(case): case for case in side} for side in sides]


def _relative(
    cases: tuple[ByRuntime, ByRuntime], label: str, terms: Terms, same_method: bool
) -> Interval | tuple[str, str]:
    if label == terms.relative_to:
        return "same", "the others are measured against it"
    sides = []
    for case in cases:
        yardstick = case.get(terms.relative_to or "")
        if (
            not yardstick
            or not yardstick.is_timed
            or not (side := metrics.paired(yardstick, case[label], terms.metric))
        ):
            return "inconclusive", f"{terms.relative_to} has no time for this case"
        sides.append(side)
    old, new = (case[label] for case in cases)
    ratio = between_runs.independent(old, new, (sides[0], sides[1]), terms.metric)
    if not same_method:
        yardsticks = [case[terms.relative_to or ""] for case in cases]
        ratio = between_runs.allow_for_methods(ratio, old, new, terms.metric)
        ratio = between_runs.allow_for_methods(ratio, yardsticks[1], yardsticks[0], terms.metric)
    return ratio


def of_runs(old: Recording, new: Recording, terms: Terms) -> tuple[list[Change], list[str], int]:
    """The changes, notes on what differs between the runs, and the number of cases in common."""
    before, after = _keyed(old, new, terms)
    same_method = old.footer.format_version == new.footer.format_version
    notes: dict[str, None] = {} if same_method else {cautions.other_method(old.footer, terms.metric): None}

    def ratio(was: Measurement, now: Measurement) -> Interval | tuple[str, str]:
        notes.update(
            dict.fromkeys(cautions.differences(was, now, (old.footer, new.footer), bool(terms.relative_to)))
        )
        if was.outcome.status == "ok" and now.outcome.status != "ok":
            return "broken", f"mismatch: {now.outcome.reason}"
        if was.head.fingerprint != now.head.fingerprint:
            return "incomparable", "the model or its inputs differ"
        if terms.relative_to:
            return _relative((before[key], after[key]), now.head.runtime, terms, same_method)
        if was.head.thread_count != now.head.thread_count:
            return "incomparable", f"threads: {was.head.thread_count}, then {now.head.thread_count}"
        if was.latency != now.latency and terms.metric == "time":
            return "inconclusive", "only one run used --latency"
        a, b = old.footer.machines[was.head.machine], new.footer.machines[now.head.machine]
        found = between_runs.ratio(
            was, now, terms.metric, a.cpu == b.cpu, a.control == b.control, same_method
        )
        return found or ("inconclusive", f"{terms.metric} was not recorded")

    drafts = []
    for key in after if terms.only_new else after | before:
        was, now = before.get(key, {}), after.get(key, {})
        drafts += [
            _draft(was.get(label), now.get(label), terms.metric, ratio)
            for label in (now if terms.only_new else now | was)
        ]
    sides = [one for key in after if key in before for side in (before, after) for one in side[key].values()]
    if not same_method:
        drafts = [dataclasses.replace(draft, obstacle=METHODS_DIFFER) for draft in drafts]
    return (
        settle(drafts, terms.threshold),
        [*notes, *cautions.unsteady(sides, terms.metric)],
        len(before.keys() & after.keys()),
    )
