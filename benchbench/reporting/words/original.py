"""Writes the answer for an export and its original: how much faster it is, and whether its outputs are the
same.
"""

from ...analysis.estimates import Estimate
from ...common.enums import Status
from ...common.grouping import grouped
from ...common.text import count, joined
from ...results.process_run import WrongRows
from . import phrases
from .findings import is_one_sided, of_speedups
from .phrases import optional


def _rows(row: Estimate) -> int:
    return row.measurement.head.work.rows or 0


def _speed(its_rows: list[Estimate]) -> str:
    runtime, rows = its_rows[0].runtime, sorted(map(_rows, its_rows))
    cases = [phrases.case_speedup(row) for row in its_rows if row.speedup]
    text = of_speedups(runtime, "the original", cases)
    if text and not is_one_sided(cases):
        return text  # it says where the lead changes
    batches = f"at batch size {rows[0]:,}"
    if rows[0] < rows[-1]:
        batches = f"over batch sizes {rows[0]:,} to {rows[-1]:,}"
    speed = text or f"{runtime} is not clearly faster or slower than the original"
    return joined(" ", speed, batches if rows[0] else "")


def _labels(its_rows: list[Estimate]) -> str:
    known = [row for row in its_rows if row.accuracy.label_agreement is not None]
    rows, same = (
        sum(map(_rows, known)),
        sum(round(_rows(row) * (row.accuracy.label_agreement or 0)) for row in known),
    )
    if not known:
        return ""
    return f"the labels agree in {'all' if same == rows else f'{same:,} of'} {count(rows, 'row')}"


def _in_rows(wrong: WrongRows) -> str:
    more = wrong["count"] - len(wrong["first"])
    numbers = ", ".join(map(str, wrong["first"])) + (f" and {more:,} more" if more else "")
    return f" in {wrong['count']:,} of {count(wrong['total'], 'row')} ({numbers})"


def is_raced(estimates: list[Estimate]) -> bool:
    return any(
        row.is_baseline and row.accuracy.checked_against == row.runtime == "original" for row in estimates
    )


def findings(estimates: list[Estimate]) -> list[str]:
    """Return the sentences that compare each runtime with the original model.

    The fastest runtime that is right comes first.
    """
    ran = [row for row in estimates if not row.is_baseline and row.status in (Status.OK, Status.MISMATCH)]
    runtimes = list(grouped(ran, lambda row: row.runtime).values())
    wrong = [rows for rows in runtimes if any(row.status == Status.MISMATCH for row in rows)]
    right = [rows for rows in runtimes if rows not in wrong and any(row.speedup for row in rows)]
    right.sort(key=lambda rows: (-len(rows), -min(row.speedup or 0 for row in rows)))
    lines = []
    for its_rows in right:
        match = (
            "the outputs match"
            if not any(row.reason for row in its_rows)
            else "the outputs match but for rounding at a few rows"
        )
        lines.append(f"{_speed(its_rows)}; {joined(', and ', match, _labels(its_rows))}.")
    for its_rows in wrong if right else wrong[:1]:
        worst = max(its_rows, key=lambda row: (row.status == Status.MISMATCH, _rows(row)))
        variant = worst.measurement.head.work.variant
        subject = variant or (f"On {worst.runtime}, the export" if right else "The export")
        where = optional(_in_rows, worst.measurement.outcome.check.wrong_rows)
        lines.append(joined("; ", f"{subject} differs from the original{where}", _labels([worst])) + ".")
    return lines
