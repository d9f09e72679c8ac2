"""The answer for an export and its original: how much faster it is, and whether its outputs are the same."""

from ...analysis.estimates import Estimate
from ...common.enums import Status
from ...common.grouping import grouped
from ...common.text import count, joined
from ...results.process_run import WrongRows
from . import phrases
from .findings import is_one_sided, of_speedups
from .phrases import optional


def _rows(e: Estimate) -> int:
    return e.measurement.head.work.rows or 0


def _speed(own: list[Estimate]) -> str:
    runtime, rows = own[0].runtime, sorted(map(_rows, own))
    cases = [phrases.case_speedup(e) for e in own if e.speedup]
    text = of_speedups(runtime, "the original", cases)
    if text and not is_one_sided(cases):
        return text  # it says where the lead changes
    batches = f"at batch size {rows[0]:,}"
    if rows[0] < rows[-1]:
        batches = f"over batch sizes {rows[0]:,} to {rows[-1]:,}"
    speed = text or f"{runtime} is not clearly faster or slower than the original"
    return joined(" ", speed, batches if rows[0] else "")


def _labels(own: list[Estimate]) -> str:
    known = [e for e in own if e.accuracy.label_agreement is not None]
    rows, same = (
        sum(map(_rows, known)),
        sum(round(_rows(e) * (e.accuracy.label_agreement or 0)) for e in known),
    )
    if not known:
        return ""
    return f"the labels agree in {'all' if same == rows else f'{same:,} of'} {count(rows, 'row')}"


def _in_rows(wrong: WrongRows) -> str:
    more = wrong["count"] - len(wrong["first"])
    numbers = ", ".join(map(str, wrong["first"])) + (f" and {more:,} more" if more else "")
    return f" in {wrong['count']:,} of {count(wrong['total'], 'row')} ({numbers})"


def is_raced(estimates: list[Estimate]) -> bool:
    return any(e.is_baseline and e.accuracy.checked_against == e.runtime == "original" for e in estimates)


def findings(estimates: list[Estimate]) -> list[str]:
    """For a scenario whose baseline is the original. The fastest runtime that is right comes first."""
    ran = [e for e in estimates if not e.is_baseline and e.status in (Status.OK, Status.MISMATCH)]
    runtimes = list(grouped(ran, lambda e: e.runtime).values())
    wrong = [own for own in runtimes if any(e.status == Status.MISMATCH for e in own)]
    right = [own for own in runtimes if own not in wrong and any(e.speedup for e in own)]
    right.sort(key=lambda own: (-len(own), -min(e.speedup or 0 for e in own)))
    lines = []
    for own in right:
        match = (
            "the outputs match"
            if not any(e.reason for e in own)
            else "the outputs match but for rounding at a few rows"
        )
        lines.append(f"{_speed(own)}; {joined(', and ', match, _labels(own))}.")
    for own in wrong if right else wrong[:1]:
        worst = max(own, key=lambda e: (e.status == Status.MISMATCH, _rows(e)))
        variant = worst.measurement.head.work.variant
        subject = variant or (f"On {worst.runtime}, the export" if right else "The export")
        where = optional(_in_rows, worst.measurement.outcome.check.wrong_rows)
        lines.append(joined("; ", f"{subject} differs from the original{where}", _labels([worst])) + ".")
    return lines
