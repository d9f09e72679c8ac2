"""Reports what `explain` found, for a terminal or for a bug tracker."""

import dataclasses
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ...analysis.verdicts import Change
from ...common import units
from ...common.enums import Metric, Verdict
from ...common.errors import choose
from ...common.text import count, joined, listing, shorten
from ...reporting.reports.changes import Changes
from ...reporting.reports.why import ProfiledSide, Why
from ...reporting.tables.document import Document, Table
from ...reporting.tables.formats import DOCUMENT_FORMATS
from ...reporting.words import ratios
from ...reporting.words.phrases import optional
from ...results.findings import Culprit

_NOTABLE = 0.1  # of the change
_TOO_MUCH = 1.5
_MOST_OPS = 4


def _title(culprit: Culprit) -> str:
    ops = culprit.op.split("+")
    if len(ops) <= _MOST_OPS:
        return culprit.op
    fused = [ran[0] for ran in (culprit.old_ran, culprit.new_ran) if len(ran) == 1]
    return f"{fused[0]} fusion" if fused else f"{ops[0]}+{ops[1]}+{len(ops) - 2} more"


def _ran(ops: list[str]) -> str:
    kinds = [op if number == 1 else f"{number} {op}" for op, number in Counter(ops).items()]
    return shorten(", ".join(kinds), 160)


