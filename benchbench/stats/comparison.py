"""Sets two recordings, or two runtimes of one, against each other."""

import dataclasses
import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ..axes import matches
from ..results.records import Footer, Recording
from . import metrics
from .intervals import Interval
from .pairs import Pair, by_case
from .verdicts import Change, settle

Case = dict[str, Pair]
Key = tuple[str, str, str]  # scenario, point, and the machine where a file has a case from several
Draft = tuple[Change, Interval | None]

_RELATIVE_RUN_ERROR = 0.01


@dataclass(frozen=True)
class Terms:
    threshold: float = 0.05
    metric: str = "time"
    relative_to: str | None = None
    select: dict[str, list[Any]] = dataclasses.field(default_factory=dict)
    only_new: bool = False  # leave out what the new run did not measure


def _head(case: Case) -> Any:
    return next(iter(case.values())).head


def _draft(
    old: Pair | None, new: Pair | None, metric: str, ratio: Callable[[Pair, Pair], Interval | tuple[str, str]]
) -> Draft:
    """`ratio` is asked only if both ran. It may answer with a verdict and its reason."""
    pair = new or old
    assert pair
    unit = "bytes" if metric == "memory" else "s"
    values: dict[str, Any] = {
        f"{side}_{unit}": metrics.value(one, metric)
        for side, one in (("old", old), ("new", new))
        if one and one.is_timed
    }
    head = pair.head
    change = Change(head.scenario, head.case, head.runtime, axes=head.axes, machine=head.machine, **values)
    failure = f"{new.outcome.status}: {new.outcome.reason}" if new and new.outcome.status != "ok" else ""
    if not old or not old.is_timed:
        found: Interval | tuple[str, str] = "added" if new and new.is_timed else "same", failure
    elif not new:
        found = "removed", ""
    else:
        found = ratio(old, new) if new.is_timed else ("broken", failure)
    if isinstance(found, Interval):
        return dataclasses.replace(change, reason=failure), found
    return dataclasses.replace(change, verdict=found[0], reason=found[1]), None


def of_runtimes(recording: Recording, old: str, new: str, terms: Terms) -> list[Change]:
    def ratio(before: Pair, after: Pair) -> Interval | tuple[str, str]:
        return metrics.paired(before, after, terms.metric) or ("inconclusive", "they share no round")

    cases = [case for case in by_case(recording) if matches(_head(case).axes, terms.select)]
    drafts = [
        _draft(case.get(old), case.get(new), terms.metric, ratio)
        for case in cases
        if old in case or new in case
    ]
    return settle(drafts, terms.threshold)


def _keyed(old: Recording, new: Recording, terms: Terms) -> list[dict[Key, Case]]:
    sides = [
        [case for case in by_case(side) if matches(_head(case).axes, terms.select)] for side in (old, new)
    ]
    counts = [Counter((_head(case).scenario, _head(case).point) for case in side) for side in sides]
    several = {key for side in counts for key, count in side.items() if count > 1}

    def key(case: Case) -> Key:
        head = _head(case)
        return head.scenario, head.point, head.machine * ((head.scenario, head.point) in several)

    return [{key(case): case for case in side} for side in sides]


def _settings(pair: Pair, footer: Footer) -> dict[str, Any]:
    head = pair.head
    facts = footer.machines[head.machine].runtimes.get(head.scenario, {}).get(head.runtime, {})
    found = {name: facts.get(name) for name in ("version", "file_sha256")} | json.loads(
        head.runtime_settings or "{}"
    )
    return {name: value for name, value in found.items() if name != "cpus"}


def _differences(old: Pair, new: Pair, footers: tuple[Footer, Footer], terms: Terms) -> Iterator[str]:
    before, after = footers[0].machines[old.head.machine], footers[1].machines[new.head.machine]
    if not terms.relative_to:
        if before.cpu != after.cpu:
            yield (
                f"The CPUs differ: {before.cpu}, then {after.cpu}. Ratios are of raw times; "
                "use --relative-to."
            )
        elif before.control != after.control:
            yield ("The harness's Python differs, so ratios are not corrected for the machine's speed.")
    ours = (_settings(old, footers[0]), _settings(new, footers[1]))
    theirs = [{"pinned": machine.details.get("pinned"), **machine.environment} for machine in (before, after)]
    for owner, (was, now) in ((f"{new.head.runtime}: ", ours), ("", theirs)):
        for name in sorted(was.keys() | now.keys()):
            if was.get(name) != now.get(name):
                yield f"{owner}{name} was {was.get(name, 'unset')}, and is {now.get(name, 'unset')}."


def _relative(cases: tuple[Case, Case], label: str, terms: Terms) -> Interval | tuple[str, str]:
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
    return sides[1].over(sides[0]).loosened(_RELATIVE_RUN_ERROR)


def of_runs(old: Recording, new: Recording, terms: Terms) -> tuple[list[Change], list[str], int]:
    """The changes, notes on what differs between the runs, and the number of cases in common."""
    before, after = _keyed(old, new, terms)
    notes: dict[str, None] = {}

    def ratio(was: Pair, now: Pair) -> Interval | tuple[str, str]:
        notes.update(dict.fromkeys(_differences(was, now, (old.footer, new.footer), terms)))
        if was.outcome.status == "ok" and now.outcome.status != "ok":
            return "broken", f"mismatch: {now.outcome.reason}"
        if was.head.fingerprint != now.head.fingerprint:
            return "incomparable", "the model or its inputs differ"
        if terms.relative_to:
            return _relative((before[key], after[key]), now.head.runtime, terms)
        if was.head.thread_count != now.head.thread_count:
            return "incomparable", f"threads: {was.head.thread_count}, then {now.head.thread_count}"
        if was.latency != now.latency and terms.metric == "time":
            return "inconclusive", "only one run used --latency"
        a, b = old.footer.machines[was.head.machine], new.footer.machines[now.head.machine]
        found = metrics.between_runs(was, now, terms.metric, a.cpu == b.cpu, a.control == b.control)
        return found or ("inconclusive", f"{terms.metric} was not recorded")

    drafts = []
    for key in after if terms.only_new else after | before:
        was, now = before.get(key, {}), after.get(key, {})
        drafts += [
            _draft(was.get(label), now.get(label), terms.metric, ratio)
            for label in (now if terms.only_new else now | was)
        ]
    return settle(drafts, terms.threshold), list(notes), len(before.keys() & after.keys())
