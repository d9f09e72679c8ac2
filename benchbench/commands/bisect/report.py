"""Reports what `bisect` found, in a form that suits a bug tracker."""

import dataclasses
import json
from dataclasses import dataclass

from ...common.conclusion import Conclusion
from ...common.enums import Metric, ReleaseVerdict, Verdict
from ...common.errors import choose
from ...reporting.reports.changes import Changes
from ...reporting.tables.document import Document, Table
from ...reporting.tables.formats import DOCUMENT_FORMATS
from ...reporting.words import ratios
from ...reporting.words.phrases import optional
from ...results.findings import TriedVersion
from ..explain.report import ExplanationReport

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
    "One is bad when its whole interval is above the cut-off, and good when it is below. "
    "The cut-off is half of that change on a log scale, or the threshold if that is more."
)


@dataclass(frozen=True)
class BisectionReport:
    package: str  # or "commit"
    noun: str  # release, or commit
    names: dict[str, str]  # of the versions for a reader, oldest first
    good: str  # the version that each was raced against
    last_good: str | None
    first_bad: str | None
    last_bad: str | None  # in place of those two, where the bad release is the earlier
    fixed_in: str | None
    steps: list[TriedVersion]
    later_steps: list[TriedVersion]  # in search of a fix
    explanation: ExplanationReport | None
    unresolved: list[str]  # releases between those two that could not be judged
    case: str | None  # the one that the search followed
    is_of_outputs: bool  # a bad version is one that gives a wrong output
    ends: Changes  # between the two releases that the user named
    setting: str
    command: str
    scenario_text: str
    inputs: list[str]  # lines on those that were made up
    notes: list[str]

    def _size(self, version: str) -> str:
        ratio = next(step.ratio for step in self.steps if step.version == version)
        return optional(lambda ratio: ratios.change_words(ratio, self.ends.metric), ratio)

    @property
    def conclusion(self) -> Conclusion:
        """Conclude the search.

        It fails when it finds a regression, and passes when it finds a fix or the ends agree.
        """
        bad, good = self.names[self.steps[0].version], self.names[self.good]
        question = (
            f"Where between {good} and {bad} did the "
            f"{'answer' if self.is_of_outputs else self.ends.metric} change?"
        )
        if self.first_bad:
            return Conclusion(question, failures=[self._finding()])
        if self.last_bad:
            return Conclusion(question, confirmed=[self._finding()])
        of_ends = self.ends.conclusion.judged(strict=True)
        return Conclusion(question, of_ends.confirmed, undecided=of_ends.failures + of_ends.undecided)

    def _finding(self) -> str:
        names, good = self.names, self.names[self.good]
        if self.is_of_outputs and self.last_bad and self.fixed_in:
            first = f"{self.package} {names[self.fixed_in]} is the first {self.noun} that is right"
            return f"{first}: {names[self.last_bad]} gives a wrong output"
        if self.is_of_outputs and self.first_bad and self.last_good:
            first = (
                f"{self.package} {names[self.first_bad]} is the first {self.noun} that gives a wrong output"
            )
            return f"{first}: {names[self.last_good]} is right"
        if self.last_bad and self.fixed_in:
            before = f"{names[self.last_bad]} is {self._size(self.last_bad)} than {good}"
            return f"{self.package} {names[self.fixed_in]} is the first good {self.noun}: {before}"
        if self.first_bad and self.last_good:
            worse = _IS_WORSE[self.ends.metric]
            finding = f"{self.package} {names[self.first_bad]} {worse} than {names[self.last_good]}"
            return f"{finding}: {self._size(self.first_bad)}" + (
                f" than {good}" if self.last_good != self.good else ""
            )
        if reasons := self.conclusion.why_no_verdict():
            return reasons[0].removesuffix(".")
        return f"Nothing to bisect: {self.package} {names[self.steps[0].version]} is no worse than {good}"

    def _outlook(self) -> list[str]:
        order, steps = list(self.names), self.steps + self.later_steps
        bad = sorted((step.version for step in steps if step.verdict == ReleaseVerdict.BAD), key=order.index)
        lines = []
        if self.unresolved:
            unjudged = ", ".join(self.names[version] for version in self.unresolved)
            lines.append(f"The change may have come earlier: {unjudged} could not be judged.")
        if self.first_bad and self.fixed_in:
            again = [version for version in bad if order.index(version) > order.index(self.fixed_in)]
            relapse = f", and bad again in {self.names[again[0]]}" if again else ""
            lines.append(f"It is good again from {self.names[self.fixed_in]}{relapse}.")
        elif self.first_bad and bad[-1] != self.first_bad:
            lines.append(
                f"It is still bad in {self.names[bad[-1]]}, and in each {self.noun} between that was tried."
            )
        elif self.first_bad:
            lines.append(
                f"No later {self.noun} could be judged."
                if self.later_steps
                else f"There is no later {self.noun}."
            )
        elif Verdict.FASTER in self.ends.counts() and not self.last_bad:
            lines.append("To find where it changed, swap --good and --bad.")
        return lines

    def _steps(self) -> Table:
        steps = {step.version: step for step in self.steps + self.later_steps}
        rows = [
            [
                name,
                ratios.change_with_margin(step.ratio, step.low, step.high, self.ends.metric),
                step.verdict,
                step.reason,
            ]
            for version, name in self.names.items()
            if (step := steps.get(version))
        ]
        return Table(
            [self.noun, f">against {self.names[self.good].split()[0]}", "verdict", "why"], rows, keys=1
        )

    def _to_dict(self) -> dict[str, object]:
        names = (
            "package",
            "last_good",
            "first_bad",
            "last_bad",
            "fixed_in",
            "unresolved",
            "case",
            "is_of_outputs",
        )
        return {name: getattr(self, name) for name in names} | {
            "steps": [dataclasses.asdict(step) for step in self.steps],
            "later_steps": [dataclasses.asdict(step) for step in self.later_steps],
            "explanation": self.explanation.to_dict() if self.explanation else None,
            "conclusion": self.conclusion.to_dict(),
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
        document.facts(self.setting)
        document.say(*self.inputs)
        if self.is_of_outputs:
            document.say(f"The outputs of each {self.noun} were checked in case {self.case}.")
        else:
            document.say(
                f"Each {self.noun} was measured against {self.names[self.good]} in one paired run. "
                f"The figures are of {self.ends.metric}, and ± is a 95% interval."
            )
            self.ends.add_rows(document, self.ends.changes)
        if self.case and not self.is_of_outputs:
            document.say(f"The search followed {self.case}. {_RULE}" if len(self.ends.changes) > 1 else _RULE)
        if self.case:
            document.table(self._steps())
        if self.explanation:
            self.explanation.add_culprits(document, format)
        document.say(*self.notes)
        document.say("To reproduce, with this scenario:")
        document.code(self.scenario_text, "toml")
        document.code(self.command, "sh")
        return document.render(format)
