"""What each runtime really executed, and where two of them differ."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..analysis.estimates import Estimate
from ..common import units
from ..common.text import count, shorten
from ..results.process_run import Node
from .document import Table

_MOST_ROWS = 15
_MOST_KINDS = 8
_WIDEST_SHAPES = 66
_LEAST_ADDED = 0.03
_MOST_OPS = 12  # in a line


class Profile(NamedTuple):
    case: str
    graphs: list[str]  # a line for each runtime
    tables: list[Table]


def profiled_call_s(nodes: list[Node]) -> float:
    """The time of a call under the profiler. If the runtime does not tell, that of its nodes."""
    longest = max(nodes, key=lambda node: node["seconds"])
    return (
        longest["seconds"] / longest["share"]
        if longest.get("share")
        else sum(node["seconds"] for node in nodes)
    )


def by_operator(nodes: list[Node]) -> dict[str, list[float]]:
    """The nodes' times, with the operator that takes most first."""
    groups = defaultdict(list)
    for node in nodes:
        groups[node["op"]].append(node["seconds"])
    return dict(sorted(groups.items(), key=lambda item: -sum(item[1])))


def _graph(estimate: Estimate) -> str:
    ops = [node["op"] for node in estimate.profile]
    if not ops:
        return f"{estimate.runtime} offers no profile"
    ran = ", ".join(ops) if len(ops) <= _MOST_OPS else count(len(ops), "node")
    assert estimate.median_s
    call_s = profiled_call_s(estimate.profile)
    if not any(node.get("share") for node in estimate.profile):
        return f"{estimate.runtime} ran: {ran}. They add up to {units.seconds(call_s)}."
    added = call_s / estimate.median_s - 1
    cost = f"added {added:.0%} to a call" if added >= _LEAST_ADDED else "added little or nothing to a call"
    return f"{estimate.runtime} ran: {ran}. Its profiler {cost}, which took {units.seconds(call_s)} under it."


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


def _differences(sides: list[Estimate]) -> Table:
    """Two runtimes' nodes, by the time that they differ by."""
    shared = set.intersection(
        *({_full_name(node) for node in side.profile if node["name"]} for side in sides)
    )
    before, after = (_grouped(side.profile, shared) for side in sides)
    gaps = {name: sum(after.get(name, [])) - sum(before.get(name, [])) for name in before | after}
    rows = [
        [name, _cell(before.get(name)), _cell(after.get(name)), _signed(gaps[name])]
        for name in sorted(gaps, key=lambda name: -abs(gaps[name]))[:_MOST_ROWS]
    ]
    return Table(["node", *(f">{side.runtime}" for side in sides), ">difference"], rows)


def _where_time_goes(nodes: list[Node]) -> list[Table]:
    """One runtime's operators, and then its slowest kinds of node."""
    total_s = max(sum(node["seconds"] for node in nodes), 1e-12)

    def figures(times: list[float]) -> list[str]:
        return [str(len(times)), _cell([sum(times)]), f"{sum(times) / total_s:.0%}"]

    operators = [[op, *figures(times)] for op, times in by_operator(nodes).items()][:_MOST_ROWS]
    alike = defaultdict(list)
    for node in nodes:
        alike[node["op"], node.get("shapes", ""), node.get("kernel", "")].append(node)
    slowest = sorted(alike.items(), key=lambda item: -sum(node["seconds"] for node in item[1]))[:_MOST_KINDS]
    kinds = [
        [op, shorten(shapes, _WIDEST_SHAPES), *figures([node["seconds"] for node in own]), kernel]
        for (op, shapes, kernel), own in slowest
    ]
    headers = [">nodes", ">time", ">share"]
    by_kind = Table(["operator", "shapes", *headers, "kernel"], kinds, group=2)
    return [Table(["operator", *headers], operators), by_kind] if len(nodes) > 1 else [by_kind]


def case_profiles(estimates: list[Estimate]) -> Iterator[Profile]:
    """The first runtime that has a profile is set against each of the others."""
    for (case, _), group in itertools.groupby(estimates, lambda e: (e.case, e.machine)):
        timed = [e for e in group if e.median_s]
        if profiled := [e for e in timed if e.profile]:
            first, *others = profiled
            tables = (
                [_differences([first, other]) for other in others]
                if others
                else _where_time_goes(first.profile)
            )
            yield Profile(case if first.axes else first.scenario, [_graph(e) for e in timed], tables)
