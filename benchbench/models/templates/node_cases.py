"""Candidates for a scenario, from the test cases that onnx has for each operator."""

import functools
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import defs

from ... import models
from ...scenario import scenario
from ...scenario.cases import expand
from ...worker import tensors
from ..operator import default_opset
from . import tables
from .tables import SweptShapes

_COMMON = ("float32", "int64", "int32", "bool", "uint8", "int8", "string", "float16", "float64")


@dataclass(frozen=True)
class Example:
    name: str
    model: onnx.ModelProto
    inputs: list[np.ndarray]
    outputs: list[np.ndarray]  # those that are tensors

    def oddness(self) -> tuple[int, bool, int, int]:
        """Return a key by which the most ordinary example sorts first: plain values, float32, and few
        attributes.
        """
        odd = sum(map(_is_odd, [*self.inputs, *self.outputs]))
        return (
            odd,
            self.inputs[0].dtype != np.float32,
            len(self.model.graph.node[0].attribute),
            len(self.name),
        )


def _is_odd(array: np.ndarray) -> bool:
    if tensors.name_of(array.dtype) not in _COMMON or not array.size:
        return True
    return array.dtype.kind == "f" and not np.isfinite(array).all()


def _tensors(values: Sequence[object]) -> list[np.ndarray]:
    """Return the tensors among some values, leaving out sequences and optionals."""
    arrays = [onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in values]
    return [np.asarray(array) for array in arrays if isinstance(array, np.ndarray | np.generic)]


@functools.cache
def _examples() -> list[Example]:
    """Collect onnx's test cases that have one node, and only tensors as inputs."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)  # of every operator. Older releases have no default
    examples = []
    for case in cases:
        if case.model and case.data_sets and len(case.model.graph.node) == 1:
            inputs, outputs = map(list, case.data_sets[0])
            if inputs and len(_tensors(inputs)) == len(inputs):
                examples.append(Example(case.name, case.model, _tensors(inputs), _tensors(outputs)))
    return examples


def _sweeps(example: Example, has_axis: bool) -> Iterator[SweptShapes]:
    """Yield the ways to sweep an example, the most useful first: over its size, over its batch, or not at
    all.
    """
    first = example.inputs[0]
    if first.ndim and first.dtype.kind not in "OUS":
        alike = [at for at, array in enumerate(example.inputs) if array.shape == first.shape]
        if not has_axis and all(output.shape == first.shape for output in example.outputs):
            yield SweptShapes({at: ["$size"] for at in alike}, "size = [100, 10_000, 1_000_000]")
        batches = [len(first) * factor for factor in (1, 8, 64)]
        yield SweptShapes({at: ["$batch", *first.shape[1:]] for at in alike}, f"batch = {batches}")
    yield SweptShapes({}, None)


def bodies(op: str, domain: str) -> Iterator[str]:
    """Yield candidate scenarios for an operator: each example at the default opset, and then at its own."""
    has_axis = bool({"axis", "axes"} & defs.get_schema(op, domain=domain).attributes.keys())
    examples = [example for example in _examples() if example.model.graph.node[0].op_type == op]
    for example in sorted(examples, key=Example.oddness):
        graph = example.model.graph
        of_example = next(opset.version for opset in example.model.opset_import if opset.domain == domain)
        for opset in dict.fromkeys((default_opset(op, domain), of_example)):
            if not defs.has(op, opset, domain):
                continue
            schema = defs.get_schema(op, opset, domain)
            if all(attribute.name in schema.attributes for attribute in graph.node[0].attribute):
                for sweep in _sweeps(example, has_axis):
                    yield tables.node_tables(graph, schema, opset, example.inputs, sweep)


def works(text: str) -> bool:
    """Tell whether a scenario can be built, and onnx.reference either runs its two smallest cases or lacks
    the operator.
    """
    from onnx.reference import ReferenceEvaluator

    try:
        plans = [models.plan(case) for case in expand(scenario.parse(text, "new", "new", Path()))]
        for plan in plans[:2]:
            assert plan.build
            model = plan.build({tensor.name: tensor.values() for tensor in plan.inputs if tensor.constant})
            feeds = {tensor.name: tensor.values() for tensor in plan.inputs if not tensor.constant}
            with warnings.catch_warnings(action="ignore"):
                outputs = _tensors(list(ReferenceEvaluator(model).run(None, feeds)))
            if any(output.dtype == np.float32 and np.isnan(output).any() for output in outputs):
                return False
    except Exception as error:  # the evaluator raises whatever numpy does
        return isinstance(error, NotImplementedError)
    return True
