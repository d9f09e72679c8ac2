"""Plans the model and the inputs of a case, without allocating them."""

from ..scenario.cases import Case
from . import generated, graph, operator, single_node
from .plan import Plan


def plan(case: Case) -> Plan:
    """Plan a case's model and inputs. Raises BenchbenchError for anything that is wrong with its recipe."""
    if case.cut:
        made = single_node.plan(case, case.cut)
    elif case.recipe.model.op is not None:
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
