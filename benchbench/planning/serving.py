"""Sets up cases as a server meets them: with several callers, a cold cache, or their shapes mixed."""

import dataclasses
from collections import defaultdict

from .. import models
from ..common.errors import BenchbenchError
from ..scenario.cases import Case
from ..scenario.schema import Input
from .sweeps import PlannedCase

_DISTINCT_CALLERS = 4  # that get values of their own, so that an answer which goes astray is seen


def with_callers(cases: list[Case], counts: list[int]) -> list[Case]:
    """Give each case each count of callers. Several counts make an axis."""
    if len(counts) > 1 and any("callers" in case.axes for case in cases):
        raise BenchbenchError(f"--callers: {cases[0].source} has an axis of that name already. Rename it.")
    found = []
    for case in cases:
        has_files = case.recipe.model.test_data or any(table.file for table in case.recipe.inputs.values())
        for count in counts:
            sets = case.recipe.rotate if has_files else max(case.recipe.rotate, min(count, _DISTINCT_CALLERS))
            axes = case.axes | {"callers": count} if len(counts) > 1 else case.axes
            recipe = case.recipe.model_copy(update={"rotate": sets})
            found.append(dataclasses.replace(case, axes=axes, recipe=recipe, callers=count))
    return found


def with_cache(cases: list[Case], states: list[str]) -> list[Case]:
    """Give each case each state of the cache. Both states make an axis."""
    if len(states) > 1 and any("cache" in case.axes for case in cases):
        raise BenchbenchError(f"--cache: {cases[0].source} has an axis of that name already. Rename it.")
    return [
        dataclasses.replace(
            case, axes=case.axes | {"cache": state} if len(states) > 1 else case.axes, is_cold=state == "cold"
        )
        for case in cases
        for state in states
    ]


def with_open_shapes(case: Case) -> Case:
    """Give symbolic dimensions to a model that benchbench builds. A user's model keeps those that it has."""
    if case.recipe.model.file or case.recipe.model.text:
        return case
    tables = {name: case.recipe.inputs.get(name, Input()) for name in models.input_names(case)}
    inputs = {
        name: table if table.constant or table.omit else table.model_copy(update={"dynamic": True})
        for name, table in tables.items()
    }
    return dataclasses.replace(case, recipe=case.recipe.model_copy(update={"inputs": inputs}))


def _model(planned: PlannedCase) -> str:
    """Return a text that is equal for cases that one loaded model can take."""
    plan = models.plan(planned.case)
    inputs = [
        (
            tensor.name,
            tensor.dtype,
            (tensor.spec, tensor.shape)
            if tensor.constant or tensor.spec.dynamic is False
            else len(tensor.shape),
        )
        for tensor in plan.inputs
    ]
    return repr([planned.case.recipe.model.model_dump(exclude={"dims", "batch"}), inputs, planned.threads])


def mixed(cases: list[PlannedCase]) -> list[PlannedCase]:
    """Give each case the other cases of its model, in the order in which they follow it."""
    groups = defaultdict(list)
    for planned in cases:
        groups[_model(planned)].append(planned)
    if len(groups) == len(cases):
        raise BenchbenchError(
            f"--shapes mixed: no two cases of {cases[0].case.source} share a model. "
            "Sweep the shape of an input that is not constant, as in --select batch=1,8."
        )
    found = {}
    for group in groups.values():
        for at, planned in enumerate(group):
            others = tuple(planned.case for planned in group[at + 1 :] + group[:at])
            found[planned.case.name] = dataclasses.replace(
                planned, others=others, size=sum(planned.size for planned in group)
            )
    return [found[planned.case.name] for planned in cases]
