"""Plans a model that a generator builds."""

import math
from collections.abc import Sequence

import onnx
from onnx import helper

from ..generators.generator import Blueprint, Refusal, TensorType
from ..scenario.cases import Case
from ..scenario.schema import Input
from .building import new_model
from .declarations import Declared, onnx_type
from .inputs import Tensor, describe
from .plan import Arrays, Plan
from .work import WorkSize

_WIDEST_ELEMENT = 8  # bytes


def _inputs(case: Case, blueprint: Blueprint) -> list[Tensor]:
    case.require_known("inputs", "input", case.recipe.inputs, blueprint.inputs)
    inputs = []
    for name, (dtype, shape) in blueprint.inputs.items():
        table = case.recipe.inputs.get(name, Input())
        if table.shape not in (None, list(shape)):
            raise case.error(f"inputs.{name}.shape", "the keys under [model] give it. Remove the key.")
        inputs.append(describe(case, name, table, dtype, shape))
    return inputs


def blueprint_of(case: Case) -> Blueprint:
    try:
        return case.recipe.model.generator_keys().blueprint()
    except Refusal as refusal:
        raise case.error(refusal.key, refusal.message) from None


def plan(case: Case) -> Plan:
    blueprint = blueprint_of(case)
    inputs = _inputs(case, blueprint)
    is_dynamic = any(tensor.spec.dynamic for tensor in inputs)

    def declare(name: str, kind: TensorType) -> onnx.ValueInfoProto:
        dims: Sequence[int | str] = ["batch", *kind.shape[1:]] if is_dynamic and kind.shape else kind.shape
        return helper.make_tensor_value_info(name, onnx_type(kind.dtype), dims)

    def build(constants: Arrays) -> onnx.ModelProto:
        graph = helper.make_graph(
            blueprint.nodes(),
            "benchbench",
            [declare(name, kind) for name, kind in blueprint.inputs.items() if name not in constants],
            [declare(name, kind) for name, kind in blueprint.outputs.items()],
            [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()],
        )
        return new_model(graph, blueprint.opsets)

    elements = sum(math.prod(kind.shape) for kind in blueprint.outputs.values())
    return Plan(
        case,
        inputs,
        {name: Declared(kind.dtype, kind.shape) for name, kind in blueprint.outputs.items()},
        build,
        WorkSize(elements=elements, output_bytes=_WIDEST_ELEMENT * elements),
        blueprint.model_bytes,
        evaluate=blueprint.evaluate,
    )
