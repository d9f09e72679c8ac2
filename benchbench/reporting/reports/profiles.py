"""Reports what each runtime really executed, and where two of them differ."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...analysis.estimates import Estimate
from ...common import units
from ...common.text import count, listing, shorten
from ...results.metadata import Metadata
from ...results.process_run import ProfiledNode
from ..tables.document import Document, Table
from .why import ProfiledSide, Why, signed

_MOST_ROWS = 15
_MOST_KINDS = 8
_WIDEST_SHAPES = 66
_LEAST_ADDED = 0.03
_MOST_OPS = 12  # in a line


class CaseProfile(NamedTuple):
    case: str
    graphs: list[str]  # a line for each runtime
    tables: list[Table]
    whys: list[Why]
    seconds: float  # of its slowest call

    def sentences(self) -> list[str]:
        return [line for why in self.whys for line in why.sentences()]

    def add_tables(self, document: Document) -> None:
        for why in self.whys:
            document.table(why.table())
        document.say(*dict.fromkeys(line for why in self.whys for line in why.details()))
        for loop in dict.fromkeys(why.listing() for why in self.whys):
            document.code(loop, "asm")
        document.say(*self.graphs)
        for table in self.tables:
            document.table(table)


def profiled_call_s(nodes: list[ProfiledNode]) -> float:
    """Return the time of a call under the profiler. If the runtime does not tell, that of its nodes."""
    longest = max(nodes, key=lambda node: node["seconds"])
    return (
        longest["seconds"] / longest["share"]
        if longest.get("share")
        else sum(node["seconds"] for node in nodes)
    )


def by_operator(nodes: list[ProfiledNode]) -> dict[str, list[float]]:
    """Return the nodes' times, with the operator that takes most first."""
    groups = defaultdict(list)
    for node in nodes:
        groups[node["op"]].append(node["seconds"])
    return dict(sorted(groups.items(), key=lambda item: -sum(item[1])))


def _graph(estimate: Estimate) -> str:
    ops = [node["op"] for node in estimate.profile]
    ran = ", ".join(ops) if len(ops) <= _MOST_OPS else count(len(ops), "node")
    assert estimate.median_s
    call_s = profiled_call_s(estimate.profile)
    if not any(node.get("share") for node in estimate.profile):
        return f"{estimate.runtime} ran: {ran}. They add up to {units.seconds(call_s)}."
    added = call_s / estimate.median_s - 1
    cost = f"added {added:.0%} to a call" if added >= _LEAST_ADDED else "added little or nothing to a call"
    return f"{estimate.runtime} ran: {ran}. Its profiler {cost}, which took {units.seconds(call_s)} under it."


def _full_name(node: ProfiledNode) -> str:
    return f"{node['op']} {node['name']}"


def _grouped(nodes: list[ProfiledNode], shared: set[str]) -> dict[str, list[float]]:
    """Group the nodes' times by operator, but keep apart each node that both runtimes name alike."""
    groups = defaultdict(list)
    for node in nodes:
        groups[_full_name(node) if _full_name(node) in shared else node["op"]].append(node["seconds"])
    return dict(groups)


def _cell(times: list[float] | None) -> str:
    if times is None:
        return "-"
    total = units.seconds(sum(times)) if sum(times) else "0"
    return f"{total} ({len(times)} nodes)" if len(times) > 1 else total


def _kernels(sides: list[Estimate], name: str) -> str:
    """Name the kernels that each side chose for a node or an operator, as in "jit_avx2 → jit_sse42"."""
    chosen = [
        dict.fromkeys(
            node["kernel"]
            for node in side.profile
            if node.get("kernel") and name in (node["op"], _full_name(node))
        )
        for side in sides
    ]
    return " → ".join(dict.fromkeys(listing(kernels, 2) or "-" for kernels in chosen)) if any(chosen) else ""


def _differences(sides: list[Estimate]) -> Table:
    """Make a table of two runtimes' nodes, ordered by the time that they differ by."""
    shared = set.intersection(
        *({_full_name(node) for node in side.profile if node["name"]} for side in sides)
    )
    before, after = (_grouped(side.profile, shared) for side in sides)
    gaps = {name: sum(after.get(name, [])) - sum(before.get(name, [])) for name in before | after}
    rows = [
        [name, _cell(before.get(name)), _cell(after.get(name)), signed(gaps[name]), _kernels(sides, name)]
        for name in sorted(gaps, key=lambda name: -abs(gaps[name]))[:_MOST_ROWS]
    ]
    return Table(["node", *(f">{side.runtime}" for side in sides), ">difference", "kernels"], rows, keys=1)


