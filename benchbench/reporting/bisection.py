"""What `bisect` found, as a report for a bug tracker."""

import dataclasses
import json
from dataclasses import dataclass

from packaging.version import Version

from ..enums import Metric, ReleaseVerdict
from ..errors import choose
from ..results.findings import Step
from . import changes, ratios
from .changes import Changes
from .document import Document, Table
from .formats import DOCUMENT_FORMATS
from .phrases import optional

_IS_WORSE = {
    Metric.TIME: "is slower",
    Metric.LOAD: "loads more slowly",
    Metric.FIRST_CALL: "has a slower first call",
    Metric.MEMORY: "uses more memory",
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
    steps: list[Step]
    unresolved: list[str]  # releases between those two that could not be judged
    case: str | None  # the one that the search followed
    ends: Changes  # between the two releases that the user named
    setting: str
    command: str
    scenario_text: str
    inputs: list[str]  # lines on those that were made up

    def _finding(self) -> str:
        if self.first_bad:
            finding = f"{self.package} {self.first_bad} {_IS_WORSE[self.ends.metric]} than {self.last_good}"
            ratio = next(step.ratio for step in self.steps if step.version == self.first_bad)
            size = optional(lambda ratio: ratios.of_change(ratio, self.ends.metric), ratio)
            return (
                f"{finding}: {size} than {self.ends.old}"
                if self.last_good != self.ends.old
                else f"{finding}: {size}"
            )
        is_unclear = self.steps[0].verdict == ReleaseVerdict.INCONCLUSIVE
        relation = "cannot be told from" if is_unclear else "is no worse than"
        return f"Nothing to bisect: {self.package} {self.ends.new} {relation} {self.ends.old}"

    def _steps(self) -> Table:
        rows = [
            [
                step.version,
                changes.ratio_in_words(step.ratio, step.low, step.high, self.ends.metric),
                step.verdict,
                step.reason,
            ]
            for step in sorted(self.steps, key=lambda step: Version(step.version))
        ]
        return Table(["release", f">against {self.ends.old}", "verdict", "why"], rows, keys=1)

    def render(self, format: str = "markdown") -> str:
        if choose("--format", format, DOCUMENT_FORMATS) == "json":
            names = ("package", "last_good", "first_bad", "unresolved", "case")
            steps = [dataclasses.asdict(step) for step in self.steps]
            return (
                json.dumps({name: getattr(self, name) for name in names} | {"steps": steps}, indent=1) + "\n"
            )
        document = Document()
        if format == "markdown":
            document.heading(self._finding())
        else:
            document.answer = [f"{self._finding()}."]
        if self.unresolved:
            document.say(
                f"The change may have come earlier: {', '.join(self.unresolved)} could not be judged."
            )
        document.say(self.setting)
        document.say(*self.inputs)
        document.say(
            f"Each release was measured against {self.ends.old} in one paired run. "
            f"The figures are of {self.ends.metric}, and ± is a 95% interval."
        )
        self.ends.add_rows(document, self.ends.changes)
        if self.first_bad:
            document.say(f"The search followed {self.case}. {_RULE}" if len(self.ends.changes) > 1 else _RULE)
            document.table(self._steps())
        document.say("To reproduce, with this scenario:")
        document.code(self.scenario_text, "toml")
        document.code(self.command, "sh")
        return document.render(format)
