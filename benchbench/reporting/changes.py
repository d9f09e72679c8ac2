"""A comparison as a table, as Markdown for a pull request, or as JSON."""

import json
import math
import statistics
from collections import Counter
from dataclasses import dataclass, field

from .. import units
from ..enums import Doubt, Method, Metric, Verdict
from ..errors import choose
from ..results.records import Footer
from ..stats.comparison import Criteria
from ..stats.verdicts import Change
from ..text import count, joined, shorten
from .document import Document, Table
from .formats import DOCUMENT_FORMATS
from .phrases import optional, span

_MOST_ROWS = 150  # in one Markdown table, so that a pull request's comment can hold it
_RACE = "race both in one run and use --old and --new"
_ADVICE = {
    Doubt.TOO_FEW: "an interval needs three. Run again without -r and -t, or with larger values.",
    Doubt.NEAR_THRESHOLD: "a longer run would hardly tell on which side it is. Change --threshold.",
    Doubt.MACHINE_DIFFERED: f"a longer run would not help. Use a quieter machine, or {_RACE}.",
    Doubt.METHODS_DIFFER: "measure the older side again with this benchbench.",
}


def basis(changes: list[Change], footers: list[Footer], criteria: Criteria) -> str:
    """What the ratios rest on, which need not be the quotient of the two figures beside them."""
    if criteria.relative_to:
        return f"Each time is first divided by that of {criteria.relative_to}."
    if len(footers) == 1:
        return "Ratios are paired."
    controls = {machine.control for footer in footers for machine in footer.machines.values()}
    is_corrected = criteria.metric == Metric.TIME and len(controls) == 1
    meanings = {
        Method.PAIRED: "from a race of the two builds in one run",
        Method.RELATIVE: "taken against a runtime that did not change",
        Method.SEPARATE: "corrected for the machine's own speed" if is_corrected else "those of the two runs",
    }
    methods = _methods(changes)
    if len(methods) > 1:
        return " ".join(f"{method.capitalize()} ratios are {meanings[method]}." for method in methods)
    method = methods[0] if methods else Method.SEPARATE
    return f"Ratios are {meanings[method]}." if is_corrected or method != Method.SEPARATE else ""


def _methods(changes: list[Change]) -> list[Method]:
    used = {change.method for change in changes if change.ratio}
    return [method for method in Method if method in used]


def table(changes: list[Change], whole: list[Change]) -> Table:
    """`whole` is the comparison that they are from: it decides which columns tell its rows apart."""
    has_scenarios = len({change.scenario for change in whole}) > 1
    has_machines = len({(change.scenario, change.case, change.runtime) for change in whole}) < len(whole)
    has_methods = len(_methods(whole)) > 1
    rows = [
        [
            change.scenario if has_scenarios else "",
            change.case,
            change.machine if has_machines else "",
            change.runtime,
            optional(units.seconds, change.old_s) + optional(units.size, change.old_bytes),
            optional(units.seconds, change.new_s) + optional(units.size, change.new_bytes),
            optional(units.factor, change.ratio),
            span(change.low, change.high),
            change.method if has_methods and change.ratio else "",
            change.verdict,
            shorten(change.reason, 120),
        ]
        for change in changes
    ]
    names = ["scenario", "case", "machine", "runtime"]
    return Table([*names, ">old", ">new", ">ratio", ">95% interval", "method", "verdict", "why"], rows)


def _worst_first(change: Change) -> tuple[int, float]:
    size = abs(math.log(change.ratio)) if change.ratio else 0.0
    return list(Verdict).index(change.verdict), -size


@dataclass(frozen=True)
class Changes:
    changes: list[Change]
    notes: list[str]  # what a reader should know before trusting it
    threshold: float
    metric: Metric
    old: str  # what to call each side
    new: str
    footers: list[Footer] = field(repr=False)
    basis: str = ""

    def counts(self) -> dict[Verdict, int]:
        """How many changes have each verdict, the worst first."""
        found = Counter(change.verdict for change in self.changes)
        return {verdict: found[verdict] for verdict in Verdict if found[verdict]}

    def conclusion(self) -> str:
        counts = self.counts()
        if counts.keys() & {Verdict.SLOWER, Verdict.BROKEN}:
            words = "Regression"
        elif counts.keys() & {Verdict.REMOVED, Verdict.INCOMPARABLE}:
            words = "Not the same cases"
        elif Verdict.INCONCLUSIVE in counts:
            words = "No regression found, but some cases are inconclusive"
        else:
            words = "No regression"
        return f"{words}: {', '.join(f'{number:,} {verdict}' for verdict, number in counts.items())}"

    def render(self, format: str = "table") -> str:
        if choose("--format", format, DOCUMENT_FORMATS) == "json":
            return json.dumps([change.to_dict() for change in self.changes], indent=1) + "\n"
        if format == "markdown":
            return self._for_a_pull_request().render(format)
        document = Document()
        document.say(self._terms(), *self.notes)
        document.table(table(self.changes, self.changes))
        document.say(f"{self.conclusion()}.", *self._advice())
        return document.render(format)

    def _for_a_pull_request(self) -> Document:
        document = Document()
        document.heading(self.conclusion())
        document.say(self._terms(), *self.notes, *self._advice())
        ordered = sorted(self.changes, key=_worst_first)
        changed = [change for change in ordered if change.verdict != Verdict.SAME]
        same = [change for change in ordered if change.verdict == Verdict.SAME]
        for part, folded_as in ((changed, None), (same, f"{len(same):,} unchanged")):
            document.table(table(part[:_MOST_ROWS], self.changes), folded_as)
            if len(part) > _MOST_ROWS:
                left_out = count(len(part) - _MOST_ROWS, "further row")
                document.say(f"{left_out} left out; --format json has them all.")
        return document

    def _terms(self) -> str:
        ratio = f"Ratio is {self.new} over {self.old}, in {self.metric}; above 1 is worse."
        return joined(" ", ratio, f"The threshold is {self.threshold * 100:g}%.", self.basis)

    def _advice(self) -> list[str]:
        reasons = {change.reason for change in self.changes}
        advice = _ADVICE | {Doubt.TOO_NOISY: self._budget_advice()}
        return [f"Inconclusive, {doubt}: {text}" for doubt, text in advice.items() if doubt in reasons]

    def _budget_advice(self) -> str:
        noisy = [change for change in self.changes if change.reason == Doubt.TOO_NOISY]
        budgets = [change.budget_s for change in noisy if change.budget_s]
        if not budgets:
            return "no sensible budget would decide it. Use a quieter machine, or raise --threshold."
        budget = statistics.median_high(budgets)
        options = f"--budget {budget:g}"
        if self.threshold < 0.05:  # the default precision would end the run too soon
            options += f" --precision {100 * self.threshold / 4:g}%"
        settings = [record.settings for footer in self.footers for record in footer.scenarios.values()]
        if any(one.get(name) for one in settings for name in ("repeat", "max_repeat_time")):
            options += " in place of -r and -t"
        is_paired = all(change.method == Method.PAIRED for change in noisy)
        running = "running" if is_paired else "running both"
        decided = sum(one <= budget for one in budgets)
        return f"{running} again with {options} should decide about {decided:,} of {len(noisy):,}."
