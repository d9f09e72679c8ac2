"""What `bisect` found, as a report for a bug tracker."""

import dataclasses
import json
from dataclasses import dataclass

from packaging.version import Version

from ..common.enums import Metric, ReleaseVerdict, Verdict
from ..common.errors import choose
from ..results.findings import Step
from . import changes, ratios
from .changes import Changes
from .document import Document, Table
from .explanation import ExplanationReport
from .formats import DOCUMENT_FORMATS
from .phrases import optional

_IS_WORSE = {
    Metric.TIME: "is slower",
    Metric.LOAD: "loads more slowly",
    Metric.FIRST_CALL: "has a slower first call",
    Metric.MEMORY: "uses more memory",
    Metric.P95: "has a higher p95",
    Metric.THROUGHPUT: "finishes fewer calls",
    Metric.CPU: "uses more CPU time",
}
_RULE = (
    "A release is bad when its whole interval is above the cut-off, and good when it is below. "
    "The cut-off is half of that change on a log scale, or the threshold if that is more."
)


@dataclass(frozen=True)
class BisectionReport:
    package: str
    last_good: str | None
    first_bad: str | None
    last_bad: str | None  # in place of those two, where the bad release is the earlier
    fixed_in: str | None
    steps: list[Step]
    later_steps: list[Step]  # in search of a fix
    explanation: ExplanationReport | None
    unresolved: list[str]  # releases between those two that could not be judged
    case: str | None  # the one that the search followed
    ends: Changes  # between the two releases that the user named
    setting: str
    command: str
    scenario_text: str
    inputs: list[str]  # lines on those that were made up
    notes: list[str]

    def _finding(self) -> str:
        if self.last_bad:
            ratio = next(step.ratio for step in self.steps if step.version == self.last_bad)
            size = optional(lambda ratio: ratios.change_words(ratio, self.ends.metric), ratio)
            before = f"{self.last_bad} is {size} than {self.ends.old}"
            return f"{self.package} {self.fixed_in} is the first good release: {before}"
        if self.first_bad:
            finding = f"{self.package} {self.first_bad} {_IS_WORSE[self.ends.metric]} than {self.last_good}"
            ratio = next(step.ratio for step in self.steps if step.version == self.first_bad)
            size = optional(lambda ratio: ratios.change_words(ratio, self.ends.metric), ratio)
            return (
                f"{finding}: {size} than {self.ends.old}"
                if self.last_good != self.ends.old
                else f"{finding}: {size}"
            )
        is_unclear = self.steps[0].verdict == ReleaseVerdict.INCONCLUSIVE
        relation = "cannot be told from" if is_unclear else "is no worse than"
        return f"Nothing to bisect: {self.package} {self.ends.new} {relation} {self.ends.old}"

    def _outlook(self) -> list[str]:
        if self.first_bad and self.fixed_in:
            return [f"It is good again from {self.fixed_in}."]
        if still_bad := [step.version for step in self.later_steps if step.verdict == ReleaseVerdict.BAD]:
            return [f"It is still bad in {still_bad[0]}, the newest release that could be judged."]
        if self.first_bad:
            return [
                "No later release could be judged."
                if self.later_steps
                else f"There is no release after {self.ends.new}."
            ]
        if Verdict.FASTER in self.ends.counts() and not self.last_bad:
            return [f"To find where it changed, give --good {self.ends.new} --bad {self.ends.old}."]
        return []

    def _steps(self) -> Table:
        rows = [
            [
                step.version,
                changes.ratio_in_words(step.ratio, step.low, step.high, self.ends.metric),
                step.verdict,
                step.reason,
            ]
            for step in sorted(self.steps + self.later_steps, key=lambda step: Version(step.version))
        ]
        return Table(["release", f">against {self.ends.old}", "verdict", "why"], rows, keys=1)

    def _to_dict(self) -> dict[str, object]:
        names = ("package", "last_good", "first_bad", "last_bad", "fixed_in", "unresolved", "case")
        return {name: getattr(self, name) for name in names} | {
            "steps": [dataclasses.asdict(step) for step in self.steps],
            "later_steps": [dataclasses.asdict(step) for step in self.later_steps],
            "explanation": self.explanation.to_dict() if self.explanation else None,
        }

    def render(self, format: str = "markdown") -> str:
        if choose("--format", format, DOCUMENT_FORMATS) == "json":
            return json.dumps(self._to_dict(), indent=1) + "\n"
        document = Document()
        if format == "markdown":
            document.heading(self._finding())
            document.say(*self._outlook())
        else:
            document.answer = [f"{self._finding()}.", *self._outlook()]
            document.answer += self.explanation.ending() if self.explanation else []
        if self.unresolved:
            document.say(
                f"The change may have come earlier: {', '.join(self.unresolved)} could not be judged."
            )
        document.facts(self.setting)
        document.say(*self.inputs)
        document.say(
            f"Each release was measured against {self.ends.old} in one paired run. "
            f"The figures are of {self.ends.metric}, and ± is a 95% interval."
        )
        self.ends.add_rows(document, self.ends.changes)
        if self.case:
            document.say(f"The search followed {self.case}. {_RULE}" if len(self.ends.changes) > 1 else _RULE)
            document.table(self._steps())
        if self.explanation:
            self.explanation.add_culprits(document, format)
        document.say(*self.notes)
        document.say("To reproduce, with this scenario:")
        document.code(self.scenario_text, "toml")
        document.code(self.command, "sh")
        return document.render(format)
