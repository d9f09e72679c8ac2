"""What each runtime really executed, and where two of them differ."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .. import units
from ..stats.estimates import Estimate
from .document import Table

_MOST_ROWS = 15

Nodes = list[dict[str, Any]]


def _graph(nodes: Nodes) -> str:
    more = f", and {len(nodes) - 12} more" * (len(nodes) > 12)
    return ", ".join(node["op"] for node in nodes[:12]) + more


def _totals(nodes: Nodes, shared: set[str]) -> dict[str, tuple[int, float]]:
    """Nodes that both runtimes name alike are kept apart. The rest are summed by operator."""
    groups: dict[str, list[float]] = defaultdict(list)
    for node in nodes:
        groups[
            f"{node['op']} {node['name']}" if f"{node['op']} {node['name']}" in shared else node["op"]
        ].append(node["seconds"])
    return {name: (len(times), sum(times)) for name, times in groups.items()}


def _cell(total: tuple[int, float] | None) -> str:
    if total is None:
        return "-"
    return (units.seconds(total[1]) if total[1] else "0") + f" ({total[0]} nodes)" * (total[0] > 1)


def _table(sides: list[Estimate]) -> Table:
    """One runtime's nodes by their time, or two runtimes' by the time that they differ by."""
    profiles = [side.profile for side in sides]
    shared = set.intersection(*({f"{n['op']} {n['name']}" for n in nodes if n["name"]} for nodes in profiles))
    totals = [_totals(nodes, shared) for nodes in profiles]
    none = (0, 0.0)
    gaps = {
        name: totals[-1].get(name, none)[1] - totals[0].get(name, none)[1] * (len(sides) - 1)
        for name in totals[0] | totals[-1]
    }
    rows = []
    for name in sorted(gaps, key=lambda name: -abs(gaps[name]))[:_MOST_ROWS]:
        gap = f"{'+' if gaps[name] > 0 else '-'}{units.seconds(abs(gaps[name]))}" if gaps[name] else "0"
        rows.append([name, *(_cell(total.get(name)) for total in totals), gap * (len(sides) - 1)])
    return Table(["node", *(f">{side.runtime}" for side in sides), ">difference"], rows)


def of_cases(estimates: list[Estimate]) -> Iterator[tuple[str, list[str], list[Table]]]:
    """For each profiled case: its name, each runtime's graph, and tables of node times."""
    for (case, _), group in itertools.groupby(estimates, lambda e: (e.case, e.machine)):
        timed = [e for e in group if e.median_s]
        if profiled := [e for e in timed if e.measurement.head.node_profile]:
            graphs = [
                f"{e.runtime} ran: {_graph(e.profile)}" if e.profile else f"{e.runtime} offers no profile"
                for e in timed
            ]
            yield case, graphs, [_table([profiled[0], other]) for other in profiled[1:]] or [_table(profiled)]
