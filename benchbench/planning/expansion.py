"""Works out which cases a command's options and selection make of a scenario."""

from .. import models
from ..common.axes import LAYER_AXES, AxisValues
from ..common.errors import BenchbenchError, suggest
from ..machine.placement import Placement
from ..models import graph
from ..models.dimensions import Dimensions
from ..options.settings import CallersOption, LayersOption, Settings, SweepOptions
from ..options.values import Threads
from ..results.columns import RESERVED
from ..runtimes.native import arguments
from ..runtimes.runtime_spec import RuntimeSpec
from ..scenario.cases import Case, expand
from ..scenario.scenario import Scenario
from . import layers, serving


def _cuts_models(options: SweepOptions) -> bool:
    return isinstance(options, LayersOption) and options.layers


def mixes_shapes(options: SweepOptions) -> bool:
    return isinstance(options, Settings) and options.shapes == "mixed"


def _layer_axes(scenario: Scenario, options: SweepOptions) -> tuple[str, ...]:
    return LAYER_AXES if scenario.has_layers or _cuts_models(options) else ()


def thread_counts(scenario: Scenario, options: SweepOptions) -> list[Threads]:
    return options.thread_counts or [*scenario.sweep.threads]


def _selectable(scenario: Scenario, select: AxisValues) -> list[str]:
    """Name a scenario's axes, and its model's symbolic dimensions if the selection may mean those."""
    names = [*scenario.axis_names(), "threads"]
    if select.keys() - set(names):
        case = expand(scenario, None, {axis: values for axis, values in select.items() if axis in names})[0]
        if case.recipe.model.file or case.recipe.model.text:
            names += [name for name in Dimensions(graph.source(case)).names if name not in RESERVED]
    return names


def selections(scenarios: list[Scenario], options: SweepOptions) -> list[AxisValues]:
    """Return the part of the selection that applies to each scenario. An axis that none has is refused."""
    select = options.selection
    selectable = [[*_selectable(scenario, select), *_layer_axes(scenario, options)] for scenario in scenarios]
    known = [name for names in selectable for name in names]
    if unknown := [axis for axis in select if axis not in known]:
        hint = "Add --layers." if unknown[0] in scenarios[0].layer_axes() else suggest(unknown[0], known)
        raise BenchbenchError(f"--select: {scenarios[0].source} has no axis '{unknown[0]}'. {hint}")
    return [{axis: values for axis, values in select.items() if axis in names} for names in selectable]


def cases_of(scenario: Scenario, selection: AxisValues, options: SweepOptions) -> list[Case]:
    """Expand a scenario, with the threads, callers and states of the cache that the options add."""
    threads = thread_counts(scenario, options)
    replaces_axis = bool(options.thread_counts) and "threads" in scenario.axis_names()
    if len(threads) > 1 or replaces_axis:
        placement = Placement.find(options.cpu_list, options.pin)
        counts = [placement.threads(count) if count == "all" else count for count in threads]
        selection = {**selection, "threads": selection.get("threads", [*counts])}
    of_layers = _layer_axes(scenario, options)
    cases = expand(
        scenario, options.tier, {axis: v for axis, v in selection.items() if axis not in of_layers}
    )
    if isinstance(options, CallersOption) and options.caller_counts:
        cases = serving.with_callers(cases, options.caller_counts)
    if isinstance(options, Settings) and options.cache_states:
        cases = serving.with_cache(cases, options.cache_states)
    return [serving.with_open_shapes(case) for case in cases] if mixes_shapes(options) else cases


def with_layers(
    scenario: Scenario,
    cases: list[Case],
    selection: AxisValues,
    runtimes: list[RuntimeSpec],
    options: SweepOptions,
) -> list[Case]:
    """Add the layers that --layers asks for, and keep those of all layers that are selected."""
    if not (axes := _layer_axes(scenario, options)):
        return cases
    if not scenario.has_layers:
        threads = Placement.find(options.cpu_list, options.pin).threads(thread_counts(scenario, options)[0])
        cases = layers.with_layers(cases, runtimes, options, threads)
    cases = layers.selected(cases, {axis: values for axis, values in selection.items() if axis in axes})
    for runtime in (runtime for runtime in runtimes if runtime.kernel):
        with runtime.naming():
            arguments.require_a_fit(runtime, [models.plan(case) for case in cases if case.layer_count])
    return cases
