"""Names the inputs that may have made a call fail."""

import re
import shlex

from ..common.enums import Status
from ..common.text import sentence
from ..models import made_up
from ..models.inputs import Tensor
from ..models.plan import Plan
from ..runtimes.process import Failure
from ..worker.protocol import NO_SUPPORT
from ..worker.tensors import is_inexact

_OUT_OF_RANGE = re.compile(r"out of (\w+ )?(bounds|range)|must be within", re.IGNORECASE)
_MOST_NAMED = 4


def _made_up_causes(plan: Plan, reason: str) -> list[Tensor]:
    """List the made-up inputs that reach the failing node, if the message names it.

    Floats are left out, since they suit nearly any node.
    """
    assert plan.flow
    words = set(re.findall(r"[^\s'\"]+", reason)) | set(re.findall(r"\w+", reason))
    failing = [node for node in plan.flow.nodes if node.name in words]
    if not failing:
        failing = [node for node in plan.flow.nodes if node.op_type in words]
    odd = [
        tensor
        for tensor in plan.inputs
        if tensor.is_made_up and (tensor.decides or not is_inexact(tensor.dtype))
    ]
    if not failing:
        return odd
    taken = {name for node in failing for name in node.input}
    return [tensor for tensor in odd if taken & plan.flow.reached(tensor.name)]


def _advice(failure: Failure, plan: Plan) -> str:
    """Say which inputs to change after a failure in a call, if any are suspect."""
    if failure.status == Status.TIMEOUT:
        causes = [tensor for tensor in plan.inputs if tensor.decides]
    elif failure.status == Status.ERROR and plan.flow:
        causes = _made_up_causes(plan, failure.full_reason)
    else:
        causes = []
    if causes := causes[:_MOST_NAMED]:
        names = " and ".join(f"'{tensor.name}'" for tensor in causes)
        flags = shlex.join(word for tensor in causes for word in ("--input", made_up.flag(tensor)))
        return f"The values made up for {names} may be the cause. Give others, in place of: {flags}"
    indices = [tensor for tensor in plan.inputs if "int" in tensor.dtype]
    if failure.status != Status.ERROR or not indices or not _OUT_OF_RANGE.search(failure.full_reason):
        return ""
    keys = " and ".join(f"[inputs.{tensor.name}]" for tensor in indices[:_MOST_NAMED])
    return f"An index is out of range: check the range of {keys}, such as integers = [0, 5]"


def with_likely_cause(failure: Failure, plan: Plan, is_loaded: bool) -> Failure:
    """Add to a failure's reasons whatever the model shows of its cause."""
    reasons = [failure.reason, failure.full_reason]
    if failure.reason == NO_SUPPORT and plan.flow:
        named = set(re.findall(r"\w+", failure.full_reason)) & {node.op_type for node in plan.flow.nodes}
        if named:
            reasons[0] += f"'s {' and '.join(sorted(named)[:_MOST_NAMED])}"
    elif is_loaded and (advice := _advice(failure, plan)):
        reasons = [f"{sentence(reason)} {advice}" for reason in reasons]
    return Failure(failure.status, reasons[0], reasons[1])
