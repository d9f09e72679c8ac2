"""A runtime that differs from one reference is not yet wrong: the reference may be."""

import dataclasses
import itertools

from ..runtimes.runtime_spec import RuntimeSpec
from ..worker import accuracy, tensors
from ..worker.protocol import Difference, Tolerances
from .expected import Consensus, Dispute, ExpectedOutputs
from .references import ComputedOutputs


def difference(
    given: ComputedOutputs, reference: ComputedOutputs, output: str, tolerances: Tolerances
) -> Difference | None:
    """None if the two agree on that output."""
    for got, want in zip(given.tensors(output), reference.tensors(output), strict=True):
        if got.keys() != want.keys():
            return Difference(problem=f"{len(got)} tensors, expected {len(want)}")
        for name in want:
            found = accuracy.compare(tensors.view(got[name]), tensors.view(want[name]), tolerances)
            if found["problem"]:
                return found
    return None


def _consensus(
    expected_outputs: ExpectedOutputs, runtime: RuntimeSpec, own: ComputedOutputs, output: str
) -> Consensus | None:
    """None if it agrees with the first reference."""
    tolerances, first = expected_outputs.tolerances(output, runtime), expected_outputs.first_outputs(runtime)
    gap = difference(own, first, output, tolerances)
    if gap is None:
        return None
    agreeing: list[ComputedOutputs] = []
    differing: list[ComputedOutputs] = []
    for other in expected_outputs.usable():
        if other is first or difference(own, other, output, tolerances):
            differing.append(other)
        elif other.family != runtime.family:  # one that shares its kernels can show it wrong, but not right
            agreeing.append(other)
    pairs = (
        (one, other)
        for one, other in itertools.combinations(differing, 2)
        if not difference(other, one, output, expected_outputs.tolerances(output))
    )
    pair = next(pairs, None)
    # A runtime file may well be calling the reference that agrees with it, so those two count once.
    if pair and not (agreeing and runtime.family):
        return Consensus(dataclasses.replace(pair[0], source=f"{pair[0].source} and {pair[1].source}"), True)
    if agreeing and not pair:
        return Consensus(agreeing[0])
    is_malformed = (
        not runtime.model
        and not expected_outputs.conforms(own, output)
        and expected_outputs.conforms(first, output)
    )
    return Consensus(first, True) if is_malformed else Consensus(own, dispute=Dispute(first.source, gap))


def find(
    expected_outputs: ExpectedOutputs, runtime: RuntimeSpec, own: ComputedOutputs
) -> dict[str, Consensus]:
    """For each output in which it differs from its first reference. Golden files are never doubted."""
    if not expected_outputs.first_outputs(runtime).outputs:
        return {}
    outputs = [
        output
        for output in expected_outputs.workload.plan.outputs
        if not all(expected_outputs.golden.tensors(output))
    ]
    return {
        output: found for output in outputs if (found := _consensus(expected_outputs, runtime, own, output))
    }
