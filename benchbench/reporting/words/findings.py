"""Sums up many cases in one sentence: who is ahead, by how much, and where that changes."""

from collections import defaultdict
from typing import NamedTuple

from ...analysis.leads import Lead
from ...common.axes import Axes
from ...common.enums import Metric
from ...common.text import count, in_a_sentence, in_all, joined
from ...stats.intervals import is_noisy
from . import ratios
from .regions import where

APART = 1.25  # two speedups that differ by this factor are not summed up by one figure
_MOST_LEADERS = 3


class CaseSpeedup(NamedTuple):
    axes: Axes
    speedup: float
    is_clear: bool  # it can be told from 1
    is_noisy: bool


def _size(case: CaseSpeedup) -> float:
    return max(case.speedup, 1 / case.speedup)


def _range(cases: list[CaseSpeedup]) -> str:
    """Return the range of the cases' speedups, such as "1.2× to 3.0×"."""
    ends = min(cases, key=_size), max(cases, key=_size)
    words = " to ".join(dict.fromkeys(ratios.factor(case.speedup) for case in ends))
    return f"about {words}" if any(case.is_noisy for case in ends) else words


def _place(group: list[CaseSpeedup], cases: list[CaseSpeedup], is_brief: bool = False) -> str:
    chosen = set(map(id, group))
    return where(
        [case.axes for case in group], [case.axes for case in cases if id(case) not in chosen], is_brief
    )


def of_speedups(subject: str, other: str, cases: list[CaseSpeedup], metric: Metric = Metric.TIME) -> str:
    """Return a sentence on where `subject` is faster and slower than `other`, or "" if no case is clear.

    The losses come first unless there are more gains.
    """
    clear = [case for case in cases if case.is_clear]
    sides = [[case for case in clear if (case.speedup > 1) == is_gain] for is_gain in (False, True)]
    amount, parts = ratios.AMOUNTS.get(metric), list[str]()
    for group in sorted(filter(None, sides), key=len, reverse=True):
        than = "" if parts else joined(" ", amount, f"than {other}")
        parts.append(
            joined(" ", _range(group), ratios.direction(group[0].speedup, metric), than, _place(group, cases))
        )
    return f"{subject} {'uses' if amount else 'is'} {', and '.join(parts)}" if parts else ""


def is_one_sided(cases: list[CaseSpeedup]) -> bool:
    return all(case.is_clear for case in cases) and len({case.speedup > 1 for case in cases}) == 1


def with_its_extreme(subject: str, other: str, cases: list[CaseSpeedup], metric: Metric = Metric.TIME) -> str:
    """Return the sentence of `of_speedups`. If all cases go one way, add the case that goes furthest."""
    text, most = of_speedups(subject, other, cases, metric), max(cases, key=_size)
    if is_one_sided(cases) and _size(most) > APART * min(map(_size, cases)):
        return f"{text}, most {_place([most], cases)}"
    return text


def _margin(lead: Lead) -> CaseSpeedup:
    value, (low, high) = (lead.margin.value, lead.margin.bounds()) if lead.margin else (1.0, (None, None))
    return CaseSpeedup(lead.axes, value, bool(lead.margin), is_noisy(value, low, high))


def of_leads(leads: list[Lead]) -> str:
    """Return a sentence on which runtime is fastest where, and by how much over the next.

    It is empty if no case has two runtimes.
    """
    cases = [_margin(lead) for lead in leads]
    won, tied, overhead = defaultdict(list), [], 0
    for lead, case in zip(leads, cases, strict=True):
        if lead.mostly_call_overhead:
            overhead += 1
        elif lead.margin:
            won[lead.leaders[0]].append(case)
        elif len(lead.leaders) > 1:
            tied.append(case)
    parts: list[str] = []
    for name in sorted(won, key=lambda name: -len(won[name]))[:_MOST_LEADERS]:
        throughout = in_all(len(cases)) if len(cases) > 1 else str(leads[0].runner_up)
        place = _place(won[name], cases) or throughout
        parts.append(f"{name} {'' if parts else 'leads '}{place} (by {_range(won[name])})")
    if len(won) > _MOST_LEADERS:
        parts.append(f"{count(len(won) - _MOST_LEADERS, 'other')} elsewhere")
    if tied:
        ties, place = [lead for lead in leads if len(lead.leaders) > 1], _place(tied, cases, is_brief=True)
        names, *different = {tuple(sorted(lead.leaders)) for lead in ties}
        if different or len(names) > _MOST_LEADERS or not all(lead.is_close for lead in ties):
            parts.append(joined(" ", "no clear lead" if parts else "No runtime has a clear lead", place))
        else:
            parts.append(f"{in_a_sentence(names)} tie {place or 'for the lead'}")
    if overhead:
        parts.append(f"{'the' if parts else 'The'} lead is mostly call overhead in {count(overhead, 'case')}")
    return "; ".join(parts)
