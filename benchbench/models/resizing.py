"""Finds the sizes of a case that can be varied, and the case at other sizes."""

import dataclasses
from collections.abc import Mapping

from ..scenario.cases import Case
from . import graph
from .dimensions import Dimensions
from .plan import Plan


def _names_in_shapes(plan: Plan) -> dict[str, list[str]]:
    """Name each dimension of each input of an operator whose values fit any size.

    A dimension is named by its axis. Those that are written as equal numbers share the name of the first.
    """
    names: dict[str, list[str]] = {}
    by_size: dict[int, str] = {}
    for tensor in plan.inputs:
        if tensor.spec.given(("values", "file")):
            continue
        written = plan.case.written_shapes.get(tensor.name)
        references = (
            written if isinstance(written, list) and len(written) == len(tensor.shape) else tensor.shape
        )
        names[tensor.name] = [
            reference[1:].strip()
            if isinstance(reference, str) and reference.startswith("$")
            else by_size.setdefault(size, f"{tensor.name}.shape[{at}]")
            for at, (reference, size) in enumerate(zip(references, tensor.shape, strict=True))
        ]
    return names


def _names(plan: Plan) -> Mapping[str, list[str] | list[str | int] | None]:
    model = plan.case.recipe.model
    if model.op is not None:
        return _names_in_shapes(plan)
    if model.generator:
        return {plan.inputs[0].name: ["batch"]} if "batch" in model.known_keys() else {}
    dimensions = Dimensions(graph.source(plan.case))
    return {
        name: [dim if dim in dimensions.free else 0 for dim in dims or ()]
        for name, dims in dimensions.of_inputs.items()
    }


def sizes(plan: Plan) -> dict[str, int]:
    names = _names(plan)
    return {
        name: size
        for tensor in plan.inputs
        for name, size in zip(names.get(tensor.name) or (), tensor.shape, strict=False)
        if isinstance(name, str)
    }


def resized(plan: Plan, new: dict[str, int]) -> Case:
    """Return the case at other sizes, with one set of inputs and no golden outputs.

    Its axes get those sizes too.
    """
    case, recipe, names = plan.case, plan.case.recipe, _names(plan)
    inputs = {name: table.model_copy(update={"rotate": None}) for name, table in recipe.inputs.items()}
    for name, table in inputs.items():
        if table.shape and names.get(name) and not recipe.model.generator:
            pairs = zip(names[name] or (), table.shape, strict=True)
            inputs[name] = table.model_copy(
                update={"shape": [new.get(str(dim), size) for dim, size in pairs]}
            )
    changes: dict[str, object] = {"test_data": None}
    if recipe.model.op is None:
        changes |= new if recipe.model.generator else {"dims": recipe.model.dims | new}
    updates = {
        "inputs": inputs,
        "model": recipe.model.model_copy(update=changes),
        "check": recipe.check.model_copy(update={"expected": {}}),
        "rotate": 1,
    }
    return dataclasses.replace(case, axes=case.axes | new, recipe=recipe.model_copy(update=updates))
