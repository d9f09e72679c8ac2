"""From a case to a plan of its model and inputs, which allocates nothing."""

from ..scenario.cases import Case
from . import generated, graph, operator
from .plan import Plan


def plan(case: Case) -> Plan:
    """Raises BenchbenchError for anything that is wrong with the case's recipe."""
    if case.recipe.model.op is not None:
        made = operator.plan(case)
    elif case.recipe.model.generator:
        made = generated.plan(case)
    else:
        made = graph.plan(case)
    made.validate()
    return made


def input_names(case: Case) -> list[str]:
    if case.recipe.model.op is not None:
        return list(case.recipe.inputs)
    if case.recipe.model.generator:
        return list(generated.blueprint_of(case).inputs)
    return [value.name for value in graph.source(case).inputs]
