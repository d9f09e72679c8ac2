"""A comparison as a table, as Markdown for a pull request, or as JSON."""

import json
import math
from typing import TYPE_CHECKING

from .. import units
from ..errors import choose
from ..stats.verdicts import AGAINST, VERDICTS, Change
from ..text import count, shorten
from . import phrases
from .document import Document, Table

if TYPE_CHECKING:
    from ..api.comparison import Comparison

FORMATS = ("table", "markdown", "json")
_MOST_ROWS = 150  # in one Markdown table, so that a pull request's comment can hold it
_ADVICE = {
    "too few processes": (
        "too few processes: an interval needs three. Run again without -r and -t, or with larger values."
    ),
    "the machine's speed differed": (
        "the machine's speed differed: run both again, or race them in one run and use --old and --new."
    ),
    "too noisy": "too noisy: run again with a larger --budget, race both in one run, or raise --threshold.",
}


def _severity(change: Change) -> tuple[int, float]:
    return VERDICTS.index(change.verdict), -abs(math.log(change.ratio or 1))


def table(changes: list[Change], whole: list[Change]) -> Table:
    """`whole` is the comparison that they are from: it decides which columns tell its rows apart."""
    scenarios = len({change.scenario for change in whole}) > 1
    machines = len({(c.scenario, c.case, c.runtime) for c in whole}) < len(whole)
    rows = [
        [
            *(c.scenario * scenarios, c.case, c.machine * machines, c.runtime),
            phrases.optional(units.seconds, c.old_s) + phrases.optional(units.size, c.old_bytes),
            phrases.optional(units.seconds, c.new_s) + phrases.optional(units.size, c.new_bytes),
            *(
                phrases.optional(units.factor, c.ratio),
                phrases.span(c.low, c.high),
                c.verdict,
                shorten(c.reason, 120),
            ),
        ]
        for c in changes
    ]
    return Table(
        [
            "scenario",
            "case",
            "machine",
            "runtime",
            ">old",
            ">new",
            ">ratio",
            ">95% interval",
            "verdict",
            "why",
        ],
        rows,
    )


def verdict(comparison: "Comparison") -> str:
    counts = comparison.counts()
    if counts.keys() & set(AGAINST):
        word = "Regression" if counts.keys() & {"slower", "broken"} else "Not the same cases"
    else:
        word = (
            "No regression found, but some cases are inconclusive"
            if "inconclusive" in counts
            else "No regression"
        )
    return f"{word}: {', '.join(f'{number:,} {name}' for name, number in counts.items())}"


def render(comparison: "Comparison", format: str = "table") -> str:
    changes = comparison.changes
    if choose("--format", format, FORMATS) == "json":
        return json.dumps([change.to_dict() for change in changes], indent=1) + "\n"
    document = Document()
    terms = (
        f"Ratio is {comparison.new} over {comparison.old}, in {comparison.metric}; above 1 is worse. "
        f"The threshold is {comparison.threshold * 100:g}%."
    )
    if comparison.basis:
        terms += f" {comparison.basis}"
    advice = [f"Inconclusive, {_ADVICE[why]}" for why in _ADVICE if any(c.reason == why for c in changes)]
    if format == "table":
        document.say(terms, *comparison.notes)
        document.table(table(changes, changes))
        document.say(f"{verdict(comparison)}.", *advice)
        return document.render(format)
    document.heading(verdict(comparison))
    document.say(terms, *comparison.notes, *advice)
    ordered = sorted(changes, key=_severity)
    for folded in (False, True):
        part = [change for change in ordered if (change.verdict == "same") == folded]
        document.table(table(part[:_MOST_ROWS], changes), f"{len(part):,} unchanged" if folded else None)
        if len(part) > _MOST_ROWS:
            document.say(
                f"{count(len(part) - _MOST_ROWS, 'further row')} left out; --format json has them all."
            )
    return document.render(format)
