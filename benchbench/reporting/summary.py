"""One results file as tables."""

from collections import defaultdict

from ..enums import Status
from ..results.records import Footer
from ..stats.estimates import Estimate
from ..stats.headline import headlines
from ..text import count
from . import inputs, phrases, profiles
from .columns import DETAILS, TIMES, Column
from .document import Document, Table
from .gates import GateVerdict


def _table(estimates: list[Estimate], columns: list[Column], footer: Footer) -> Table:
    rows = [
        [e.case, phrases.machine_name(footer, e.machine), e.runtime, *(column.text(e) for column in columns)]
        for e in estimates
    ]
    return Table(["case", "machine", "runtime", *(column.header for column in columns)], rows, group=2)


def with_rows(estimates: list[Estimate]) -> list[Estimate]:
    """A runtime that is not there at all gets one line under the table, and no row for each case."""
    present = {(e.scenario, e.runtime) for e in estimates if e.status != Status.UNAVAILABLE}
    return [e for e in estimates if (e.scenario, e.runtime) in present]


def skipped(estimates: list[Estimate]) -> list[str]:
    """A line for each runtime and reason."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for e in estimates:
        if e.reason:
            groups[e.runtime, e.reason if e.status == Status.OK else f"{e.status}: {e.reason}"].append(e.case)
    return [
        f"{runtime}, {cases[0] if len(cases) == 1 else count(len(cases), 'case')}: {reason}"
        for (runtime, reason), cases in groups.items()
    ]


def by_scenario(estimates: list[Estimate]) -> dict[str, list[Estimate]]:
    groups: dict[str, list[Estimate]] = defaultdict(list)
    for estimate in estimates:
        groups[estimate.scenario].append(estimate)
    return groups


def sentences(estimates: list[Estimate], footer: Footer) -> list[str]:
    lines = headlines(estimates, footer)
    return [phrases.headline(line, len({line.cpu for line in lines}) > 1) for line in lines]


def describe(estimates: list[Estimate], gates: list[GateVerdict], footer: Footer, details: bool) -> Document:
    document = Document()
    document.say(*phrases.cautions(footer))
    if not estimates:
        document.say("No case has been measured.")
    for scenario, own in by_scenario(estimates).items():
        record = footer.scenarios[scenario]
        document.heading(f"{scenario}: {record.description}" if record.description else scenario)
        document.say(phrases.setting(own, footer))
        document.say(*inputs.of_estimates(own))
        shown = with_rows(own)
        document.table(_table(shown, TIMES, footer))
        if details or record.settings.get("profile"):
            document.table(_table([e for e in shown if e.median_s], DETAILS, footer))
        for title, graphs, tables in profiles.of_cases(own):
            document.say(
                f"Profile of {title}. Node times come from each runtime's profiler, which adds its own cost.",
                *graphs,
            )
            for table in tables:
                document.table(table)
        document.say(*sentences(own, footer))
        document.say(*skipped(own))
        document.say(*(gate.line() for gate in gates if gate.scenario == scenario))
    document.say(*phrases.legend(estimates))
    return document
