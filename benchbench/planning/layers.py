"""Turns the case of a whole model into cases of its layers, for `--layers`."""

import dataclasses
from collections.abc import Sequence

from .. import models
from ..common import limits
from ..common.axes import LAYER_AXES, WHOLE_MODEL, Axes, AxisValues, label, matches
from ..common.errors import BenchbenchError, suggest
from ..machine import cache_size
from ..machine.placement import Placement
from ..models import layers, single_node
from ..options.settings import Settings, SweepOptions, TimeoutOption, TimingOptions
from ..results.process_run import LayerTally
from ..runtimes.runtime_spec import RuntimeSpec
from ..scenario.cases import Case
from ..scenario.schema import Model, Recipe
from .capture import CannotCut, Captured, capture

# Smaller weights stay warm. Fetching them takes less time than a cold cache adds to the call from Python.
_LEAST_COLD_BYTES = 64 << 10


def _captured(case: Case, runtimes: Sequence[RuntimeSpec], timeout_s: float) -> Captured:
    """Run a case's model with every tensor as an output, or say why it cannot be cut."""
    if taken := [axis for axis in LAYER_AXES if axis in case.axes]:
        raise BenchbenchError(f"--layers: {case.source} has an axis '{taken[0]}' already. Rename it.")
    try:
        return capture(models.plan(case), runtimes, timeout_s)
    except CannotCut as obstacle:
        raise BenchbenchError(f"--layers: {case.source}: {obstacle}") from None


def _case_of_node(whole: Case, model: Captured, at: int, axes: Axes, count: int) -> Case:
    """Make the case of one node. It has the scenario's [check] table, without the golden files."""
    table = Model(op=model.subgraphs.nodes[at].op_type, custom_ops=whole.recipe.model.custom_ops)
    return dataclasses.replace(
        whole,
        axes=whole.axes | axes,
        recipe=Recipe(model=table, check=whole.recipe.check.model_copy(update={"expected": {}})),
        layer_count=count,
        cut=single_node.cut(model.subgraphs, at, model.fingerprint, model.text_fingerprint),
    )


def _standing_alone(whole: Case, model: Captured, nodes: list[int]) -> list[int]:
    found = [at for at in nodes if layers.can_stand_alone(model.subgraphs, at)]
    if not found:
        raise BenchbenchError(
            f"--layers: {whole.source} has no node that does work on plain tensors. Remove --layers."
        )
    return found


def _to_time(whole: Case, model: Captured) -> list[Case]:
    """Return the whole model's case, and then one for each distinct layer that does real work."""
    total, idle = len(model.subgraphs.nodes), layers.idle_nodes(model.subgraphs)
    nodes = _standing_alone(whole, model, [at for at in range(total) if at not in idle])
    tally = LayerTally(working=total - len(idle), idle=len(idle), uncut=total - len(idle) - len(nodes))
    return [
        dataclasses.replace(whole, axes=whole.axes | WHOLE_MODEL, layer_tally=tally),
        *(
            _case_of_node(
                whole, model, layer.nodes[0], {"op": layer.op, "layer": layer.name}, len(layer.nodes)
            )
            for layer in layers.distinct(model.subgraphs, nodes)
        ),
    ]


def _to_check(whole: Case, model: Captured) -> list[Case]:
    """Return the whole model's case, and then one for each node, in the order of the graph."""
    graph = model.subgraphs
    with_inputs = [at for at, reads in enumerate(graph.reads) if reads]
    nodes = _standing_alone(whole, model, with_inputs)
    if len(nodes) > limits.CASES:
        raise BenchbenchError(
            f"--layers: {whole.source} has {len(nodes):,} nodes, and the limit is {limits.CASES:,}. "
            "Export it with fewer blocks."
        )
    layer_of = {at: layer for layer in layers.distinct(graph, nodes) for at in layer.nodes}
    tally = LayerTally(working=len(with_inputs), idle=0, uncut=len(with_inputs) - len(nodes))
    return [
        dataclasses.replace(whole, axes=whole.axes | WHOLE_MODEL, layer_tally=tally),
        *(
            _case_of_node(
                whole, model, at, {"op": layer.op, "layer": layer.name, "node": graph.nodes[at].name}, 1
            )
            for at, layer in sorted(layer_of.items())
        ),
    ]


def _with_cold_weights(cases: list[Case], settings: Settings, threads: int) -> list[Case]:
    """Make the layers with weights cold, if the model does not fit the cache and --cache is not given.

    On several threads they stay warm, since most runtimes have no cold time there.
    """
    whole, *of_layers = cases
    placement = Placement.find(settings.cpu_list, settings.pin)
    cache = cache_size.of_cpus(placement.cpus(threads))
    if cache and models.plan(whole).size <= cache:
        return cases
    if cache and threads == 1 and not settings.cache_states and not settings.profile:
        of_layers = [
            dataclasses.replace(
                case, is_cold=case.cut is not None and case.cut.constant_bytes >= _LEAST_COLD_BYTES
            )
            for case in of_layers
        ]
    assert whole.layer_tally
    tally = whole.layer_tally.copy()
    tally["may_exceed_cache"] = True
    return [dataclasses.replace(whole, layer_tally=tally), *of_layers]


def with_layers(
    cases: list[Case], runtimes: Sequence[RuntimeSpec], options: SweepOptions, threads: int
) -> list[Case]:
    """Give each case of a scenario its layers. `threads` holds for the cases that have no threads axis."""
    assert isinstance(options, TimeoutOption)
    found: list[Case] = []
    for case in cases:
        if isinstance(options, TimingOptions):
            timed = _to_time(case, _captured(case, runtimes, options.timeout_s))
            most = max(case.threads or threads, *(runtime.threads or 1 for runtime in runtimes))
            found += _with_cold_weights(timed, Settings.from_options(options), most)
        else:
            found += _to_check(case, _captured(case, runtimes, options.timeout_s))
    return found


def selected(cases: list[Case], select: AxisValues) -> list[Case]:
    """Keep the whole models, and the layers that a selection of `op`, `layer` or `node` names."""
    for axis, values in select.items():
        known = [label(case.axes[axis]) for case in cases if axis in case.axes]
        for value in values:
            if not any(matches(case.axes, {axis: [value]}) for case in cases):
                raise BenchbenchError(
                    f"--select: {cases[0].source} has no layer with {axis}={label(value)}. "
                    f"{suggest(label(value), known)}"
                )
    if not any(matches(case.axes, select) for case in cases):
        raise BenchbenchError(f"--select: no layer of {cases[0].source} has all that. Select less narrowly.")
    return [case for case in cases if case.layer_tally or matches(case.axes, select)]
