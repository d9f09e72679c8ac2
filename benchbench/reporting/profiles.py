"""What each runtime really executed, and where two of them differ."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .. import units
from ..results.records import Node
from ..stats.estimates import Estimate
from .document import Table

_MOST_ROWS = 15
_INFLATED = 1.5
_MOST_OPS = 12  # in a line


class Profile(NamedTuple):
    case: str
    graphs: list[str]  # a line for each runtime
    tables: list[Table]


def _graph(estimate: Estimate) -> str:
    ops = [
        f"{node['op']} ({node['kernel']})" if node.get("kernel") else node["op"] for node in estimate.profile
    ]
    if not ops:
        return f"{estimate.runtime} offers no profile"
    if len(ops) > _MOST_OPS:
        ops = [*ops[:_MOST_OPS], f"and {len(ops) - _MOST_OPS} more"]
    total_s = sum(node["seconds"] for node in estimate.profile)
    is_inflated = estimate.median_s is not None and total_s > _INFLATED * estimate.median_s
    warning = (
        f". Under its profiler these take {units.seconds(total_s)}, far more than a call does without it"
        if is_inflated
        else ""
    )
    return f"{estimate.runtime} ran: {', '.join(ops)}{warning}"


def _full_name(node: Node) -> str:
    return f"{node['op']} {node['name']}"


def _grouped(nodes: list[Node], shared: set[str]) -> dict[str, list[float]]:
    """The nodes' times. Those that both runtimes name alike are kept apart, and the rest go by operator."""
    groups = defaultdict(list)
    for node in nodes:
        groups[_full_name(node) if _full_name(node) in shared else node["op"]].append(node["seconds"])
    return dict(groups)


def _cell(times: list[float] | None) -> str:
    if times is None:
        return "-"
    total = units.seconds(sum(times)) if sum(times) else "0"
    return f"{total} ({len(times)} nodes)" if len(times) > 1 else total


def _signed(seconds: float) -> str:
    if not seconds:
        return "0"
    return f"+{units.seconds(seconds)}" if seconds > 0 else f"-{units.seconds(-seconds)}"


def _table(sides: list[Estimate]) -> Table:
    """One runtime's nodes by their time, or two runtimes' by the time that they differ by."""
    shared = set.intersection(
        *({_full_name(node) for node in side.profile if node["name"]} for side in sides)
    )
    groups = [_grouped(side.profile, shared) for side in sides]
    is_pair = len(sides) > 1
    before, after = groups[0] if is_pair else {}, groups[-1]
    gaps = {name: sum(after.get(name, [])) - sum(before.get(name, [])) for name in before | after}
    rows = [
        [name, *(_cell(own.get(name)) for own in groups), _signed(gaps[name]) if is_pair else ""]
        for name in sorted(gaps, key=lambda name: -abs(gaps[name]))[:_MOST_ROWS]
    ]
    return Table(["node", *(f">{side.runtime}" for side in sides), ">difference"], rows)


def of_cases(estimates: list[Estimate]) -> Iterator[Profile]:
    """The first runtime that has a profile is set against each of the others."""
    for (case, _), group in itertools.groupby(estimates, lambda e: (e.case, e.machine)):
        timed = [e for e in group if e.median_s]
        if profiled := [e for e in timed if e.profile]:
            first, *others = profiled
            tables = [_table([first, other]) for other in others] if others else [_table([first])]
            yield Profile(case, [_graph(e) for e in timed], tables)