def _where_time_goes(nodes: list[ProfiledNode]) -> list[Table]:
    """Make tables of one runtime's operators, and of its slowest kinds of node."""
    total_s = max(sum(node["seconds"] for node in nodes), 1e-12)

    def figures(times: list[float]) -> list[str]:
        return [str(len(times)), _cell([sum(times)]), f"{sum(times) / total_s:.0%}"]

    operators = [[op, *figures(times)] for op, times in by_operator(nodes).items()][:_MOST_ROWS]
    alike = defaultdict(list)
    for node in nodes:
        alike[node["op"], node.get("shapes", ""), node.get("kernel", "")].append(node)
    slowest = sorted(alike.items(), key=lambda item: -sum(node["seconds"] for node in item[1]))[:_MOST_KINDS]
    kinds = [
        [op, shorten(shapes, _WIDEST_SHAPES), *figures([node["seconds"] for node in nodes]), kernel]
        for (op, shapes, kernel), nodes in slowest
    ]
    headers = [">nodes", ">time", ">share"]
    by_kind = Table(["operator", "shapes", *headers, "kernel"], kinds, group=2)
    return [Table(["operator", *headers], operators), by_kind] if len(nodes) > 1 else [by_kind]


def side_of(row: Estimate) -> ProfiledSide | None:
    if not row.source.code_profile or not row.median_s:
        return None
    return ProfiledSide(
        row.runtime,
        row.median_s,
        row.source.code_profile,
        row.rates.roof_share if row.rates.roof == "copy" else None,
    )


def _whys(timed: list[Estimate]) -> list[Why]:
    """Set each runtime's code profile against its earlier build's, if one was raced, and otherwise against
    the first runtime's.
    """
    builds = [
        Why(
            [
                ProfiledSide("the old build", old.time.interval.value, old.head.code_profile),
                side._replace(name="the new build" if len(timed) == 1 else f"the new build of {row.runtime}"),
            ]
        )
        for row in timed
        if (old := row.earlier_build) and old.head.code_profile and (side := side_of(row))
    ]
    sides = [side for row in timed if (side := side_of(row))]
    return builds or [Why([sides[0], other]) for other in sides[1:]] or [Why([side]) for side in sides]


def case_profiles(estimates: list[Estimate]) -> Iterator[CaseProfile]:
    """Yield each case's profile, in which the first runtime that has one is set
    against each of the others.
    """
    for (case, _), group in itertools.groupby(estimates, lambda row: (row.case, row.machine)):
        timed = [row for row in group if row.median_s]
        with_nodes, whys, tables = [row for row in timed if row.profile], _whys(timed), []
        if with_nodes:
            first, *others = with_nodes
            tables = [_differences([first, other]) for other in others] or _where_time_goes(first.profile)
        if with_nodes or whys:
            name, seconds = (
                case if timed[0].axes else timed[0].scenario,
                max(row.median_s or 0 for row in timed),
            )
            yield CaseProfile(name, list(map(_graph, with_nodes)), tables, whys, seconds)


def add_to(document: Document, estimates: list[Estimate], metadata: Metadata, all_cases: bool) -> list[str]:
    """Add one scenario's profiles to a document, the slowest case in full.

    Returns that case's sentences for the answer.
    """
    found = list(case_profiles(estimates))
    slowest = max(found, key=lambda profile: profile.seconds, default=None)
    others = [profile for profile in found if profile is not slowest]
    for profile in others:
        if all_cases or profile.whys:
            document.say(f"Profile of {profile.case}:", *profile.sentences())
        if all_cases:
            profile.add_tables(document)
    if slowest:
        more = " (--all shows every case in full)" if others and not all_cases else ""
        document.say(f"Profile of {slowest.case}{more}:")
        slowest.add_tables(document)
    lacking = dict.fromkeys(row.runtime for row in estimates if row.median_s and not row.source.code_profile)
    if lacking and metadata.scenarios[estimates[0].scenario].settings.profile:
        document.say(
            f"There is no code profile of {listing(lacking)}: that needs Linux on x86-64 or Arm, "
            "the right to trace a child process (ptrace), and calls that use the CPU."
        )
    if not slowest or not slowest.whys:
        return []
    return [" ".join([f"In {slowest.case}:", *slowest.sentences()])] if others else slowest.sentences()
