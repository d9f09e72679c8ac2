"""Chooses the pieces of a model that are worth a race."""

import math
from collections import defaultdict

from ...models.subgraphs import Piece, Subgraphs
from ...results.process_run import ProfiledNode

_HEAVY = {"Conv", "ConvTranspose", "Gemm", "MatMul", "MatMulInteger", "QLinearConv", "QLinearMatMul"}
_SHORT = 12  # nodes. A piece of no more is also tried with just one fewer

Group = list[Piece]  # of equal pieces. The first is raced for all


def times(subgraphs: Subgraphs, profile: list[ProfiledNode]) -> dict[int, float]:
    """Return a profile's seconds for each of the model's nodes.

    A fused or renamed node is matched by a node's or a tensor's name.
    """
    places = subgraphs.producer | {node.name: at for at, node in enumerate(subgraphs.nodes)}
    longest_first = sorted(places, key=len, reverse=True)
    seconds: dict[int, float] = defaultdict(float)
    for node in profile:
        name = node["name"]
        found = (
            name
            if name in places
            else next((candidate for candidate in longest_first if candidate in name), None)
        )
        if found is not None:
            seconds[places[found]] += node["seconds"]
    return dict(seconds)


def _units(subgraphs: Subgraphs, profiles: list[list[ProfiledNode]]) -> list[Piece]:
    """Split a model into single nodes, but keep together the neighbours that one side has fused.

    A fusion cannot swallow a tensor that is needed elsewhere, and seldom holds two heavy operators.
    """
    ran = [{node["name"] for node in profile} for profile in profiles if profile]
    expected = 1 if len(ran) == 2 else 0
    fused = {
        at for at in subgraphs.live if sum(subgraphs.nodes[at].name in kernel for kernel in ran) == expected
    }
    unit_of = {at: [at] for at in subgraphs.live}
    for at in sorted(fused):
        for name in subgraphs.reads[at]:
            source = subgraphs.producer.get(name)
            if source in fused and fused.issuperset(subgraphs.readers[name]):
                joined = sorted({*unit_of[source], *unit_of[at]})
                if sum(subgraphs.nodes[member].op_type in _HEAVY for member in joined) < 2:
                    unit_of |= dict.fromkeys(joined, joined)
    return list(dict.fromkeys(map(tuple, unit_of.values())))


def hinted(subgraphs: Subgraphs, old: list[ProfiledNode], new: list[ProfiledNode]) -> list[Group]:
    """Order the pieces by how much their times differ in two profiles, one of which may be missing."""
    if not old and not new:
        return []
    before, after = times(subgraphs, old), times(subgraphs, new)

    def gap(group: Group) -> float:
        return abs(sum(after.get(at, 0) - before.get(at, 0) for piece in group for at in piece))

    return sorted(subgraphs.grouped(_units(subgraphs, [old, new])), key=gap, reverse=True)


def single(subgraphs: Subgraphs, nodes: list[int]) -> list[Group]:
    """Make each node a piece of its own. Heavy operators come first, and then those that move most data."""

    def weight(group: Group) -> tuple[bool, int]:
        return subgraphs.nodes[group[0][0]].op_type in _HEAVY, len(group) * subgraphs.bytes_moved(group[0])

    return sorted(subgraphs.grouped((at,) for at in nodes), key=weight, reverse=True)


def parts(piece: Piece) -> list[Piece]:
    """Cut a piece into shorter runs of nodes.

    They overlap, so that any few neighbours are together in one of them.
    """
    whole = len(piece)
    longest = whole - 1 if whole <= _SHORT else math.ceil(0.75 * whole)
    found = []
    for size in dict.fromkeys((longest, math.ceil(whole / 2), math.ceil(whole / 4))):
        starts = [*range(0, whole - size, max(1, size // 2)), whole - size]
        found += [piece[start : start + size] for start in starts if 0 < size < whole]
    return found


def repeats(subgraphs: Subgraphs, piece: Piece, nodes: list[int]) -> Group:
    """Return a piece with all the other runs of `nodes` that do the same work."""
    ops, signature = [subgraphs.nodes[at].op_type for at in piece], subgraphs.signature(piece)
    group, taken = [piece], set(piece)
    for start in range(len(nodes)):
        other = tuple(nodes[start : start + len(piece)])
        is_alike = taken.isdisjoint(other) and [subgraphs.nodes[at].op_type for at in other] == ops
        if is_alike and subgraphs.signature(other) == signature:
            group.append(other)
            taken.update(other)
    return group
