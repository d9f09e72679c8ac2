"""From ratios to verdicts."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from .. import units
from .intervals import Interval

# From the worst to the least remarkable.
VERDICTS = ("broken", "removed", "incomparable", "slower", "inconclusive", "faster", "added", "same")
AGAINST = VERDICTS[:4]
_FALSE_ALARMS = 0.05  # the chance of any, in a whole comparison of equal work

# Why a ratio is inconclusive.
TOO_FEW = "too few processes"
TOO_NOISY = "too noisy"
NEAR_THRESHOLD = "too near the threshold"
MACHINE_DIFFERED = "the machine's speed differed"
METHODS_DIFFER = "the methods differ"


@dataclass(frozen=True)
class Change:
    """One case and runtime in a comparison. `ratio` is new over old, with its 95% interval."""

    scenario: str
    case: str
    runtime: str
    old_s: float | None = None
    new_s: float | None = None
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: str = ""
    reason: str = ""
    axes: dict[str, Any] = field(default_factory=dict)
    machine: str = ""
    old_bytes: float | None = None  # in place of the times, for the memory metric
    new_bytes: float | None = None
    budget_s: float | None = None  # a --budget that should decide an inconclusive case, if one would

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


@dataclass(frozen=True)
class Draft:
    """A change whose verdict, if it has a ratio, depends on the rest of the comparison."""

    change: Change
    ratio: Interval | None = None
    spent_s: float = 0.0  # on measuring one side of it
    obstacle: str = MACHINE_DIFFERED  # what the part of its interval that budget cannot shrink stands for


def _significance_level(ratios: list[Interval], false_alarms: float) -> float:
    """Benjamini and Hochberg's method: the level at which each ratio is tested against 1."""
    standing = tested = [ratio for ratio in ratios if ratio.error]
    while True:
        level = false_alarms * max(1, len(standing)) / max(1, len(tested))
        left = [ratio for ratio in standing if _excludes_one(ratio, 1 - level)]
        if len(left) == len(standing):
            return level
        standing = left


def _excludes_one(ratio: Interval, confidence: float) -> bool:
    low, high = ratio.ends(confidence)
    return not low <= 1 <= high


def decide(ratio: Interval, threshold: float, confidence: float) -> str:
    """`confidence` is what a change needs, which is more than 95% where there are many cases."""
    limit, (low, high) = 1 + threshold, ratio.ends()
    if ratio.value > limit and _excludes_one(ratio, confidence):
        return "slower"
    if ratio.value < 1 / limit and _excludes_one(ratio, confidence):
        return "faster"
    return "same" if low >= 1 / limit and high <= limit else "inconclusive"


def _inconclusive(
    draft: Draft, ratio: Interval, threshold: float, confidence: float
) -> tuple[str, float | None]:
    """Why, and the budget that should decide it."""
    if ratio.error is None:
        return TOO_FEW, None
    if times := ratio.effort_needed(lambda better: decide(better, threshold, confidence) != "inconclusive"):
        return TOO_NOISY, units.rounded_up(times * draft.spent_s)
    if 2 * ratio.lasting + max(ratio.below, ratio.above) > threshold / 2:
        return draft.obstacle, None
    return (NEAR_THRESHOLD if ratio.half_width() < threshold else TOO_NOISY), None


def settle(drafts: list[Draft], threshold: float) -> list[Change]:
    """Give a verdict to each change that has a ratio.

    Each runtime is tested apart, so that changes in one make no false alarm in another more likely.
    """
    ratios = defaultdict(list)
    for draft in drafts:
        if draft.ratio:
            ratios[draft.change.runtime].append(draft.ratio)
    levels = {
        runtime: _significance_level(own, _FALSE_ALARMS / len(ratios)) for runtime, own in ratios.items()
    }
    changes = []
    for draft in drafts:
        change, ratio = draft.change, draft.ratio
        if ratio:
            confidence = 1 - levels[change.runtime]
            verdict, (low, high) = decide(ratio, threshold, confidence), ratio.bounds()
            change = dataclasses.replace(change, ratio=ratio.value, low=low, high=high, verdict=verdict)
            if verdict == "inconclusive":
                why, budget_s = _inconclusive(draft, ratio, threshold, confidence)
                change = dataclasses.replace(change, reason=change.reason or why, budget_s=budget_s)
        changes.append(change)
    return changes
