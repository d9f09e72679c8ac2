"""What `tune` found."""

import json
import math
from dataclasses import dataclass

from ..analysis.estimates import Estimate, is_sound
from ..analysis.leads import is_tie
from ..analysis.measurements import ratio as ratio_of
from ..common import units
from ..common.conclusion import Conclusion
from ..common.enums import Goal
from ..common.errors import choose
from ..common.text import count, listing
from ..results.metadata import Metadata
from ..stats.intervals import Interval
from . import columns, notes, ratios, row_notes, serving
from .document import Document, Table
from .formats import DOCUMENT_FORMATS
from .row_notes import Footnotes


@dataclass(frozen=True)
class Ranking:
    """Of the finalists. It follows from their results file alone."""

    goal: Goal
    bound_s: float | None
    best: Estimate | None  # None if nothing meets the bound
    default: Estimate  # onnxruntime, left to itself
    finalists: list[Estimate]  # that are sound, the best first

    @property
    def nearest(self) -> Estimate | None:
        return min(self.finalists, key=lambda e: e.p95_or_slowest_s, default=None)

    def _meets_the_bound(self, e: Estimate) -> bool:
        return self.bound_s is None or e.p95_or_slowest_s <= self.bound_s

    def _against(self, e: Estimate, other: Estimate) -> Interval | None:
        """Above 1, `e` is the worse."""
        found = ratio_of(e.measurement, other.measurement, self.goal.metric)
        return found.interval if found else None

    @property
    def tied(self) -> list[Estimate]:
        rivals = [e for e in self.finalists if e is not self.best and self._meets_the_bound(e)]
        ratios_ = [self._against(e, self.best) if self.best else None for e in rivals]
        return [e for e, ratio in zip(rivals, ratios_, strict=True) if ratio and is_tie(ratio)]

    def _name(self, e: Estimate) -> str:
        return f"{e.runtime} with {serving.load(e)}"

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
            is_unconfirmed = self.best.disputed_by or self.best.is_unchecked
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
        assert best.calls_per_s and best.median_s
        median, p95 = units.seconds(best.median_s), units.seconds(best.p95_or_slowest_s)
        figures = f"{serving.rate(best.calls_per_s)}, median {median}, p95 {p95}"
        lines = [f"Best for {self.goal}: {self._name(best)} ({figures}).", self._gain(best)]
        if self.bound_s and (best.p95_high_s or math.inf) > self.bound_s:
            lines.append("Its p95 is within the bound, but the interval of that p95 is not.")
        if self.tied:
            lines.append(f"Tied with it: {listing(map(self._name, self.tied))}.")
        return lines + self.conclusion.why_no_verdict()


def ranking_in(estimates: list[Estimate], metadata: Metadata) -> Ranking | None:
    """None unless they are the finalists of `tune`."""
    settings = metadata.scenarios[estimates[0].scenario].settings
    if "goal" not in settings:
        return None
    goal, bound_s = Goal(settings["goal"]), settings["max_p95_s"]
    sound = sorted(filter(is_sound, estimates), key=lambda e: e.measurement.value(goal.metric) or math.inf)
    best = next((e for e in sound if bound_s is None or e.p95_or_slowest_s <= bound_s), None)
    default = next(
        e for e in estimates if [e.runtime, e.axes["threads"], e.axes["callers"]] == settings["default"]
    )
    return Ranking(goal, bound_s, best, default, sound)


@dataclass(frozen=True)
class TuningReport(Ranking):
    others: list[Estimate]  # that were dropped, or failed
    specs: dict[str, str]  # by label
    setting: str
    inputs: list[str]  # lines on those that were made up
    notes: list[str]
    python: str  # that sets up the best, or else the nearest

    def _entry(self, e: Estimate) -> dict[str, object]:
        return {
            "runtime": self.specs[e.runtime],
            "threads": e.axes["threads"],
            "callers": e.axes["callers"],
            "p95_s": e.p95_or_slowest_s if e.median_s else None,
            "calls_per_s": e.calls_per_s,
            "cpu_s": e.cpu_s,
            "median_s": e.median_s,
            "status": str(e.status),
            "reason": e.reason,
            "finalist": any(e is one for one in self.finalists),
        }

    def to_dict(self) -> dict[str, object]:
        return {
            "best": self._entry(self.best) if self.best else None,
            "default": self._entry(self.default),
            "tried": [self._entry(e) for e in [*self.finalists, *self.others]],
            "tied": [self._entry(e) for e in self.tied],
            "nearest": self._entry(self.nearest) if self.nearest and not self.best else None,
            "python": self.python,
            "conclusion": self.conclusion.to_dict(),
        }

    def _add_table(self, document: Document, rows: list[Estimate], title: str) -> list[str]:
        footnotes, shown = Footnotes(), [columns.THROUGHPUT, columns.P95, columns.CPU]
        cells = [
            [
                e.runtime,
                str(e.threads),
                str(e.callers),
                *(column.text(e) for column in shown),
                footnotes.signs(row_notes.on_estimate(e)),
            ]
            for e in rows
        ]
        document.table(
            Table([title, ">threads", ">callers", *(column.header for column in shown), ""], cells, keys=3)
        )
        return footnotes.legend()

    def render(self, format: str = "table") -> str:
        if choose("--format", format, DOCUMENT_FORMATS) == "json":
            return json.dumps(self.to_dict(), indent=1) + "\n"
        document = Document()
        document.facts(self.setting)
        document.say(*self.inputs)
        legend = self._add_table(document, self.finalists, "finalists")
        document.say(
            "± is a 95% interval.",
            *legend,
            *serving.idle_burn(self.finalists),
        )
        if dropped := [e.runtime for e in self.others if e.median_s]:
            settings = f"{count(len(dropped), 'setting')} of {listing(dict.fromkeys(dropped), 12)}"
            document.say(f"Dropped after a short trial: {settings}. --format json has their figures.")
        document.say(
            *notes.failure_lines(
                [e.in_full if format == "table" else e for e in [*self.finalists, *self.others]]
            )
        )
        tried = [*self.finalists, *self.others]
        document.say(*notes.untimed(tried), *notes.variants(tried), *notes.denormals(self.finalists))
        document.say(*self.notes)
        if self.python:
            document.code(self.python, "python")
        document.answer = self.answer()
        return document.render(format)
