"""Finds the outputs that each runtime must give for one case, from something that is independent of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..common.errors import BenchbenchError
from ..common.text import sentence
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.workload import Workload
from ..worker import accuracy, tensors
from ..worker.protocol import Difference, Expected, Outputs, Tolerances
from . import reach
from .references import ComputedOutputs, References, evaluated, golden, runtimes_for


@dataclass(frozen=True)
class Dispute:
    """A runtime and a reference differ over an output, and nothing can say which is right."""

    source: str
    difference: Difference


@dataclass(frozen=True)
class Consensus:
    """What all the references together say of one output."""

    computed: ComputedOutputs  # that it is checked against from now on. In a dispute, the runtime's own
    is_wrong: bool = False
    dispute: Dispute | None = None


@dataclass(frozen=True)
class Expectation:
    sets: list[list[Expected]]  # for each set of inputs
    why_unchecked: str  # why some output has nothing to be checked against
    disputes: dict[str, Dispute] = field(default_factory=dict)  # by the name of a tensor

    @property
    def tensors(self) -> Outputs:
        return [
            {output["name"]: output["tensor"] for output in outputs if output["tensor"]}
            for outputs in self.sets
        ]


def _layout(computed: ComputedOutputs) -> dict[str, tuple[str, list[int]]]:
    return {name: (handle["dtype"], handle["shape"]) for name, handle in computed.outputs[0].items()}


class ExpectedOutputs:
    """The expected outputs of one case.

    Each reference is asked once, and only when its outputs are needed.
    """

    def __init__(self, workload: Workload, runtimes: list[RuntimeSpec], references: References) -> None:
        self.workload, self._plan, self.references = workload, workload.plan, references
        self.golden = golden(workload)
        self._evaluated = [evaluated(workload)] if self._plan.evaluate and self._needs_references else []
        self.original = next((runtime for runtime in runtimes if runtime.is_original), None)
        self._independent = runtimes_for(workload, runtimes)
        self._computed: dict[str, ComputedOutputs] = {}
        self.reach: Outputs = []  # it is measured only once an output needs more than its own size allows

    @property
    def _needs_references(self) -> bool:
        return not all(all(self.golden.tensors(output)) for output in self._plan.outputs)

    def computed(self, reference: RuntimeSpec) -> ComputedOutputs:
        if reference.label not in self._computed:
            self._computed[reference.label] = self.references.ask(reference, self.workload)
        return self._computed[reference.label]

    def conforms(self, computed: ComputedOutputs, output: str) -> bool:
        """Tell whether an output has the type and the shape that the model declares."""
        declared, handle = self._plan.outputs[output], computed.outputs[0].get(output)
        if handle is None:
            return declared.dtype is None
        return declared.admits(handle["dtype"], handle["shape"])

    def _is_usable(self, computed: ComputedOutputs) -> bool:
        """Tell whether a reference's outputs count.

        They may contradict the model only if a second reference does the same.
        """
        if not computed.outputs:
            return False
        if all(self.conforms(computed, output) for output in self._plan.outputs):
            return True
        others = (other for other in map(self.computed, self._independent) if other is not computed)
        return any(other.outputs and _layout(other) == _layout(computed) for other in others)

    def usable(self, outside: str | None = None) -> Iterator[ComputedOutputs]:
        """Yield the outputs of each reference that counts, except for those of the family `outside`."""
        yield from self._evaluated
        all_computed = (
            self.computed(reference) for reference in self._independent if reference.family != outside
        )
        yield from filter(self._is_usable, all_computed)

    def first_reference(self) -> RuntimeSpec | None:
        """Return the first runtime that can run the model."""
        return next((reference for reference in self._independent if self.computed(reference).outputs), None)

    def first_outputs(self, runtime: RuntimeSpec) -> ComputedOutputs:
        if not self._needs_references:
            return ComputedOutputs("")
        if self.original and not (computed := self.computed(self.original)).outputs:
            raise BenchbenchError(
                f"--original: it cannot run case {self._plan.case.name}: {sentence(computed.failure)}"
            )
        if self._plan.is_random:
            return ComputedOutputs("", why_not="its outputs are random")
        if self.original:
            return self.computed(self.original)
        if usable := next(self.usable(outside=runtime.family), None):
            return usable
        all_computed = [
            self.computed(reference) for reference in self._independent if reference.family != runtime.family
        ]
        reasons = ", ".join(
            f"{computed.source}: {computed.why_not or 'contradicts the declared shape or type'}"
            for computed in all_computed
        )
        return ComputedOutputs(
            "", why_not=f"nothing independent can run it ({reasons}). Give [check.expected]"
        )

    def tolerances(self, output: str, runtime: RuntimeSpec | None = None) -> Tolerances:
        """Return an output's tolerances for a runtime.

        One that runs a variant of the model has that variant's arithmetic and types.
        """
        found = self._plan.tolerances(output)
        if variant := self.workload.variant(runtime) if runtime else None:
            found["rounding"] = max(found["rounding"], variant.rounding.share)
            found["is_quantized"] |= variant.rounding.is_quantized
            if dtype := variant.outputs.get(output):
                found["dtype"] = dtype
        return found

    def measure_reach(self, expected: Outputs) -> None:
        """Measure the reach of these outputs' elements, unless that has been done."""
        self.reach = self.reach or reach.measure(self.workload, expected, self.references)

    def reach_of(self, input_set: int, name: str) -> np.ndarray | None:
        handle = self.reach[input_set].get(name) if self.reach else None
        return tensors.view(handle) if handle else None

    def difference(
        self,
        given: ComputedOutputs,
        reference: ComputedOutputs,
        output: str,
        runtime: RuntimeSpec | None = None,
    ) -> Difference | None:
        """Return how two answers differ in one output, or None if they agree within `runtime`'s tolerance."""
        pairs = zip(given.tensors(output), reference.tensors(output), strict=True)
        for input_set, (got, want) in enumerate(pairs):
            if got.keys() != want.keys():
                return Difference(problem=f"{len(got)} tensors, expected {len(want)}")
            for name in want:
                arrays = tensors.view(got[name]), tensors.view(want[name])
                found = accuracy.compare(
                    *arrays, self.tolerances(output, runtime), self.reach_of(input_set, name)
                )
                if found["problem"]:
                    return found
        return None

    def expect(self, runtime: RuntimeSpec, consensuses: Mapping[str, Consensus]) -> Expectation:
        """Return the outputs that a runtime must give.

        A golden file comes before any reference. `consensuses` are by output.
        """
        first, disputes = self.first_outputs(runtime), {}
        sets: list[list[Expected]] = [[] for _ in self.golden.outputs]
        for output in self._plan.outputs:
            found, tolerances = consensuses.get(output, Consensus(first)), self.tolerances(output, runtime)
            for number, expected in enumerate(sets):
                computed = self.golden if self.golden.tensors(output)[number] else found.computed
                if not computed.outputs:
                    expected.append(Expected(name=output, tensor=None, source=None, tolerances=tolerances))
                    continue
                for name, tensor in computed.tensors(output)[number].items():
                    wanted = Expected(name=name, tensor=tensor, source=computed.source, tolerances=tolerances)
                    if found.dispute and computed is not self.golden:
                        disputes[name] = found.dispute
                        wanted["tensor"] = wanted["source"] = None
                    expected.append(wanted)
        return Expectation(sets, first.why_not, disputes)
