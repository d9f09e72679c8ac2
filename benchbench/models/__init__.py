"""From a Case to its model and inputs: first a Plan, which allocates nothing, then a Workload."""

from ..scenario.cases import Case
from . import forest, graph, operator
from .plan import Plan


def plan(case: Case) -> Plan:
    """Raises BenchbenchError for anything that is wrong with the case's recipe."""
    model = case.recipe.model
    kind = operator if model.op is not None else forest if model.generator else graph
    made: Plan = kind.plan(case)
    made.validate()
    return made