@dataclass(frozen=True)
class ExplanationReport:
    change: Change  # of the whole model, in the case that changed most
    culprits: list[Culprit]
    unconfirmed: list[str]  # the operators of each candidate that stayed in doubt
    call_share: float  # of the change, that lies in the call itself
    obstacle: str  # why the model could not be cut
    ideal: float  # the ratio of perfect scaling, where the new side has more threads. Otherwise 1
    is_one_piece: bool  # the model has one node, or a kernel runs it whole
    has_real_values: bool
    whole: Changes  # in every case
    setting: str
    inputs: list[str]  # lines on those that were made up
    notes: list[str]
    command: str

    @property
    def explained(self) -> float:
        return sum(culprit.share for culprit in self.culprits)

    @property
    def _differs(self) -> bool:
        return self.change.direction() is not None or self.ideal != 1

    def to_dict(self) -> dict[str, object]:
        whole = {name: getattr(self.change, name) for name in ("ratio", "low", "high", "case", "verdict")}
        culprits = [dataclasses.asdict(culprit) for culprit in self.culprits]
        found = {"explained": self.explained, "culprits": culprits, "unconfirmed": self.unconfirmed}
        return whole | found | {"reason": self.obstacle}

    def finding(self) -> str:
        old, new, change = self.whole.old, self.whole.new, self.change
        if change.ratio is None:
            return f"Nothing to explain: {old} and {new} do not both have a time"
        if not self._differs:
            relation = "is as fast as" if change.verdict == Verdict.SAME else "cannot be told from"
            return f"Nothing to explain: {new} {relation} {old}"
        verb, words = "loads" if self.whole.metric == Metric.LOAD else "is", ratios.change_words(change.ratio)
        found = f"{new} {verb} {words} than {old}" if words != "same" else f"{new} {verb} as fast as {old}"
        if self.ideal != 1:
            names = listing(dict.fromkeys(map(_title, self.culprits)), 6).replace(";", ",")
            gainless = f". These gain little or nothing from threads: {names}" if names else ""
            return f"{found}, where {1 / self.ideal:g}× faster is ideal{gainless}"
        if not self.culprits or self.is_one_piece:
            return found
        first = self.culprits[0]
        if not first.places:
            return f"{found}. The optimizer pass {first.op} is {first.share:.0%} of that"
        size = ratios.change_words(first.ratio)
        return f"{found}. {_title(first)} is {size}, which is {first.share:.0%} of that"

    def _rest(self) -> list[str]:
        if self.obstacle or not self._differs or (self.culprits and self.is_one_piece):
            return [self.obstacle] if self.obstacle else []
        if self.ideal != 1:
            return [f"They make {self.explained:.0%} of the time beyond the ideal."] if self.culprits else []
        lines = []
        if self.call_share > _NOTABLE:
            lines.append(f"About {self.call_share:.0%} of the change is there for any model, and in no node.")
        if self.unconfirmed:
            candidates = shorten(listing(self.unconfirmed), 160)
            lines.append(
                f"Possible, but not confirmed: {candidates}. Measure for longer, or when it is quiet."
            )
        elif not self.culprits:
            lines.append("No piece of the model shows the change when it is raced alone.")
        elif self.explained > _TOO_MUCH:
            lines.append(
                f"The shares add up to {self.explained:.0%}, so a piece runs otherwise in the model."
            )
        elif self.explained > 1:
            lines.append(
                f"Nothing is unexplained: alone, the pieces make {self.explained:.0%} of the change."
            )
        else:
            lines.append(f"{1 - self.explained:.0%} of the change is left unexplained.")
        return lines

    def _table(self) -> Table:
        rows = [
            [
                _title(culprit),
                count(culprit.places, "time") if culprit.places else "",
                optional(units.seconds, culprit.old_s),
                optional(units.seconds, culprit.new_s),
                ratios.change_with_margin(culprit.ratio, culprit.low, culprit.high, Metric.TIME),
                f"{culprit.share:.0%}",
            ]
            for culprit in self.culprits
        ]
        return Table(["raced alone", ">occurs", ">old", ">new", ">change", ">share"], rows, keys=1)

    def _why(self, culprit: Culprit) -> Why | None:
        if self.ideal != 1 or not (
            culprit.old_profile and culprit.new_profile and culprit.old_s and culprit.new_s
        ):
            return None
        old, new = self.whole.old, self.whole.new
        return Why(
            [
                ProfiledSide(old, culprit.old_s, culprit.old_profile),
                ProfiledSide(new, culprit.new_s, culprit.new_profile),
            ]
        )

    def _about(self, culprit: Culprit, folder: str) -> list[str]:
        first_place = culprit.nodes[: len(culprit.nodes) // culprit.places]
        where = (
            f"{count(len(culprit.nodes), 'node')}, from {first_place[0]}"
            if len(culprit.nodes) > 1
            else f"node {first_place[0]}"
        )
        lines = [f"{_title(culprit)} on {listing(culprit.inputs)}: {where}."]
        lines[0] += f" Reproducer: {folder}" if folder else ""
        if culprit.old_ran and culprit.new_ran and Counter(culprit.old_ran) != Counter(culprit.new_ran):
            lines.append(
                f"The old side runs it as {_ran(culprit.old_ran)}; the new as {_ran(culprit.new_ran)}."
            )
        if culprit.depends_on_values:
            why = (
                f"The real ones hold {listing(culprit.traits)}."
                if culprit.traits
                else "Denormals, zeros or signs can do that."
            )
            advice = (
                ""
                if self.has_real_values
                else "With random ones, the reproducer does not show it. Add --real-values."
            )
            lines.append(joined(" ", "The difference depends on the values.", why, advice))
        return lines

    def add_culprits(self, document: Document, format: str) -> None:
        if not self.is_one_piece:
            document.table(self._table())
        if self.culprits and not self.culprits[0].places:
            document.say(
                "These are optimizer passes. A row is the whole load without the pass, and with it. "
                "Its share is from onnxruntime's log.",
                f"To leave one out: onnxruntime,disabled_optimizers={self.culprits[0].op}",
            )
        for culprit in (culprit for culprit in self.culprits if culprit.places):
            document.say(
                *self._about(culprit, Path(culprit.folder).name if format == "markdown" else culprit.folder)
            )
            if why := self._why(culprit):
                document.say(
                    *([] if format != "markdown" and culprit is self.culprits[0] else why.sentences()),
                    *why.details(),
                )
                document.table(why.table())
                if format == "markdown" or culprit is self.culprits[0]:
                    document.code(why.listing(), "asm")
        if any(culprit.folder for culprit in self.culprits):
            values = "the model's real" if self.has_real_values else "random"
            document.say(f"Each reproducer has {values} weights and inputs.")
        if format == "markdown":
            document.say(*self._rest())
            if (
                self.culprits
                and self.culprits[0].folder
                and (script := Path(self.culprits[0].folder, "reproduce.py")).is_file()
            ):
                document.say(
                    f"The script for {_title(self.culprits[0])}, which needs the model.onnx beside it:"
                )
                document.code(script.read_text("utf-8"), "python")

    def ending(self) -> list[str]:
        why = self._why(self.culprits[0]) if self.culprits else None
        return [f"{self.finding()}.", *(why.sentences() if why else []), *self._rest()]

    def render(self, format: str = "table") -> str:
        if choose("--format", format, DOCUMENT_FORMATS) == "json":
            return json.dumps(self.to_dict(), indent=1) + "\n"
        document = Document()
        if format == "markdown":
            document.heading(self.finding())
        else:
            document.answer = self.ending()
        document.facts(self.setting)
        document.say(*self.inputs)
        self.whole.add_rows(document, [self.change])
        others = (
            f"Of {len(self.whole.changes)} cases, this one changed most."
            if len(self.whole.changes) > 1
            else ""
        )
        document.say(joined(" ", others, "Both ran in the same rounds, and ± is a 95% interval."))
        self.add_culprits(document, format)
        document.say(*self.notes)
        if format == "markdown":
            document.code(self.command, "sh")
        return document.render(format)
