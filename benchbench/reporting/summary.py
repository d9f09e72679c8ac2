"""One results file as tables."""

from collections import defaultdict
from collections.abc import Callable

from .. import units
from ..results.records import Footer
from ..stats.estimates import Estimate
from ..stats.gates import GateVerdict
from ..stats.headline import headlines
from ..text import count
from . import phrases, profiles
from .document import Document, Table
from .phrases import optional

Column = tuple[str, Callable[[Estimate], str]]


def _time(name: str) -> Callable[[Estimate], str]:
    return lambda e: optional(units.seconds, getattr(e, name))


def _rate(name: str, unit: str) -> Callable[[Estimate], str]:
    return lambda e: optional(lambda value: units.rate(value, unit), getattr(e, name))


def _roof(e: Estimate) -> str:
    return optional(lambda share: f"{share:.{int(share < 0.095)}%} of {e.roof}", e.roof_share)


TIMES: list[Column] = [
    (">median", _time("median_s")),
    (">95%", phrases.margin),
    (">p50", _time("p50_s")),
    (">p95", _time("p95_s")),
    (">p99", _time("p99_s")),
    (">speedup", phrases.speedup),
    (">95% interval", lambda e: phrases.span(e.speedup_low, e.speedup_high)),
    (">roof", _roof),
    ("note", phrases.remark),
]
DETAILS: list[Column] = [
    (">load", _time("load_s")),
    (">first call", _time("first_call_s")),
    (">peak memory", lambda e: optional(units.size, e.memory_bytes)),
    (">elements", _rate("elements_per_s", "")),
    (">bytes", _rate("bytes_per_s", "B")),
    (">FLOPs", _rate("flops_per_s", "FLOP")),
    (">settling", lambda e: optional(units.seconds, e.settle_s or None)),
    (">quiet samples", lambda e: f"{e.quiet_samples} of {e.samples}" * bool(e.samples)),
    (">processes", lambda e: str(e.processes or "")),
    ("checked against", lambda e: e.checked_against or ""),
]


def _table(estimates: list[Estimate], columns: list[Column], footer: Footer) -> Table:
    rows = [
        [e.case, phrases.machine_name(footer, e.machine), e.runtime, *(cell(e) for _, cell in columns)]
        for e in estimates
    ]
    return Table(["case", "machine", "runtime", *(name for name, _ in columns)], rows, group=2)


def skipped(estimates: list[Estimate]) -> list[str]:
    """A line for each runtime and reason."""
    groups: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for e in estimates:
        if e.reason:
            groups[e.runtime, e.status, e.reason].append(e.case)
    return [
        f"{runtime}, {cases[0] if len(cases) == 1 else count(len(cases), 'case')}: "
        f"{f'{status}: ' * (status != 'ok')}{reason}"
        for (runtime, status, reason), cases in groups.items()
    ]


def by_scenario(estimates: list[Estimate]) -> dict[str, list[Estimate]]:
    groups: dict[str, list[Estimate]] = defaultdict(list)
    for estimate in estimates:
        groups[estimate.scenario].append(estimate)
    return groups


def sentences(estimates: list[Estimate], footer: Footer) -> list[str]:
    lines = headlines(estimates, footer)
    return [phrases.headline(line, len({line.cpu for line in lines}) > 1) for line in lines]


def gate_line(gate: GateVerdict) -> str:
    return f"gate {gate.verdict}: {gate.claim}: {gate.detail}."


def describe(estimates: list[Estimate], gates: list[GateVerdict], footer: Footer, details: bool) -> Document:
    document = Document()
    document.say(*phrases.cautions(footer))
    if not estimates:
        document.say("No case has been measured.")
    for scenario, own in by_scenario(estimates).items():
        record = footer.scenarios[scenario]
        document.heading(f"{scenario}: {record.description}" if record.description else scenario)
        document.say(phrases.setting(own, footer))
        # A runtime that is not there at all gets one line below, not a row for each case.
        present = {e.runtime for e in own if e.status != "unavailable"}
        shown = [e for e in own if e.runtime in present]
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
        document.say(*(gate_line(gate) for gate in gates if gate.scenario == scenario))
    document.say(*phrases.legend(estimates), *[phrases.ROOF_NOTE] * any(e.roof for e in estimates))
    return document
