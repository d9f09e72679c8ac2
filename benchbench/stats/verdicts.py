"""From ratios to verdicts."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass, field

from .. import units
from ..axes import Axes
from ..enums import Doubt, Method, RowFlag, Status, Verdict, plain_words
from .intervals import Interval

_FALSE_ALARMS = 0.05  # the chance of any, in a whole comparison of equal work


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
    verdict: Verdict = Verdict.INCONCLUSIVE
    reason: str = ""  # a `Doubt`, a runtime's failure, or why there is no ratio
    axes: Axes = field(default_factory=dict)
    machine: str = ""
    old_bytes: float | None = None  # in place of the times, for the memory metric
    new_bytes: float | None = None
    budget_s: float | None = None  # a --budget that should decide an inconclusive case, if one would
    method: Method = Method.SEPARATE
    status: Status | None = None  # of the new side, if there is one
    old_status: Status | None = None
    flags: list[RowFlag] = field(default_factory=list)  # of the new side
    old_flags: list[RowFlag] = field(default_factory=list)
    old_runtime: str | None = None  # where two runtimes of one run are compared

    @property
    def was_not_run(self) -> bool:
        """By either side, and that is no failure."""
        return self.verdict == Verdict.SAME and self.status in (None, Status.UNAVAILABLE, Status.UNSUPPORTED)

    @property
    def has_wrong_output(self) -> bool:
        """On a side that was timed all the same."""
        is_new_wrong = self.status == Status.MISMATCH and (self.new_s, self.new_bytes) != (None, None)
        return is_new_wrong or (self.old_status == Status.MISMATCH and self.ratio is not None)

    @property
    def is_of_no_work(self) -> bool:
        return any(flag.is_of_no_work for flag in self.flags + self.old_flags)

    def direction(self, threshold: float) -> Verdict | None:
        """Slower or faster, also for a change that is certain and only half as large as `threshold`."""
        if self.verdict in (Verdict.SLOWER, Verdict.FASTER):
            return self.verdict
        if self.ratio is None or self.low is None or self.high is None or self.is_of_no_work:
            return None
        if self.low > 1 + threshold / 2:
            return Verdict.SLOWER
        return Verdict.FASTER if self.high < 1 / (1 + threshold / 2) else None

    def to_dict(self) -> dict[str, object]:
        return plain_words(dataclasses.asdict(self))


@dataclass(frozen=True)
class Pending:
    """A change whose verdict, if it has a ratio, depends on the rest of the comparison."""

    change: Change
    ratio: Interval | None = None
    spent_s: float = 0.0  # on measuring one side of it


def _excludes_one(ratio: Interval, level: float) -> bool:
    low, high = ratio.ends(confidence=1 - level)
    return not low <= 1 <= high


def _significance_level(ratios: list[Interval], false_alarms: float) -> float:
    """Benjamini and Hochberg's method: the level at which each ratio is tested against 1."""
    standing = tested = [ratio for ratio in ratios if ratio.error]
    while True:
        level = false_alarms * max(1, len(standing)) / max(1, len(tested))
        left = [ratio for ratio in standing if _excludes_one(ratio, level)]
        if len(left) == len(standing):
            return level
        standing = left


def _verdict(ratio: Interval, threshold: float, level: float) -> Verdict:
    limit, (low, high) = 1 + threshold, ratio.ends()
    if ratio.value > limit and _excludes_one(ratio, level):
        return Verdict.SLOWER
    if ratio.value < 1 / limit and _excludes_one(ratio, level):
        return Verdict.FASTER
    return Verdict.SAME if low >= 1 / limit and high <= limit else Verdict.INCONCLUSIVE


def _doubt(ratio: Interval, threshold: float, obstacle: Doubt) -> Doubt:
    """For a ratio that no sensible budget would decide."""
    if ratio.error is None:
        return Doubt.TOO_FEW
    if 2 * ratio.systematic + max(ratio.below, ratio.above) > threshold / 2:
        return obstacle
    return Doubt.NEAR_THRESHOLD if ratio.half_width() < threshold else Doubt.TOO_NOISY


def _judged(pending: Pending, ratio: Interval, threshold: float, level: float, obstacle: Doubt) -> Change:
    verdict, (low, high) = _verdict(ratio, threshold, level), ratio.bounds()
    change = dataclasses.replace(pending.change, ratio=ratio.value, low=low, high=high, verdict=verdict)
    if change.is_of_no_work:
        return dataclasses.replace(change, verdict=Verdict.INCONCLUSIVE, reason=Doubt.NO_WORK)
    if verdict != Verdict.SLOWER and RowFlag.NARROWER_TYPE in set(change.flags) - set(change.old_flags):
        return dataclasses.replace(change, verdict=Verdict.INCONCLUSIVE, reason=Doubt.NARROWER_TYPE)
    if verdict != Verdict.INCONCLUSIVE:
        return change
    factor = ratio.passes_factor(
        lambda narrower: _verdict(narrower, threshold, level) != Verdict.INCONCLUSIVE
    )
    doubt = Doubt.TOO_NOISY if factor else _doubt(ratio, threshold, obstacle)
    budget_s = units.rounded_up(factor * pending.spent_s) if factor else None
    return dataclasses.replace(change, reason=change.reason if change.reason else doubt, budget_s=budget_s)


def judge(pending: list[Pending], threshold: float, obstacle: Doubt = Doubt.MACHINE_DIFFERED) -> list[Change]:
    """`obstacle` is what the part of an interval that more passes cannot shrink stands for.

    Each runtime is tested apart, so that changes in one make no false alarm in another more likely.
    """
    ratios = defaultdict(list)
    for one in pending:
        if one.ratio:
            ratios[one.change.runtime].append(one.ratio)
    levels = {
        runtime: _significance_level(own, _FALSE_ALARMS / len(ratios)) for runtime, own in ratios.items()
    }
    return [
        _judged(one, one.ratio, threshold, levels[one.change.runtime], obstacle) if one.ratio else one.change
        for one in pending
    ]
