"""Makes the edge cases of `check --edges`: awkward sizes, awkward buffers and special values."""

import dataclasses
import functools
import math
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .. import models
from ..common.enums import OutputVerdict, Status
from ..common.errors import BenchbenchError
from ..models import elementwise, resizing
from ..models.plan import Plan
from ..results.findings import Finding
from ..scenario.cases import Case, Edge, Special
from ..worker import tensors
from ..worker.allocation import Alignment
from . import special_values
from .staging import Staged

# They cover every remainder of a loop that takes up to 128 elements at a time, both alone and after a step.
_SIZES = range(258)
_SIZES_AMONG_OTHERS = (*range(130), 255, 256, 257)  # for one of several dimensions
_LARGE_TOGETHER = range(17, 81)  # each is past one vector of 16
_MOST_BYTES = 32 << 20  # of an edge whose dimensions are large together
_GUARDED_SIZES = (*range(1, 18), 33, 255)
# How a special value is spread over an input, and the sizes at which that is tried. Every third element
# of 255 falls in each lane of a vector, and 255 leaves the longest tail.
_SPREADS = {"[0]": (None, (1, 257)), "[:]": (1, (255,)), "[::3]": (3, (255,))}
_SMALL_SIZES = (3, 5, 7, 11, 13)  # for the dimensions that stay, so that no two can be mixed up
# They compare or round, and ONNX does not say what that makes of a NaN.
# Nor what they make of a value that the type of their output lacks.
# They neither round nor overflow, but for the negative of an integer type's lower end.


class EdgeSeries(NamedTuple):
    """One kind of edge, at each size from the smallest."""

    cases: list[Case]
    probes: list[Case]  # If these few pass, the other cases are not tried. Without any, all are.
    group: str = ""  # A runtime that fails is spared the rest of the group. Without a group, all the rest.


def _planned(case: Case) -> Plan | None:
    """Plan a case, or return None if the model does not take its sizes."""
    try:
        return models.plan(case)
    except BenchbenchError:
        return None


def _has_outputs(plan: Plan | None) -> bool:
    shapes = [plan.type_of(name)[1] or () for name in plan.outputs] if plan else [(0,)]
    return all(size is None or size > 0 for shape in shapes for size in shape)


def smallest(plan: Plan) -> Plan:
    """Shrink a case to small sizes. Cases that differ only in their sizes shrink to the same one."""
    plan = _planned(resizing.resized(plan, {})) or plan
    for at, (name, size) in enumerate(resizing.sizes(plan).items()):
        small = _SMALL_SIZES[at % len(_SMALL_SIZES)]
        if name in plan.case.axes or size > max(_SMALL_SIZES):
            tries = (_planned(resizing.resized(plan, {name: tried})) for tried in (small, small + 16))
            plan = next((candidate for candidate in tries if candidate and _has_outputs(candidate)), plan)
    return plan


def _large_together(plan: Plan, names: list[str]) -> list[Case]:
    """Return cases in which all dimensions are large.

    Each runs through the sizes in its own order, so that remainders mix.
    """
    sizes, count = _LARGE_TOGETHER, len(_LARGE_TOGETHER)
    choices = [
        {name: sizes[(step * (2 * at + 1) + 5 * at) % count] for at, name in enumerate(names)}
        for step in range(count)
    ]
    plans = filter(None, (_planned(resizing.resized(plan, choice)) for choice in choices))
    return [large.case for large in sorted(plans, key=lambda large: large.size) if large.size <= _MOST_BYTES]


def series(plan: Plan) -> Iterator[EdgeSeries]:
    """List the edges of a plan that is at its smallest. A size that fails would fail with any values."""
    names, usual = list(resizing.sizes(plan)), Edge(keeps_denormals=special_values.is_exact(plan))
    sizes = _SIZES if len(names) == 1 else _SIZES_AMONG_OTHERS

    resized = functools.cache(lambda name, size: resizing.resized(plan, {name: size}))

    def at_sizes(name: str | None, chosen: Sequence[int], edge: Edge, mark: dict[str, str]) -> list[Case]:
        cases = [resized(name, size) for size in chosen] if name else [plan.case]
        return [dataclasses.replace(case, axes=case.axes | mark, edge=edge) for case in cases]

    def probed(probes: Sequence[int], edge: Edge, mark: dict[str, str], group: str) -> EdgeSeries:
        last = names[-1] if names else None
        return EdgeSeries(at_sizes(last, sizes[1:], edge, mark), at_sizes(last, probes, edge, mark), group)

    for name in names:
        yield EdgeSeries(
            at_sizes(name, sizes[1:] if plan.case.recipe.model.generator else sizes, usual, {}), []
        )
    if len(names) > 1:
        yield EdgeSeries([dataclasses.replace(case, edge=usual) for case in _large_together(plan, names)], [])
    alignments: dict[Alignment, Sequence[int]] = {Alignment.UNALIGNED: (1, 257)}
    if os.name == "posix":
        alignments |= {Alignment.GUARDED_END: _GUARDED_SIZES, Alignment.GUARDED_START: _GUARDED_SIZES}
    for alignment, probes in alignments.items():
        yield probed(
            probes, dataclasses.replace(usual, alignment=alignment), {"buffers": alignment.value}, "buffers"
        )
    for tensor in plan.inputs:
        for word, value in special_values.of(tensor, plan).items():
            for index, (every, probes) in _SPREADS.items():
                edge = dataclasses.replace(usual, special=Special(tensor.name, value, every))
                yield probed(probes, edge, {tensor.name + index: word}, f"{tensor.name}={word}")


def is_possible(case: Case) -> bool:
    """Tell whether an edge's sizes are valid.

    An empty input is valid only if the outputs are empty too, since ONNX may leave a reduction of nothing
    open.
    """
    plan = _planned(case)
    if plan is None or all(math.prod(tensor.shape) for tensor in plan.inputs):
        return _has_outputs(plan)
    takes_a_mean = any(op.endswith("Normalization") for op in special_values.operators(plan))
    return not takes_a_mean and all(0 in (plan.type_of(name)[1] or ()) for name in plan.outputs)


def is_defined(staged: Staged) -> bool:
    """Tell whether a reference runs an edge, and meets no invalid operation such as inf - inf, which ONNX
    leaves open.
    """
    special = staged.workload.plan.case.edge.special
    handles = [
        output["tensor"]
        for expectation in staged.expected.values()
        for output in expectation.sets[0]
        if output["tensor"]
    ]
    if not handles or special is None or math.isnan(special.value):
        return bool(handles)
    if math.isfinite(special.value) and elementwise.of(staged.workload.plan):  # such as the Log of -100
        return True
    floats = (tensors.view(handle) for handle in handles if tensors.is_inexact(handle["dtype"]))
    return not any(np.isnan(array).any() for array in floats)


def as_failure(finding: Finding, edge: Edge) -> Finding:
    """Report a wrong output or a crash as a failure at this edge.

    Beside a guard page, a crash has one cause.
    """
    side = {Alignment.GUARDED_END: "past the end", Alignment.GUARDED_START: "before the start"}.get(
        edge.alignment
    )
    cause = f"it reads or writes {side} of a tensor: " if side and finding.verdict == Status.ERROR else ""
    return dataclasses.replace(
        finding,
        verdict=OutputVerdict.REVIEW,
        is_edge=True,
        reason=cause + finding.reason,
        full_reason=finding.full_reason and cause + finding.full_reason,
    )
