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
