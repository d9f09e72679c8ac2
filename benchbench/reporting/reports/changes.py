"""Writes a comparison as a table, as Markdown for a pull request, or as JSON."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...analysis.comparison import Criteria
from ...analysis.sweeps import SweepChange
from ...analysis.verdicts import Change
from ...common import units
from ...common.conclusion import Conclusion
from ...common.enums import Method, Metric, Outcome, Undecided, Verdict
from ...common.errors import choose
from ...common.text import count, joined, listing
from ...results.metadata import Metadata
from ...stats.intervals import is_noisy
from ..tables.document import Document, Table
from ..tables.formats import DOCUMENT_FORMATS
from ..words import advice, conclusions, notes, phrases, ratios, row_notes, serving
from ..words.findings import CaseSpeedup, with_its_extreme
from ..words.phrases import optional
from ..words.row_notes import Footnotes, Note

_MOST_ROWS = 150  # in one Markdown table, so that a pull request's comment can hold it
_SCREEN_ROWS = 16
_MOST_REASONS = 6
_MOST_FINDINGS = 3
_FAILURES = {  # The first of these verdicts that a failed comparison has gives its headline.
    Verdict.SLOWER: "Regression",
    Verdict.BROKEN: "Regression",
    Verdict.FAILING: "Some cases fail",
    Verdict.REMOVED: "Not the same cases",
    Verdict.INCOMPARABLE: "Not the same cases",
}


class RaceCommand(NamedTuple):
    """The command that measures a comparison again, for the user's own terminal and for others to read."""

    private: str = ""
    shared: str = ""


def basis(changes: list[Change], all_metadata: list[Metadata], criteria: Criteria) -> str:
    """Say whether the ratios come from a race, from separate runs, or from a control."""
    if criteria.relative_to:
        return f"Each time is first divided by that of {criteria.relative_to}."
    if len(all_metadata) == 1:
        return "Both ran in the same rounds."
    meanings = {
        Method.PAIRED: "from a race of both builds",
        Method.SEPARATE: "from two separate runs",
    }
    methods = _methods(changes)
    if len(methods) > 1:
        return " ".join(f"{method.capitalize()} ratios are {meanings[method]}." for method in methods)
    method = methods[0] if methods else Method.SEPARATE
    return f"Ratios are {meanings[method]}."


def _methods(changes: list[Change]) -> list[Method]:
    used = {change.method for change in changes if change.ratio}
    return [method for method in Method if method in used]


def shown_as(metric: Metric) -> Callable[[float], str]:
    if metric == Metric.THROUGHPUT:
        return lambda period_s: serving.rate(1 / period_s)
    return units.size if metric == Metric.MEMORY else units.seconds


def in_words(change: Change, metric: Metric) -> str:
    return ratios.change_with_margin(change.ratio, change.low, change.high, metric)


def _errors_in_words(change: Change) -> tuple[str, str]:
    """Return the old error and the new one, in ULP where that is known."""
    if change.old_max_ulp is not None and change.new_max_ulp is not None:
        return units.ulp(change.old_max_ulp), units.ulp(change.new_max_ulp)
    return optional(phrases.share, change.old_relative_error), optional(
        phrases.share, change.new_relative_error
    )


def _error_cell(change: Change) -> str:
    is_shown = change.old_max_ulp or change.new_max_ulp or change.is_less_accurate
    return " → ".join(dict.fromkeys(_errors_in_words(change))) if is_shown else ""


def _worst_first(change: Change) -> tuple[int, float]:
    size = abs(math.log(change.ratio)) if change.ratio else 0.0
    return list(Verdict).index(change.verdict), -size


def _that_matter(changes: list[Change]) -> list[Change]:
    """Return the largest changes and the failures. A few of each other kind stand for the rest."""
    by_verdict = defaultdict(list)
    for change in sorted(changes, key=_worst_first):
        by_verdict[change.verdict].append(change)
    is_decided = bool(by_verdict.keys() & {Verdict.SLOWER, Verdict.FASTER})
    most = {
        Verdict.SLOWER: 10,
        Verdict.FASTER: 5,
        Verdict.SAME: 0,
        Verdict.INCONCLUSIVE: 0 if is_decided else 3,
    }
    return [change for verdict, group in by_verdict.items() for change in group[: most.get(verdict, 3)]]


