"""Turns the ratios of a comparison into verdicts."""

import dataclasses
import math
from collections import defaultdict
from dataclasses import dataclass, field

from ..common import units
from ..common.axes import Axes
from ..common.enums import Method, RowFlag, Status, Undecided, Verdict, plain_words
from ..stats.intervals import Interval, benjamini_hochberg

FALSE_ALARMS = 0.05  # the chance of any, in a whole comparison of equal work
LARGE_RATIO = 1.25  # An undecided ratio beyond this is not allowed to pass.
_MORE_ULP, _MORE_ERROR = 1.5, 10  # the factors by which an error in ULP, or that of a whole output, must grow
_FLOAT32_ROUNDING = 1e-7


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
    reason: str = ""  # a `Undecided`, a runtime's failure, or why there is no ratio
    axes: Axes = field(default_factory=dict)
    machine: str = ""
    old_bytes: float | None = None  # in place of the times, for the memory metric
    new_bytes: float | None = None
    budget_s: float | None = None  # the least --budget that could decide an inconclusive case
    method: Method = Method.SEPARATE
    status: Status | None = None  # of the new side, if there is one
    old_status: Status | None = None
    flags: list[RowFlag] = field(default_factory=list)  # of the new side
    old_flags: list[RowFlag] = field(default_factory=list)
    old_runtime: str | None = None  # where two runtimes of one run are compared
    mostly_call_overhead: bool = False  # one of those is a native kernel, and the work is small
    threshold: float = 0.05  # the smallest change that counts
    old_max_ulp: float | None = None  # for an elementwise operator
    new_max_ulp: float | None = None
    old_relative_error: float | None = None
    new_relative_error: float | None = None

    @property
    def is_less_accurate(self) -> bool:
        """Tell whether the error has grown by more than another order of operations would explain."""
        if self.ratio is None:
            return False
        if self.old_max_ulp is not None and self.new_max_ulp is not None:
            return self.new_max_ulp > max(_MORE_ULP * self.old_max_ulp, self.old_max_ulp + 0.5)
        if self.old_relative_error is None or self.new_relative_error is None:
            return False
        return self.new_relative_error > _MORE_ERROR * max(self.old_relative_error, _FLOAT32_ROUNDING)

    @property
    def was_not_run(self) -> bool:
        """Tell whether neither side ran the case, for a reason that is no failure."""
        return self.verdict == Verdict.SAME and self.status in (None, Status.UNAVAILABLE, Status.UNSUPPORTED)

    @property
    def has_wrong_output(self) -> bool:
        """Tell whether a side gave a wrong output and was timed all the same, as under --check warn."""
        is_new_wrong = self.status == Status.MISMATCH and (self.new_s, self.new_bytes) != (None, None)
        return is_new_wrong or (self.old_status == Status.MISMATCH and self.ratio is not None)

    @property
    def is_of_no_work(self) -> bool:
        return any(flag.is_of_no_work for flag in self.flags + self.old_flags)

    @property
    def is_a_large_doubt(self) -> bool:
        """Tell whether the row is undecided, and looks so much slower that it must not pass."""
        return self.verdict == Verdict.INCONCLUSIVE and (self.ratio or 0) > max(
            LARGE_RATIO, 1 + self.threshold
        )

    def direction(self) -> Verdict | None:
        """Return SLOWER or FASTER for a change that is certain, even if it is only half as large as the
        threshold.
        """
        if self.verdict in (Verdict.SLOWER, Verdict.FASTER):
            return self.verdict
        if self.ratio is None or self.low is None or self.high is None or self.is_of_no_work:
            return None
        if self.low > 1 + self.threshold / 2:
            return Verdict.SLOWER
        return Verdict.FASTER if self.high < 1 / (1 + self.threshold / 2) else None

    def to_dict(self) -> dict[str, object]:
        values = {
            name: None if value == math.inf else value for name, value in dataclasses.asdict(self).items()
        }
        return plain_words(values) | {"less_accurate": self.is_less_accurate}


@dataclass(frozen=True)
class Pending:
    """A change whose verdict, if it has a ratio, depends on the rest of the comparison."""

    change: Change
    ratio: Interval | None = None
    spent_s: float = 0.0  # on measuring one side of it
    barred: tuple[Verdict, ...] = ()  # those that a difference in the two sides' methods could cause
    obstacle: Undecided | None = None  # why no verdict can be given, however narrow the interval is


def verdict_on(ratio: Interval, threshold: float, level: float) -> Verdict:
    if ratio.change > math.log1p(threshold) and ratio.p_value() <= level:
        return Verdict.SLOWER if ratio.center > 0 else Verdict.FASTER
    is_within = abs(ratio.center) + ratio.half_width() <= math.log1p(threshold)
    return Verdict.SAME if is_within else Verdict.INCONCLUSIVE


def _why_undecided(ratio: Interval, threshold: float) -> Undecided:
    """Say why a ratio is inconclusive, where no sensible budget would decide it."""
    if not ratio.has_ends:
        return Undecided.TOO_FEW
    if 2 * ratio.run_error + ratio.drift > threshold / 2:
        return Undecided.MACHINE_DIFFERED
    return Undecided.NEAR_THRESHOLD if ratio.half_width() < threshold else Undecided.NOISE


def _with_verdict(pending: Pending, ratio: Interval, level: float) -> Change:
    threshold = pending.change.threshold
    verdict, (low, high) = verdict_on(ratio, threshold, level), ratio.bounds()
    change, budget_s = dataclasses.replace(pending.change, ratio=ratio.value, low=low, high=high), None
    why: str
    if change.is_of_no_work:
        why = Undecided.NO_WORK
    elif verdict != Verdict.SLOWER and RowFlag.NARROWER_TYPE in set(change.flags) - set(change.old_flags):
        why = Undecided.NARROWER_TYPE
    elif pending.obstacle:
        why = pending.obstacle
    elif verdict in pending.barred:
        why = Undecided.METHODS_DIFFER
    elif verdict != Verdict.INCONCLUSIVE:
        return dataclasses.replace(change, verdict=verdict)
    else:
        factor = ratio.passes_factor(
            lambda interval: verdict_on(interval, threshold, level) != Verdict.INCONCLUSIVE
        )
        budget_s = units.rounded_up(factor * pending.spent_s) if factor else None
        why = change.reason or (Undecided.NOISE if factor else _why_undecided(ratio, threshold))
    return dataclasses.replace(change, verdict=Verdict.INCONCLUSIVE, reason=why, budget_s=budget_s)


def with_verdicts(pending: list[Pending]) -> list[Change]:
    """Give every row its verdict.

    Each runtime is tested apart, so that changes in one make no false alarm in another more likely.
    """
    p_values = defaultdict(list)
    for row in pending:
        if row.ratio:
            p_values[row.change.runtime].append(row.ratio.p_value())
    levels = {
        name: benjamini_hochberg(of_runtime, FALSE_ALARMS / len(p_values))
        for name, of_runtime in p_values.items()
    }
    return [
        _with_verdict(row, row.ratio, levels[row.change.runtime]) if row.ratio else row.change
        for row in pending
    ]
