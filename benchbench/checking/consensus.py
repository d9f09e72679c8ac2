"""Asks all the references about a runtime that differs from the first, since that one may be wrong."""

import dataclasses
import itertools
import math
from collections.abc import Sequence

from ..runtimes.runtime_spec import RuntimeSpec
from ..worker.protocol import Difference
from .expected import Consensus, Dispute, ExpectedOutputs
from .references import ComputedOutputs

_FAR_BEYOND = 10  # times the gap between two references


def _both_contradict(
    expected: ExpectedOutputs, pair: Sequence[ComputedOutputs], errors: Sequence[Difference], output: str
) -> bool:
    """Tell whether two references agree, or are far nearer to each other than a runtime is to either."""
    gap = expected.difference(pair[1], pair[0], output)
    nearest = min(error.get("max_error", math.inf) for error in errors)
    return gap is None or _FAR_BEYOND * gap.get("max_error", math.inf) < nearest


def _consensus(
    expected: ExpectedOutputs, runtime: RuntimeSpec, answer: ComputedOutputs, output: str
) -> Consensus | None:
    """Ask all the references about one output. Returns None if the runtime agrees with the first."""
    first = expected.first_outputs(runtime)
    gap = expected.difference(answer, first, output, runtime)
    if gap is None:
        return None
    agreeing: list[ComputedOutputs] = []
    differing: list[tuple[ComputedOutputs, Difference]] = []
    for other in expected.usable():
        if error := expected.difference(answer, other, output, runtime):
            differing.append((other, error))
        elif other.family != runtime.family:  # one that shares its kernels can show it wrong, but not right
            agreeing.append(other)
    pairs = (
        (computed, other)
        for (computed, error), (other, other_error) in itertools.combinations(differing, 2)
        if _both_contradict(expected, (computed, other), (error, other_error), output)
    )
    pair = next(pairs, None)
    # A runtime file may well be calling the reference that agrees with it, so those two count once.
    if pair and not (agreeing and runtime.family):
        return Consensus(dataclasses.replace(pair[0], source=f"{pair[0].source} and {pair[1].source}"), True)
    if agreeing and not pair:
        return Consensus(agreeing[0])
    is_malformed = (
        not runtime.model and not expected.conforms(answer, output) and expected.conforms(first, output)
    )
    if is_malformed or (gap.get("false_nans") and not agreeing):
        return Consensus(first, True)
    return Consensus(answer, dispute=Dispute(first.source, gap))


def find(
    expected_outputs: ExpectedOutputs, runtime: RuntimeSpec, answer: ComputedOutputs
) -> dict[str, Consensus]:
    """Ask the references about each output in which a runtime differs from the first.

    Golden files are never doubted.
    """
    if not expected_outputs.first_outputs(runtime).outputs:
        return {}
    outputs = [
        output
        for output in expected_outputs.workload.plan.outputs
        if not all(expected_outputs.golden.tensors(output))
    ]
    return {
        output: found
        for output in outputs
        if (found := _consensus(expected_outputs, runtime, answer, output))
    }