@dataclass(frozen=True)
class Changes:
    changes: list[Change]
    notes: list[str]  # what a reader should know before trusting it
    threshold: float
    metric: Metric
    old: str  # what to call each side
    new: str
    footers: list[Metadata] = field(repr=False)
    sweeps: list[SweepChange] = field(default_factory=list)  # of the runtimes that count
    basis: str = ""
    race_command: RaceCommand = field(default_factory=RaceCommand)  # it would settle a large doubt
    after_a_slowdown: str = ""  # the next step
    is_of_a_run: bool = False  # as with --against
    same_builds: list[str] = field(default_factory=list)  # the runtimes that did not change
    left_out: list[str] = field(default_factory=list)  # those of them that have no part in the answer
    # What counts beside the rows: a partial file, or the gates and the failures of the run.
    circumstances: Conclusion = field(default_factory=lambda: Conclusion(""))
    strict: bool = False

    @property
    def needs_a_race(self) -> bool:
        """Tell whether a row or a sweep could be so much slower that it must be measured again."""
        is_doubted = any(change.is_a_large_doubt for change in self._ran)
        return is_doubted or any(sweep.lacks_evidence for sweep in self.sweeps)

    @property
    def _ran(self) -> list[Change]:
        return [
            change
            for change in self.changes
            if not change.was_not_run and change.runtime not in self.left_out
        ]

    @property
    def _changed_nothing(self) -> bool:
        return (
            self.is_of_a_run
            and bool(self._ran)
            and all(change.runtime in self.same_builds for change in self._ran)
        )

    @property
    def _is_of_one_run(self) -> bool:
        return len(self.footers) == 1

    @property
    def _is_of_one_pair(self) -> bool:
        return (
            self._is_of_one_run
            and len({(change.old_runtime, change.runtime) for change in self.changes}) == 1
        )

    def name_of(self, change: Change) -> str:
        """Name a row's runtime, or its pair of runtimes if the comparison has several pairs."""
        is_one_of_several = change.old_runtime and not self._is_of_one_pair
        return f"{change.runtime} against {change.old_runtime}" if is_one_of_several else change.runtime

    def counts(self) -> dict[Verdict, int]:
        """Count the rows that have each verdict, the worst first.

        A row that neither side ran is not counted.
        """
        found = Counter(change.verdict for change in self._ran)
        return {verdict: found[verdict] for verdict in Verdict if found[verdict]}

    @property
    def conclusion(self) -> Conclusion:
        question = f"Is {self.new} no worse than {self.old} in {self.metric}?"
        return conclusions.of_changes(self._ran, question).including(self._beside_rows).judged(self.strict)

    @property
    def _beside_rows(self) -> Conclusion:
        return conclusions.of_sweeps(self.sweeps, self._ran).including(self.circumstances)

    def headline(self) -> str:
        """Put the conclusion into one line with the count of each verdict, as in "Regression: 2 slower"."""
        counts, conclusion = self.counts(), self.conclusion
        tally, reasons = ", ".join(f"{number:,} {verdict}" for verdict, number in counts.items()), []
        if conclusion.outcome == Outcome.NO_VERDICT:
            words, reasons = "No verdict", conclusion.undecided or ["nothing was compared"]
        elif conclusion.outcome == Outcome.FAILED:
            verdicts = {*counts, *(sweep.verdict for sweep in self.sweeps)}
            words = next((words for verdict, words in _FAILURES.items() if verdict in verdicts), "Failed")
            reasons = self._beside_rows.failures
        elif self._changed_nothing:
            words = "No regression, and no build changed"
        elif any(change.is_less_accurate for change in self._ran):
            words = "No slowdown found, but a loss of accuracy"
        elif Verdict.INCONCLUSIVE in counts:
            words = "No regression found, but some cases are inconclusive"
        else:
            words = "No regression"
        return f"{words}: {joined('; ', tally, listing(reasons))}"

    def render(self, format: str = "table", all: bool = False, strict: bool = False) -> str:
        """Return the comparison as text. With `all`, a table has every row, and not only the telling ones."""
        judged = replace(self, strict=strict or self.strict)
        if choose("--format", format, DOCUMENT_FORMATS) == "json":
            whole = {"conclusion": judged.conclusion.to_dict()}
            rows = [change.to_dict() | {"sweep": self._sweep_of(change)} | whole for change in self.changes]
            return json.dumps(rows, indent=1) + "\n"
        return judged.document(format, all).render(format)

    def _sweep_of(self, change: Change) -> dict[str, object] | None:
        sweeps = [sweep for sweep in self.sweeps if sweep.has(change)]
        sweeps.sort(key=lambda sweep: (sweep.method == Method.PAIRED) != (change.method == Method.PAIRED))
        return sweeps[0].to_dict() if sweeps else None

    def _sweep_table(self) -> Table:
        def adds_something(sweep: SweepChange) -> bool:
            if self.is_of_a_run:
                return sweep.verdict != Verdict.INCONCLUSIVE and any(
                    sweep.has(change) and change.verdict != sweep.verdict for change in self._ran
                )
            return sweep.cases > 1 or sweep.control is not None

        has_scenarios = len({sweep.scenario for sweep in self.sweeps}) > 1
        rows = [
            [
                sweep.scenario if has_scenarios else "",
                joined(" against ", sweep.runtime, None if self._is_of_one_pair else sweep.old_runtime),
                f"{sweep.cases:,}",
                ratios.change_with_margin(sweep.ratio, sweep.low, sweep.high, self.metric),
                sweep.control or "",
                sweep.verdict,
            ]
            for sweep in self.sweeps
            if adds_something(sweep)
        ]
        headers = ["scenario", "whole sweep", ">cases", ">geometric mean", "control", "verdict"]
        return Table(headers, rows, keys=2)

    def _sweep_findings(self) -> list[str]:
        """Give a sentence for each sweep that has a verdict which none of its rows has."""
        lines = []
        for sweep in sorted(self.sweeps, key=lambda sweep: -sweep.ratio):
            is_news = not any(sweep.has(change) and change.verdict == sweep.verdict for change in self._ran)
            if is_news and sweep.verdict in (Verdict.SLOWER, Verdict.FASTER):
                size = ratios.change_words(sweep.ratio, self.metric)
                margin = ratios.margin(sweep.ratio, sweep.low, sweep.high)
                control = f", with {sweep.control} as the control" if sweep.control else ""
                lines.append(
                    f"Over its {count(sweep.cases, 'case')}, {sweep.runtime} is {size} ({margin}){control}."
                )
        return lines

    def document(self, format: str, all: bool = False) -> Document:
        if format == "markdown":
            return self._for_a_pull_request()
        document, shown = Document(), self._ran
        if not all and len(shown) > _SCREEN_ROWS:
            shown = _that_matter(shown)
        document.say(*self.notes)
        self.add_rows(document, shown, title=self._terms())
        document.table(self._sweep_table())
        left_out = len(self._ran) - len(shown)
        more = [f"--all shows {count(left_out, 'more row' if shown else 'row')}."] if left_out else []
        document.say(
            *([] if shown else [self._terms()]),
            *more,
            *self._unexplained(),
            *self._not_run(),
            *self._advice(),
        )
        document.answer = [f"{self.headline()}.", *self.findings()]
        document.next_step = self._next_step()
        if self.needs_a_race and self.conclusion.outcome == Outcome.NO_VERDICT:
            document.next_step, document.next_command = "Next: settle it with", self.race_command.private
        return document

    def add_rows(self, document: Document, changes: list[Change], title: str = "") -> None:
        """Add a table of some rows to a document, with the lines that explain it."""
        footnotes, table = Footnotes(), self._table(changes, "note", row_notes.in_words)
        legend = row_notes.legend([note for change in changes for note in row_notes.on_change(change)])
        if not table.fits():
            table = self._table(changes, "", footnotes.signs)
            legend = footnotes.legend()
        document.table(replace(table, title=title))
        document.say(*legend, *self._reasons(changes))

    def _table(self, changes: list[Change], header: str, show: Callable[[list[Note]], str]) -> Table:
        """Make the table of some rows.

        The whole comparison decides which columns are needed to tell them apart.
        """
        whole = self._ran
        has_scenarios = len({change.scenario for change in whole}) > 1
        has_machines = len({(change.scenario, change.case, self.name_of(change)) for change in whole}) < len(
            whole
        )
        has_methods = len(_methods(whole)) > 1
        rows = [
            [
                change.scenario if has_scenarios else "",
                change.case if change.axes else "",
                change.machine if has_machines else "",
                "" if self._is_of_one_pair else self.name_of(change),
                optional(shown_as(self.metric), change.old_s) + optional(units.size, change.old_bytes),
                optional(shown_as(self.metric), change.new_s) + optional(units.size, change.new_bytes),
                in_words(change, self.metric),
                _error_cell(change),
                change.method if has_methods and change.ratio else "",
                change.verdict,
                show(row_notes.on_change(change)),
            ]
            for change in changes
        ]
        sides = [f">{self.old}", f">{self.new}"] if self._is_of_one_pair else [">old", ">new"]
        headers = [
            "scenario",
            "case",
            "machine",
            "runtime",
            *sides,
            ">change",
            ">error",
            "method",
            "verdict",
            header,
        ]
        return Table(headers, rows, group=3, keys=1)

    def _reasons(self, changes: list[Change]) -> list[str]:
        """List each reason why a row has no verdict, unless the comparison's last lines already give it."""
        cases, has_failed = defaultdict(list), self.conclusion.outcome == Outcome.FAILED
        for change in changes:
            is_in_headline = change.verdict == Verdict.NOT_COMPARED and not has_failed
            if change.reason and not isinstance(change.reason, Undecided) and not is_in_headline:
                cases[change.runtime, change.reason].append(change.case)
        return notes.without_repeats(
            f"{runtime}, {names[0] if len(names) == 1 else count(len(names), 'case')}: {reason}"
            for (runtime, reason), names in list(cases.items())[:_MOST_REASONS]
        )

    def _unexplained(self) -> list[str]:
        slower = [
            change
            for change in self.changes
            if change.runtime in self.left_out and change.verdict == Verdict.SLOWER
        ]
        findings = replace(self, changes=slower, sweeps=[], left_out=[]).findings()
        return [f"{text} Its build is the same, so that is not counted." for text in findings]

    def _not_run(self) -> list[str]:
        numbers = Counter(change.runtime for change in self.changes if change.was_not_run)
        if not numbers or (self.is_of_a_run and self._ran):
            return []
        if self._is_of_one_run:
            return [f"Neither side ran {count(numbers.total(), 'case')}."]
        listed = ", ".join(f"{runtime} ({count(number, 'case')})" for runtime, number in numbers.items())
        return [f"Neither side ran: {listed}."]

    def findings(self) -> list[str]:
        """Give a sentence for each runtime that changed, the worst first.

        A large doubt goes before a gain.
        """
        rows = sorted((change for change in self._ran if change.ratio), key=_worst_first)
        has_scenarios = len({change.scenario for change in rows}) > 1
        pairs: dict[tuple[str, str], list[CaseSpeedup]] = defaultdict(list)
        for other in rows:
            assert other.ratio
            axes = {"scenario": other.scenario, **other.axes} if has_scenarios else other.axes
            is_clear, is_wide = (
                other.verdict in (Verdict.SLOWER, Verdict.FASTER),
                is_noisy(other.ratio, other.low, other.high),
            )
            pairs[other.runtime, other.old_runtime or "before"].append(
                CaseSpeedup(axes, 1 / other.ratio, is_clear, is_wide)
            )
        losses = {  # the largest of each pair
            (change.runtime, change.old_runtime or "before"): _errors_in_words(change)
            for change in sorted(
                rows, key=lambda change: change.new_max_ulp or change.new_relative_error or 0
            )
            if change.is_less_accurate
        }
        lines = []
        for pair in sorted(pairs, key=lambda pair: pair not in losses and rows[0].verdict != Verdict.SLOWER):
            text = with_its_extreme(*pair, pairs[pair], self.metric)
            if pair in losses:
                text = f"{text}, and less accurate" if text else f"{pair[0]} is less accurate than {pair[1]}"
                text += f": its error is {losses[pair][1]}, against {losses[pair][0]}"
            lines += [f"{text}."] if text else []
        doubt = next((change for change in rows if change.is_a_large_doubt), None)
        if doubt and doubt.ratio and rows[0].verdict != Verdict.SLOWER:
            size, where = (
                ratios.change_words(doubt.ratio, self.metric),
                f" in {doubt.case}" if doubt.axes else "",
            )
            lines.insert(0, f"{doubt.runtime} looks {size}{where}, which is too much to pass.")
        return [*self._sweep_findings(), *lines][:_MOST_FINDINGS]

    def _next_step(self) -> str:
        counts = self.counts()
        if counts.keys() & {Verdict.BROKEN, Verdict.FAILING} or any(
            change.has_wrong_output for change in self._ran
        ):
            return "Next: 'benchbench check' shows what goes wrong."
        if self._changed_nothing and Verdict.SLOWER not in counts:
            return "Next: if you edited a source file, build it, and run again."
        return self.after_a_slowdown if self.metric == Metric.TIME else ""

    def _for_a_pull_request(self) -> Document:
        document = Document()
        document.heading(self.headline())
        document.say(
            *self.findings(),
            self._terms(),
            *self.notes,
            *self._unexplained(),
            *self._advice(),
            *self._not_run(),
        )
        document.table(self._sweep_table())
        if self.needs_a_race:
            document.say("To settle it:")
            document.code(self.race_command.shared, "sh")
        ordered = sorted(self._ran, key=_worst_first)
        same = [
            change for change in ordered if change.verdict == Verdict.SAME and not change.is_less_accurate
        ]
        changed = [change for change in ordered if change.verdict != Verdict.SAME or change.is_less_accurate]
        for part, folded_as in ((changed, None), (same, f"{len(same):,} unchanged")):
            document.table(self._table(part[:_MOST_ROWS], "note", row_notes.in_words), folded_as)
            if len(part) > _MOST_ROWS:
                left_out = count(len(part) - _MOST_ROWS, "further row")
                document.say(f"{left_out} left out; --format json has them all.")
        document.say(
            *row_notes.legend([note for change in ordered for note in row_notes.on_change(change)]),
            *self._reasons(ordered),
        )
        latest = self.footers[-1]
        document.say(
            *(f"Model of {name}: {phrases.model(record)}." for name, record in latest.scenarios.items())
        )
        if commands := dict.fromkeys(metadata.command for metadata in self.footers if metadata.command):
            document.code("\n".join(commands), "sh")
        return document

    def _terms(self) -> str:
        what = (
            f"Against {self.old}."
            if self.is_of_a_run
            else f"{self.new} against {self.old}, in {self.metric}."
        )
        thresholds = sorted({change.threshold for change in self.changes})
        threshold = " or ".join(f"{share * 100:g}%" for share in thresholds) + (
            ", by case" if len(thresholds) > 1 else ""
        )
        same = f"Unchanged: {', '.join(self.same_builds)}." if self.same_builds else ""
        return joined(" ", what, self.basis, f"The threshold is {threshold}, and ± is a 95% interval.", same)

    def _advice(self) -> list[str]:
        if self._changed_nothing:
            return []
        return advice.on_undecided(self._ran, self.footers, self.threshold, self.same_builds)
