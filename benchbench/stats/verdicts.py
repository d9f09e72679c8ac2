"""From ratios to verdicts."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from .intervals import Interval

# From the worst to the least remarkable.
VERDICTS = ("broken", "removed", "incomparable", "slower", "inconclusive", "faster", "added", "same")
AGAINST = VERDICTS[:4]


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

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def decide(ratio: Interval, threshold: float, tests: int) -> str:
    """`tests` is the number of ratios in the comparison. Together they have a 5% chance of a false alarm."""
    (low, high), (wide_low, wide_high) = ratio.bounds(), ratio.bounds(1 - 0.05 / tests)
    if low is None or high is None or wide_low is None or wide_high is None:
        return "inconclusive"
    limit = 1 + threshold
    if ratio.value > limit and wide_low > 1:
        return "slower"
    if ratio.value < 1 / limit and wide_high < 1:
        return "faster"
    return "same" if low >= 1 / limit and high <= limit else "inconclusive"


def settle(drafts: list[tuple[Change, Interval | None]], threshold: float) -> list[Change]:
    """Give a verdict to each change that has a ratio."""
    tests = sum(bool(ratio and ratio.error) for _, ratio in drafts) or 1
    changes = []
    for change, ratio in drafts:
        if ratio:
            verdict, (low, high) = decide(ratio, threshold, tests), ratio.bounds()
            why = (
                "too few processes"
                if low is None
                else "the machine's speed differed"
                if ratio.slack > threshold / 2
                else "too noisy"
            )
            reason = change.reason or why * (verdict == "inconclusive")
            change = dataclasses.replace(
                change, ratio=ratio.value, low=low, high=high, verdict=verdict, reason=reason
            )
        changes.append(change)
    return changes
