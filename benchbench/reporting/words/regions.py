"""Describes some of a sweep's cases in words, such as "up to size=1e4".

What the words say holds for every case.
"""

import itertools
import re
from typing import NamedTuple

from ...common.axes import Axes, is_number, label
from ...common.text import count, shorten

_MOST_BOUNDS = 3
_MOST_NAMED = 2  # values of one axis


class AxisBound(NamedTuple):
    """A limit on the values of one axis, with its words, such as "up to size=1e4"."""

    axis: str
    labels: set[str]
    words: str

    def admits(self, case: Axes) -> bool:
        return label(case.get(self.axis)) in self.labels


def _shown(value: object) -> str:
    return shorten(re.sub(r"^([1-9])(0{4,})$", lambda match: f"{match[1]}e{len(match[2])}", label(value)), 40)


def _around(axis: str, cases: list[Axes], sweep: list[Axes]) -> AxisBound | None:
    """Return the narrowest bound on `axis` that admits all of `cases`."""
    if not cases or not all(axis in case for case in cases):
        return None
    chosen, every = [case[axis] for case in cases], [case[axis] for case in sweep if axis in case]
    numbers = [value for value in every if is_number(value)]
    if len(numbers) < len(every):
        names = dict.fromkeys(map(_shown, chosen))
        speak_for_themselves = all(isinstance(value, str) and len(value) > 2 for value in chosen)
        words = f"{'for ' if speak_for_themselves else f'at {axis}='}{' or '.join(names)}"
        return AxisBound(axis, set(map(label, chosen)), words) if len(names) <= _MOST_NAMED else None
    low, high = (end(value for value in chosen if is_number(value)) for end in (min, max))
    if low == high:
        words = f"at {axis}={_shown(low)}"
    elif low == min(numbers):
        words = f"up to {axis}={_shown(high)}"
    else:
        words = f"from {axis}={_shown(low)}" + (f" to {_shown(high)}" if high < max(numbers) else " up")
    return AxisBound(axis, {label(value) for value in numbers if low <= value <= high}, words)


def _in_part(chosen: list[Axes], others: list[Axes]) -> str:
    """Describe the chosen cases by bounds that admit none of the others.

    Two bounds may cover them all, or one may cover most.
    """
    found = []
    for axis in chosen[0]:
        taken = {label(case.get(axis)) for case in others}
        bound = _around(
            axis, [case for case in chosen if label(case.get(axis)) not in taken], chosen + others
        )
        if bound and not any(map(bound.admits, others)):
            found.append((bound, [case for case in chosen if not bound.admits(case)]))
    if not found:
        return ""
    widest, rest = min(found, key=lambda item: len(item[1]))
    if second := next((bound for bound, _ in found if all(map(bound.admits, rest))), None):
        return f"{widest.words} and {second.words}"
    return f"{widest.words} and in {count(len(rest), 'more case')}" if len(rest) < len(chosen) / 2 else ""


def where(chosen: list[Axes], others: list[Axes], is_brief: bool = False) -> str:
    """Say where in the sweep the chosen cases lie.

    If no bounds set them apart they are counted, and `is_brief` keeps to that count.
    """
    if not others:
        return ""
    sweep = chosen + others

    def others_within(bounds: tuple[AxisBound, ...]) -> int:
        return sum(all(bound.admits(case) for bound in bounds) for case in others)

    around = [bound for axis in chosen[0] if (bound := _around(axis, chosen, sweep))]
    choices = (bound for size in range(_MOST_BOUNDS + 1) for bound in itertools.combinations(around, size))
    narrowest = min(choices, key=others_within)
    words = ", ".join(sorted(bound.words for bound in narrowest)).replace(", at ", ", ")
    tally = f"in {len(chosen):,} of {len(sweep):,} cases"
    if not others_within(narrowest):
        return words
    if is_brief:
        return tally
    if others_within(narrowest) <= len(others) / 4:
        return f"{tally}, all {words}"
    return _in_part(chosen, others) or tally
