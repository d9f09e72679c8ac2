"""Records what a results file says of the inputs that were made up."""

from ..common.axes import label
from ..results.process_run import MadeUp
from .inputs import Tensor
from .plan import Plan


def _fed(tensor: Tensor) -> str:
    spec = tensor.spec
    if tensor.thresholds:
        return "random, within the forest's thresholds"
    if spec.choice:
        return f"drawn from {len(spec.choice)} of the model's own values"
    if spec.fill is not None:
        return f"all {label(spec.fill)}" if tensor.shape else label(spec.fill)
    if spec.values is not None:
        return label(spec.values)
    if spec.integers:
        return f"random, from {spec.integers[0]} to {spec.integers[1] - 1}"
    if spec.uniform:
        return f"random, from {spec.uniform[0]:g} to {spec.uniform[1]:g}"
    return "random words" if tensor.dtype == "string" else "random, standard normal"


def flag(tensor: Tensor) -> str:
    """Return the text that would set this input after `--input`."""
    value = tensor.spec.fill if tensor.spec.values is None else tensor.spec.values
    return f"{tensor.name}={'FILE.npy' if value is None else label(value)}"


def records(plan: Plan) -> list[MadeUp]:
    """Record the made-up inputs.

    For an operator or a generator, whose scenario spells them out, only guesses are recorded.
    """
    return [
        MadeUp(
            name=tensor.name,
            dtype=tensor.dtype,
            shape=list(tensor.shape),
            fed=_fed(tensor),
            decides=tensor.decides,
            flag=flag(tensor),
        )
        for tensor in plan.inputs
        if tensor.is_made_up and (plan.source or tensor.decides)
    ]
