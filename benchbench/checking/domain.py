"""Tries each runtime's elementwise function over its whole domain, for `check --accuracy`."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..common import units
from ..common.enums import FaultKind, OutputVerdict
from ..common.text import count
from ..models.building import new_model
from ..models.declarations import Declared, onnx_type
from ..models.elementwise import FLOATS, Elementwise, Operands
from ..models.inputs import Tensor
from ..models.plan import Arrays
from ..results.findings import DOMAIN, Fault, Finding
from ..runtimes.process import Failure, Worker
from ..runtimes.runtime_spec import RuntimeSpec
from ..runtimes.workload import Workload
from ..scenario.schema import Input
from ..worker import tensors
from ..worker.protocol import Apply
from . import ulp
from .domain_errors import DomainErrors
from .domain_inputs import Chunk, DomainInputs

_FAULTS = {  # by the kind, and by whether it is absent
    (FaultKind.NAN, False): "is wrongly NaN",
    (FaultKind.NAN, True): "should be NaN, and is not,",
    (FaultKind.INF, False): "is wrongly infinite",
    (FaultKind.INF, True): "should be infinite, and is not,",
    (FaultKind.RANGE, False): "is a value that the function never takes",
}


class Domain:
    """The domain of the operator in one case, and the errors that each runtime makes on it."""

    def __init__(self, operator: Elementwise, case: Workload, is_exhaustive: bool) -> None:
        plan, self.operator = case.plan, operator
        self._original, self._opsets = (
            plan,
            {opset.domain: opset.version for opset in case.model().opset_import},
        )
        self._operands = operator.operands(plan, case.fed_tensors(0))
        self._swept = [at for at in range(len(self._operands)) if self._is_swept(at)]
        dtypes = [np.asarray(self._operands[at]).dtype for at in self._swept]
        self.is_possible = bool(dtypes) and all(dtype.name in FLOATS for dtype in dtypes)
        self._inputs = DomainInputs(dtypes or [operator.dtype], is_exhaustive, operator.has_a_quick_truth)
        self._errors: dict[str, DomainErrors] = {}
        self._failures: dict[str, Failure] = {}

    def _is_swept(self, at: int) -> bool:
        """Tell whether an operand varies.

        A single number after the first operand, such as an exponent, is part of the function.
        """
        operand, names = self._operands[at], list(self.operator.node.input)
        is_a_parameter = at > 0 and operand is not None and operand.size == 1
        return operand is not None and not is_a_parameter and names.index(names[at]) == at

    @property
    def key(self) -> str:
        """Return a text that is equal for cases that differ only in their sizes and their values."""
        operands = [
            x.dtype.name if at in self._swept else repr(x)
            for at, x in enumerate(map(np.asarray, self._operands))
        ]
        return f"{self.operator.node} {operands} {self._original.tolerances(self.operator.output)}"

    def workload(self, folder: Path) -> Workload:
        """Build the operator for one chunk of inputs.

        Its operands keep their rank, which a kernel may use.
        """
        original, node, output = self._original, self.operator.node, self.operator.output
        rank = max(1, *(np.ndim(self._operands[at]) for at in self._swept))  # type: ignore[arg-type]
        shape, inputs = (1,) * (rank - 1) + (self._inputs.chunk_size,), {}
        for at, (name, operand) in enumerate(zip(node.input, self._operands, strict=True)):
            if operand is not None and name not in inputs:
                is_swept, dtype = at in self._swept, tensors.name_of(operand.dtype)
                spec = (
                    Input(fill=1) if is_swept else Input.model_construct(fill=operand.item(), constant=True)
                )
                inputs[name] = Tensor(original.case, name, dtype, shape if is_swept else operand.shape, spec)

        def build(constants: Arrays) -> onnx.ModelProto:
            graph = helper.make_graph(
                [node],
                "benchbench",
                [
                    helper.make_tensor_value_info(t.name, onnx_type(t.dtype), shape)
                    for t in inputs.values()
                    if not t.constant
                ],
                [helper.make_tensor_value_info(output, onnx_type(self.operator.dtype.name), shape)],
                [numpy_helper.from_array(array, name) for name, array in constants.items()],
            )
            return new_model(graph, self._opsets)

        outputs = {output: Declared(self.operator.dtype.name, shape)}
        plan = dataclasses.replace(
            original, inputs=list(inputs.values()), outputs=outputs, build=build, source=None, types={}
        )
        return Workload(plan, folder)

    def _try(self, chunk: Chunk, workload: Workload, workers: Mapping[str, Worker], is_counted: bool) -> None:
        """Give one chunk to each runtime that has not failed.

        A short chunk is repeated to fill the tensor.
        """
        names, shape = list(self.operator.node.input), workload.plan.outputs[self.operator.output].shape
        values = {names[at]: array for at, array in zip(self._swept, chunk, strict=True)}
        fed = {
            name: workload.store(np.resize(array, shape), f"chunk-{at}")  # type: ignore[arg-type]
            for at, (name, array) in enumerate(values.items())
        }
        going = {label: worker for label, worker in workers.items() if label not in self._failures}
        requests = {
            label: Apply(fed, str(workload.folder / f"answer-{worker.id}")) for label, worker in going.items()
        }
        for label, worker in going.items():  # they work while the truth is computed
            worker.send(requests[label])
        pieces = [(part, self._operands_of(values, part)) for part in ulp.parts(chunk[0].size)]
        truths = [self.operator.truth(operands) for _, operands in pieces]
        for label, worker in going.items():
            try:
                (handle,) = worker.answer(requests[label], worker.timeout_s).values()
            except Failure as failure:
                self._failures[label] = failure
                continue
            got = tensors.view(handle).reshape(-1)
            for (part, operands), truth in zip(pieces, truths, strict=True):
                self._errors[label].add(operands, truth, got[part], is_counted)

    def _operands_of(self, values: Arrays, part: slice) -> Operands:
        return [
            values[name][part] if name in values else None if given is None else given.reshape(-1)[:1]
            for name, given in zip(self.operator.node.input, self._operands, strict=True)
        ]

    def sweep(
        self, workload: Workload, workers: Mapping[str, Worker], progress: Callable[[float], None]
    ) -> None:
        """Try the domain on workers that have loaded the `workload`, and then look closer at the worst."""
        tolerances = self._original.tolerances(self.operator.output)
        self._errors = {label: DomainErrors(self.operator, self._swept, tolerances) for label in workers}
        for number, chunk in enumerate(self._inputs.chunks()):
            self._try(chunk, workload, workers, is_counted=True)
            progress(min(1.0, number * self._inputs.chunk_size / self._inputs.count))
        for label, errors in self._errors.items():
            for level in self._inputs.levels(max(1, len(errors.inputs_to_look_around()))):
                if centres := errors.inputs_to_look_around():
                    self._try(self._inputs.around(centres, level), workload, {label: workers[label]}, False)

    def _at(self, inputs: list[float]) -> str:
        names = [self.operator.node.input[at] for at in self._swept]
        return " and ".join(f"{name} = {x:.9g}" for name, x in zip(names, inputs, strict=True))

    def _in_words(self, fault: Fault) -> str:
        name, low, high = self.operator.node.input[self._swept[0]], f"{fault.low:.9g}", f"{fault.high:.9g}"
        where = f"at {name} = {low}" if low == high else f"for {name} from {low} to {high}"
        return f"the answer {_FAULTS[fault.kind, fault.is_absent]} {where} ({count(fault.count, 'input')})"

    def finding(self, runtime: RuntimeSpec) -> Finding:
        plan, label, output = self._original, runtime.label, self.operator.output
        if failure := self._failures.get(label):
            return self.failed(runtime, failure)
        errors, bound = self._errors[label], plan.max_ulp(output)
        problems = [self._in_words(fault) for fault in errors.faults]
        if errors.beyond_tolerance:
            problems.append(f"the answer is beyond the tolerance at {self._at(errors.beyond_tolerance)}")
        if bound is not None and errors.max_ulp > bound:
            problems.append(f"its error is up to {units.ulp(errors.max_ulp)}, above max_ulp = {bound:g}")
        verdict, worst = OutputVerdict.REVIEW if problems else OutputVerdict.PASS, errors.worst_inputs
        return Finding(
            *(plan.case.scenario, DOMAIN, label, output, verdict, "; ".join(problems)),
            checked_against="extended precision" if self.operator.dtype == np.float64 else "float64",
            max_ulp=errors.max_ulp,
            worst_input=worst[0] if len(worst) == 1 else worst or None,
            faults=errors.faults,
            function=self.name,
            dtype=self.operator.dtype.name,
            inputs_tried=self._inputs.count,
            curve=errors.curve(),
        )

    @property
    def name(self) -> str:
        return str(self.operator.node.op_type)

    def failed(self, runtime: RuntimeSpec, failure: Failure) -> Finding:
        return Finding(
            *(self._original.case.scenario, DOMAIN, runtime.label, None, failure.status, failure.reason),
            function=self.name,
            dtype=self.operator.dtype.name,
            full_reason=failure.full_reason,
        )
