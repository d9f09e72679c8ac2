"""A comparison as a table, as Markdown for a pull request, or as JSON."""

import json
import math
import statistics
from typing import TYPE_CHECKING

from .. import units
from ..errors import choose
from ..stats import verdicts
from ..stats.verdicts import AGAINST, VERDICTS, Change
from ..text import count, shorten
from . import phrases
from .document import Document, Table

if TYPE_CHECKING:
    from ..api.comparison import Comparison

FORMATS = ("table", "markdown", "json")
_MOST_ROWS = 150  # in one Markdown table, so that a pull request's comment can hold it
_RACE = "race both in one run and use --old and --new"
_ADVICE = {
    verdicts.TOO_FEW: "an interval needs three. Run again without -r and -t, or with larger values.",
    verdicts.NEAR_THRESHOLD: "a longer run would hardly tell on which side it is. Change --threshold.",
    verdicts.MACHINE_DIFFERED: f"a longer run would not help. Use a quieter machine, or {_RACE}.",
    verdicts.METHODS_DIFFER: "measure the older side again with this benchbench.",
}


def _budget_advice(comparison: "Comparison") -> str:
    noisy = [change for change in comparison.changes if change.reason == verdicts.TOO_NOISY]
    budgets = [change.budget_s for change in noisy if change.budget_s]
    if not budgets:
        return "no sensible budget would decide it. Use a quieter machine, or raise --threshold."
    budget = statistics.median_high(budgets)
    options = f"--budget {budget:g}"
    if comparison.threshold < 0.05:  # the default precision would end the run too soon
        options += f" --precision {100 * comparison.threshold / 4:g}%"
    settings = [record.settings for footer in comparison.footers for record in footer.scenarios.values()]
    if any(one.get("repeat") or one.get("max_repeat_time") for one in settings):
        options += " in place of -r and -t"
    sides = "both " if len(comparison.footers) > 1 else ""
    decided = sum(one <= budget for one in budgets)
    return f"running {sides}again with {options} should decide about {decided:,} of {len(noisy):,}."


def _advice(comparison: "Comparison") -> list[str]:
    reasons = {change.reason for change in comparison.changes}
    lines = [f"Inconclusive, {why}: {advice}" for why, advice in _ADVICE.items() if why in reasons]
    if verdicts.TOO_NOISY in reasons:
        lines.append(f"Inconclusive, {verdicts.TOO_NOISY}: {_budget_advice(comparison)}")
    return lines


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
    advice = _advice(comparison)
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
