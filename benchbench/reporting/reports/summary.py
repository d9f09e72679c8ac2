"""Writes one results file as tables."""

from dataclasses import dataclass

from ...analysis import caveats
from ...analysis.estimates import Estimate, by_scenario
from ...common.axes import case_name
from ...common.enums import GateOutcome
from ...common.text import joined
from ...results.metadata import Metadata
from ..tables import overview
from ..tables.columns import details
from ..tables.document import Document
from ..words import answer, inputs, notes, phrases, ratios
from ..words.gates import GateVerdict
from . import profiles

_IN_A_COMPARISON = (caveats.Flagged, caveats.MostlyCallOverhead, caveats.TakenCpus)


@dataclass(frozen=True)
class Style:
    is_markdown: bool = False  # which has room for every row, and must stand on its own
    details: bool = False
    all_rows: bool = False


def _heading(estimates: list[Estimate], metadata: Metadata) -> str:
    """Return a scenario's heading, with the axes that are the same in every
    case, which the rows leave out.
    """
    first, varying = estimates[0], overview.varying_axes(estimates)
    fixed = {axis: value for axis, value in first.axes.items() if axis not in varying}
    title = joined(": ", first.scenario, metadata.scenarios[first.scenario].description)
    return f"{title} ({case_name(fixed)})" if fixed else title


def key(texts: list[str]) -> str:
    """Explain the signs that these texts use, such as ±."""
    written = " ".join(texts)
    meanings = {"±": "± is a 95% interval", ratios.UNCLEAR: f"{ratios.UNCLEAR} may be no real difference"}
    return "; ".join(meaning for sign, meaning in meanings.items() if sign in written)


def _describe_scenario(
    document: Document, estimates: list[Estimate], metadata: Metadata, style: Style
) -> bool:
    """Add one scenario's tables and notes to a document. Returns whether every row is shown."""
    record, rows = metadata.scenarios[estimates[0].scenario], notes.with_rows(estimates)
    document.heading(_heading(estimates, metadata), phrases.setting(estimates, metadata))
    if style.is_markdown:
        document.say(f"Model: {phrases.model(record)}.")
    document.say(*inputs.made_up_lines(estimates))
    varying = overview.varying_axes(estimates)
    if style.all_rows or style.is_markdown or not rows:
        tables, legend, is_whole = overview.every_row(rows, varying, metadata, has_room=style.is_markdown)
    else:
        tables, legend, is_whole = overview.fitted_overview(rows, metadata)
    for table in tables:
        document.table(table)
    if style.details:
        shown = details(rows, in_full=style.all_rows or style.is_markdown)
        document.table(overview.long_table([row for row in rows if row.median_s], shown, varying, metadata))
        document.say(*notes.outputs(estimates))
    document.answer += profiles.add_to(document, estimates, metadata, style.all_rows)
    signs = key([cell for table in tables for row in table.rows for cell in row])
    document.say(
        *([f"{signs}."] if signs else []),
        *legend,
        *notes.reasons(
            estimates if style.is_markdown else [row.in_full for row in estimates],
            is_brief=not style.all_rows,
        ),
        *caveats.beside_reasons(caveats.of(estimates, metadata)),
        *notes.roof(estimates),
    )
    return is_whole


def findings(estimates: list[Estimate], gates: list[GateVerdict], metadata: Metadata) -> list[str]:
    """Return the sentences that sum up every scenario."""
    groups, lines = by_scenario(estimates), []
    for name, rows in groups.items():
        found = answer.findings(rows, [gate for gate in gates if gate.scenario == name], metadata)
        lines += [f"{name}: {line}" if len(groups) > 1 else line for line in found]
    return lines or ["No case has been measured."]


def describe(
    estimates: list[Estimate], gates: list[GateVerdict], metadata: Metadata, style: Style
) -> Document:
    document, is_whole = Document(), True
    for name, rows in by_scenario(estimates).items():
        is_whole &= _describe_scenario(document, rows, metadata, style)
        document.say(*(gate.line() for gate in gates if gate.scenario == name and not gate.is_moot))
    if not estimates:
        document.say(*map(str, caveats.of([], metadata)))
    if style.is_markdown and metadata.command:
        document.code(metadata.command, "sh")
    document.answer = findings(estimates, gates, metadata) + document.answer
    document.next_step = "" if style.is_markdown else answer.next_step(estimates, metadata, is_whole)
    return document


def add_to_comparison(
    document: Document, estimates: list[Estimate], gates: list[GateVerdict], metadata: Metadata
) -> None:
    """Add to the comparison that ends a run whatever else the run found:
    profiles, caveats and unmet gates.
    """
    for rows in by_scenario(estimates).values():
        document.answer += profiles.add_to(document, rows, metadata, all_cases=False)
        found = caveats.of(rows, metadata)
        # A comparison has its own notes on flags and on busy CPUs, which cover both of its sides.
        document.say(
            *caveats.beside_reasons([caveat for caveat in found if not isinstance(caveat, _IN_A_COMPARISON)])
        )
    unmet = [gate for gate in gates if gate.verdict in (GateOutcome.FAILED, GateOutcome.UNDECIDED)]
    document.say(*(gate.line() for gate in unmet if not gate.is_moot))
