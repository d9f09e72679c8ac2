"""Writes the sentences on runs with callers, or with mixed shapes."""

import math

from ...analysis.estimates import Estimate
from ...common import units
from ...common.text import count, joined
from . import ratios


def rate(calls_per_s: float) -> str:
    return units.rate(calls_per_s, "").replace(" /s", "/s")


def load(row: Estimate) -> str:
    """Describe a row's load, such as "2 threads and 4 callers"."""
    return joined(
        " and ",
        count(row.conditions.threads, "thread") if row.conditions.threads else "",
        count(row.conditions.callers, "caller") if row.conditions.callers else "",
    )


def most_calls(estimates: list[Estimate]) -> list[str]:
    """Say which runtime and load serve the most calls, if the cases are the
    same work under different loads.
    """
    served = [
        row
        for row in estimates
        if row.conditions.callers
        and row.throughput.calls_per_s
        and not row.is_narrowed
        and not any(flag.is_of_no_work for flag in row.flags)
    ]
    work = {
        str({name: value for name, value in row.axes.items() if name not in ("threads", "callers")})
        for row in served
    }
    if len(work) != 1:
        return []
    best = max(served, key=lambda row: row.throughput.calls_per_s or 0)
    assert best.throughput.calls_per_s
    margin = ratios.margin(
        best.throughput.calls_per_s, best.throughput.calls_per_s_low, best.throughput.calls_per_s_high
    )
    p95 = f"a p95 of {units.seconds(best.latency.p95_s)}" if best.latency.p95_s else ""
    figures = joined(" at ", joined(" ", rate(best.throughput.calls_per_s), margin), p95)
    least = best.throughput.calls_per_s_low or 0
    near = [
        row for row in served if row is not best and (row.throughput.calls_per_s_high or math.inf) >= least
    ]
    doubt = f", but not clearly more than {count(len(near), 'other setting')}" if near else ""
    return [f"Most calls: {best.runtime} with {load(best)}, {figures}{doubt}."]


def mixed_shapes(estimates: list[Estimate]) -> list[str]:
    """Return a sentence for each runtime on what mixed shapes cost at worst, and on whether its memory keeps
    growing.
    """
    lines = []
    for runtime in dict.fromkeys(row.runtime for row in estimates if row.mixing.mixed_ratio):
        rows = [row for row in estimates if row.runtime == runtime and row.mixing.mixed_ratio]
        slower = [
            (row.mixing.mixed_ratio, row.case)
            for row in rows
            if row.mixing.mixed_ratio and row.mixing.mixed_low and row.mixing.mixed_low > 1
        ]
        cost = "no shape is clearly slower than alone"
        if slower:
            cost = f"at worst {ratios.change_words(max(slower)[0])} than alone ({max(slower)[1]})"
        growths = [
            row.mixing.memory_growth_bytes for row in rows if row.mixing.memory_growth_bytes is not None
        ]
        memory = (
            "Its memory is steady while these shapes repeat; new sizes were not tried." if growths else ""
        )
        if any(growths):
            memory = f"Its memory keeps growing, by {units.size(max(growths))} for each round of the shapes."
        lines.append(joined(" ", f"{runtime} with mixed shapes: {cost}.", memory))
    return lines
