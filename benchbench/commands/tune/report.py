"""Reports what `tune` found."""

import json
from dataclasses import dataclass

from ...analysis.caveats import Caveat, NeverTimed
from ...analysis.estimates import Estimate
from ...common.errors import choose
from ...common.text import count, listing
from ...reporting.tables import columns
from ...reporting.tables.document import Document, Table
from ...reporting.tables.formats import DOCUMENT_FORMATS
from ...reporting.words import notes, row_notes
from ...reporting.words.ranking import Ranking
from ...reporting.words.row_notes import Footnotes


@dataclass(frozen=True)
class TuningReport(Ranking):
    others: list[Estimate]  # that were dropped, or failed
    specs: dict[str, str]  # by label
    setting: str
    inputs: list[str]  # lines on those that were made up
    caveats: list[Caveat]
    python: str  # that sets up the best, or else the nearest

    def _entry(self, row: Estimate) -> dict[str, object]:
        return {
            "runtime": self.specs[row.runtime],
            "threads": row.axes["threads"],
            "callers": row.axes["callers"],
            "p95_s": row.p95_or_slowest_s if row.median_s else None,
            "calls_per_s": row.throughput.calls_per_s,
            "cpu_s": row.throughput.cpu_s,
            "median_s": row.median_s,
            "status": str(row.status),
            "reason": row.reason,
            "finalist": any(row is estimate for estimate in self.finalists),
        }

    def to_dict(self) -> dict[str, object]:
        return {
            "best": self._entry(self.best) if self.best else None,
            "default": self._entry(self.default),
            "tried": [self._entry(row) for row in [*self.finalists, *self.others]],
            "tied": [self._entry(row) for row in self.tied],
            "nearest": self._entry(self.nearest) if self.nearest and not self.best else None,
            "python": self.python,
            "caveats": list(map(str, self.caveats)),
            "conclusion": self.conclusion.to_dict(),
        }

    def _add_table(self, document: Document, rows: list[Estimate], title: str) -> list[str]:
        footnotes, shown = Footnotes(), [columns.THROUGHPUT, columns.P95, columns.CPU]
        cells = [
            [
                row.runtime,
                str(row.conditions.threads),
                str(row.conditions.callers),
                *(column.text(row) for column in shown),
                footnotes.signs(row_notes.on_estimate(row)),
            ]
            for row in rows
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
        document.say("± is a 95% interval.", *legend)
        if dropped := [row.runtime for row in self.others if row.median_s]:
            settings = f"{count(len(dropped), 'setting')} of {listing(dict.fromkeys(dropped), 12)}"
            document.say(f"Dropped after a short trial: {settings}. --format json has their figures.")
        document.say(
            *notes.failure_lines(
                [row.in_full if format == "table" else row for row in [*self.finalists, *self.others]]
            )
        )
        document.say(*(str(caveat) for caveat in self.caveats if not isinstance(caveat, NeverTimed)))
        if self.python:
            document.code(self.python, "python")
        document.answer = self.answer()
        return document.render(format)
