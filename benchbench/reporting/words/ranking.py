"""Ranks the finalists of `tune`, and says which is best."""

import math
from dataclasses import dataclass

from ...analysis.estimates import Estimate, is_sound
from ...analysis.leads import is_tie
from ...analysis.measurements import ratio as ratio_of
from ...common import units
from ...common.conclusion import Conclusion
from ...common.enums import Goal
from ...common.text import listing
from ...results.metadata import Metadata
from ...stats.intervals import Interval
from . import ratios, serving


@dataclass(frozen=True)
class Ranking:
    """The finalists of `tune` in order, with the best and the default.

    It is worked out from their results file alone.
    """

    goal: Goal
    bound_s: float | None
    best: Estimate | None  # None if nothing meets the bound
    default: Estimate  # onnxruntime, left to itself
    finalists: list[Estimate]  # that are sound, the best first

    @property
    def nearest(self) -> Estimate | None:
        return min(self.finalists, key=lambda row: row.p95_or_slowest_s, default=None)

    def _meets_the_bound(self, row: Estimate) -> bool:
        return self.bound_s is None or row.p95_or_slowest_s <= self.bound_s

    def _against(self, row: Estimate, other: Estimate) -> Interval | None:
        """Return the ratio of `row` to `other` in the goal's metric. Above 1, `row` is the worse."""
        found = ratio_of(row.measurement, other.measurement, self.goal.metric)
        return found.interval if found else None

    @property
    def tied(self) -> list[Estimate]:
        rivals = [row for row in self.finalists if row is not self.best and self._meets_the_bound(row)]
        ratios_ = [self._against(row, self.best) if self.best else None for row in rivals]
        return [row for row, ratio in zip(rivals, ratios_, strict=True) if ratio and is_tie(ratio)]

    def _name(self, row: Estimate) -> str:
        return f"{row.runtime} with {serving.load(row)}"

    def _gain(self, best: Estimate) -> str:
        if best is self.default:
            return "Those are onnxruntime's defaults."
        ratio = self._against(best, self.default) if self.default.median_s else None
        if ratio is None:
            return f"onnxruntime's defaults have no time to set it against ({self.default.status})."
        margin = ratios.margin(ratio.value, *ratio.bounds())
        words = {
            Goal.LATENCY: ("lower latency", "higher latency"),
            Goal.THROUGHPUT: ("more calls", "fewer calls"),
            Goal.CPU: ("less CPU time", "more CPU time"),
        }[self.goal]
        change = f"{ratios.factor(ratio.value)} {words[0] if ratio.value < 1 else words[1]}"
        if ratio.ends()[0] <= 1 <= ratio.ends()[1]:
            change = "no clear gain"
        missed = "" if self._meets_the_bound(self.default) else ", which miss the bound"
        return f"Against onnxruntime's defaults{missed}: {change} ({margin or 'no interval'})."

    @property
    def conclusion(self) -> Conclusion:
        question = f"Which setting is best for {self.goal}?"
        if self.best:
            is_unconfirmed = self.best.accuracy.disputed_by or self.best.is_unchecked
            reason = (
                "the outputs of the best could not be confirmed. Give golden files under [check.expected]"
            )
            return Conclusion(
                question, [f"{self._name(self.best)} is best"], undecided=[reason] if is_unconfirmed else []
            )
        if self.nearest is None or self.bound_s is None:
            return Conclusion(question, undecided=["no runtime gave right outputs and a time"])
        return Conclusion(question, failures=[f"nothing meets a p95 of {units.seconds(self.bound_s)}"])

    def answer(self) -> list[str]:
        best, nearest = self.best, self.nearest
        if best is None:
            if nearest is None or self.bound_s is None:
                return self.conclusion.why_no_verdict()
            closest = f"{self._name(nearest)}, at {units.seconds(nearest.p95_or_slowest_s)}"
            return [f"Nothing meets a p95 of {units.seconds(self.bound_s)}. The nearest is {closest}."]
        assert best.throughput.calls_per_s and best.median_s
        median, p95 = units.seconds(best.median_s), units.seconds(best.p95_or_slowest_s)
        figures = f"{serving.rate(best.throughput.calls_per_s)}, median {median}, p95 {p95}"
        lines = [f"Best for {self.goal}: {self._name(best)} ({figures}).", self._gain(best)]
        if self.bound_s and (best.latency.p95_high_s or math.inf) > self.bound_s:
            lines.append("Its p95 is within the bound, but the interval of that p95 is not.")
        if self.tied:
            lines.append(f"Tied with it: {listing(map(self._name, self.tied))}.")
        return lines + self.conclusion.why_no_verdict()


def ranking_in(estimates: list[Estimate], metadata: Metadata) -> Ranking | None:
    """Rank the estimates if they are the finalists of `tune`. Otherwise return None."""
    settings = metadata.scenarios[estimates[0].scenario].settings
    if settings.goal is None:
        return None
    goal, bound_s = settings.goal, settings.max_p95_s
    sound = sorted(
        filter(is_sound, estimates), key=lambda row: row.measurement.value(goal.metric) or math.inf
    )
    best = next((row for row in sound if bound_s is None or row.p95_or_slowest_s <= bound_s), None)
    default = next(
        row
        for row in estimates
        if (row.runtime, row.axes["threads"], row.axes["callers"]) == settings.default
    )
    return Ranking(goal, bound_s, best, default, sound)
