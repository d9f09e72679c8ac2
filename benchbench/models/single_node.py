"""Cuts one node out of a model, with the operator's own names for its tensors, and plans it as a case."""

from collections.abc import Sequence

import onnx
from onnx import defs, numpy_helper

from ..scenario.cases import Case, CutNode
from ..scenario.schema import Input
from ..worker import tensors
from . import arithmetic, flow, work
from .declarations import Declared, Types
from .inputs import Tensor
from .plan import Arrays, Plan
from .subgraphs import Subgraphs

_VARIADIC = defs.OpSchema.FormalParameterOption.Variadic


def opset_of(model: onnx.ModelProto, node: onnx.NodeProto) -> int:
    domain = node.domain.removesuffix("ai.onnx")
    versions = (
        opset.version for opset in model.opset_import if opset.domain.removesuffix("ai.onnx") == domain
    )
    return next(versions, 1)


def _formal_name(formal: Sequence[defs.OpSchema.FormalParameter], position: int, otherwise: str) -> str:
    if not formal:
        return f"{otherwise}_{position}"
    parameter = formal[min(position, len(formal) - 1)]
    return f"{parameter.name}_{position}" if parameter.option == _VARIADIC else parameter.name


def _renamed(subgraphs: Subgraphs, at: int) -> tuple[list[str], list[str]]:
    """Return a node's inputs and outputs under the operator's own names. An omitted one stays empty.

    A node with a subgraph keeps its names, since the subgraph may use them.
    """
    node = subgraphs.nodes[at]
    if any(flow.subgraphs(node)):
        return list(node.input), list(node.output)
    place = node.op_type, opset_of(subgraphs.model, node), node.domain.removesuffix("ai.onnx")
    schema = defs.get_schema(*place) if defs.has(*place) else None
    inputs, outputs = (
        [name and _formal_name(formal, position, side) for position, name in enumerate(names)]
        for names, formal, side in (
            (node.input, schema.inputs if schema else (), "input"),
            (node.output, schema.outputs if schema else (), "output"),
        )
    )
    return inputs, [f"{name}_out" if name and name in inputs else name for name in outputs]


def input_names(subgraphs: Subgraphs, at: int) -> dict[str, str]:
    """Map the name that each input has once the node is cut out to the name that it has in the model."""
    node = subgraphs.nodes[at]
    own = dict(zip(_renamed(subgraphs, at)[0], node.input, strict=True))
    of_subgraphs = {name: name for name in subgraphs.reads[at] if name not in node.input}
    return {new: old for new, old in (own | of_subgraphs).items() if new}


def cut(subgraphs: Subgraphs, at: int, fingerprint: str, text_fingerprint: str | None) -> CutNode:
    """Cut out a node that can stand alone. If all its inputs are constants, the first is fed."""
    node = onnx.NodeProto()
    node.CopyFrom(subgraphs.nodes[at])
    node.input[:], node.output[:] = _renamed(subgraphs, at)
    inputs = input_names(subgraphs, at)
    outputs = {new: old for new, old in zip(node.output, subgraphs.nodes[at].output, strict=True) if new}
    constants = [new for new, old in inputs.items() if subgraphs.is_constant(old)]
    results = {new: subgraphs.value(old) for new, old in outputs.items()}
    return CutNode(
        subgraphs.model_of([node], inputs, outputs),
        {new: subgraphs.value(old) for new, old in inputs.items()},
        frozenset(constants[1:] if len(constants) == len(inputs) else constants),
        {name: (tensors.name_of(array.dtype), array.shape) for name, array in results.items()},
        fingerprint,
        text_fingerprint,
    )


def plan(case: Case, node: CutNode) -> Plan:
    inputs = [
        Tensor(
            case,
            name,
            tensors.name_of(array.dtype),
            array.shape,
            Input(constant=name in node.constants),
            array.shape,
            stored=array,
        )
        for name, array in node.inputs.items()
    ]
    types: Types = {tensor.name: (tensor.dtype, tensor.shape) for tensor in inputs}
    types |= node.outputs

    def build(constants: Arrays) -> onnx.ModelProto:
        model = onnx.ModelProto()
        model.CopyFrom(node.outline)
        del model.graph.input[:]
        model.graph.input.extend(value for value in node.outline.graph.input if value.name not in constants)
        model.graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in constants.items())
        return model

    small = {tensor.name: tensor.values() for tensor in inputs if tensor.constant and tensor.is_small_literal}
    uses = flow.Flow(build(small).graph)
    return Plan(
        case,
        inputs,
        {name: Declared(dtype, shape) for name, (dtype, shape) in node.outputs.items()},
        build,
        work.measure(node.outline.graph, inputs, types),
        flow=uses,
        rounding=arithmetic.rounding(uses, types),
        types=types,
    )
