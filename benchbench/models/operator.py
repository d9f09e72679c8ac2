"""A model of one operator."""

import functools
import math
import re
from collections.abc import Sequence
from typing import Any

import onnx
from onnx import AttributeProto, defs, helper

from ..axes import dtype_name
from ..errors import suggest
from ..scenario.cases import Case
from ..scenario.schema import Output, as_list, element_type, whole_number
from ..text import shorten
from . import defaults, work
from .inputs import Tensor, describe, literal, onnx_type
from .plan import Arrays, Plan

# Unless the file names one, the opset is the oldest that has the operator as it stood at this version,
# so that old releases load the same bytes and a newer onnx changes no work.
_SETTLED = {"": 21, "ai.onnx.ml": 4}
_OLDEST = 13
_IR_FROM_TYPE = {17: 9, 21: 10, 23: 11, 24: 12, 25: 13, 27: 14}  # element types are numbered as they came
_BESIDE_OTHER_DOMAINS = 18
_OPTIONAL, _VARIADIC = (
    defs.OpSchema.FormalParameterOption.Optional,
    defs.OpSchema.FormalParameterOption.Variadic,
)
ONNX_ERRORS = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError, RuntimeError)


@functools.cache
def standard_operators() -> dict[str, str]:
    """Name -> domain."""
    return {schema.name: schema.domain for schema in defs.get_all_schemas()}


@functools.cache
def default_opset(op: str, domain: str) -> int:
    versions = [
        s.since_version
        for s in defs.get_all_schemas_with_history()
        if (s.name, s.domain) == (op, domain) and not s.deprecated
    ]
    settled = [version for version in versions if version <= _SETTLED.get(domain, 0)]
    version = max(settled) if settled else min(versions, default=1)
    if domain or version >= _OLDEST or defs.get_schema(op, _OLDEST, domain).deprecated:
        return version
    return _OLDEST


def new_model(graph: onnx.GraphProto, opsets: dict[str, int]) -> onnx.ModelProto:
    """With the lowest IR version that the opsets and types allow, whatever onnx's own version."""
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    types = {value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)}
    types |= {tensor.data_type for tensor in graph.initializer}
    needs = (version for first, version in _IR_FROM_TYPE.items() if max(types, default=0) >= first)
    ir_version = max(4, helper.find_min_ir_version_for(imports, ignore_unknown=True), *needs)
    return onnx.ModelProto(ir_version=ir_version, graph=graph, opset_import=imports)


def explain(error: Exception) -> str:
    text = (
        error.args[0].decode(errors="replace")
        if error.args and isinstance(error.args[0], bytes)
        else str(error)
    )
    return shorten(" ".join(re.sub(r"\[\w+Error\]|==> Context.*", "", text).split()), 400).rstrip(".")


def _schema(case: Case) -> tuple[defs.OpSchema | None, str, int]:
    spec, known = case.recipe.model, standard_operators()
    op = spec.op or ""
    domain = known.get(op, "") if spec.domain is None else spec.domain.removesuffix("ai.onnx")
    if domain not in known.values():
        return None, domain, spec.opset or 1
    if known.get(op) != domain:
        hint = f"Its domain is '{known[op] or 'ai.onnx'}'." if op in known else suggest(op, known)
        raise case.error("model.op", f"unknown operator '{op}'. {hint} For a custom one, set domain.")
    opset = spec.opset or default_opset(op, domain)
    newest = defs.C.schema_version_map()[domain][1]
    if opset > newest or not defs.has(op, opset, domain):
        raise case.error(
            "model.opset", f"onnx has no {op} at opset {opset}. Try {default_opset(op, domain)}."
        )
    return defs.get_schema(op, opset, domain), domain, opset


def _tensor_attribute(value: Any) -> onnx.TensorProto:
    table = value if isinstance(value, dict) else {"values": as_list(value)}
    if "values" not in table or table.keys() - {"dtype", "shape", "values"}:
        raise ValueError('write a tensor as {dtype = "float32", values = [1, 2], shape = [2]}')
    shape = tuple(map(whole_number, as_list(table["shape"]))) if "shape" in table else None
    return onnx.numpy_helper.from_array(
        literal(table["values"], element_type(table.get("dtype", "float32")), shape)
    )


def _integer(value: Any) -> int:
    if isinstance(value, str) and (dtype := dtype_name(value)):  # as in Cast's to = "float16"
        return onnx_type(dtype)
    return int(value) if isinstance(value, bool) else whole_number(value)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"expected text in quotes, not {value!r}")
    return value


_CONVERTERS: dict[int, Any] = {
    AttributeProto.FLOAT: float,
    AttributeProto.INT: _integer,
    AttributeProto.STRING: _text,
    AttributeProto.TENSOR: _tensor_attribute,
    AttributeProto.GRAPH: lambda value: onnx.parser.parse_graph(_text(value)),
    AttributeProto.FLOATS: lambda values: [float(value) for value in as_list(values)],
    AttributeProto.INTS: lambda values: [_integer(value) for value in as_list(values)],
    AttributeProto.STRINGS: lambda values: [_text(value) for value in as_list(values)],
}


def _attribute(case: Case, schema: defs.OpSchema | None, name: str, value: Any) -> AttributeProto:
    if schema and name not in schema.attributes:
        hint = suggest(name, schema.attributes)
        raise case.error("model.attributes", f"{schema.name} has no attribute '{name}' at this opset. {hint}")
    kind: Any = AttributeProto.TENSOR if isinstance(value, dict) else None
    if schema:
        kind = schema.attributes[name].type.value  # type: ignore[attr-defined]
    try:
        return helper.make_attribute(name, _CONVERTERS.get(kind, lambda same: same)(value), attr_type=kind)
    except Exception as error:  # onnx's parser and helper raise many kinds
        wanted = f"It takes {AttributeProto.AttributeType.Name(kind).lower()}." if kind else ""
        raise case.error(f"model.attributes.{name}", f"{explain(error)}. {wanted}".strip()) from None


def _by_name(written: list[str], formal: Sequence[Any]) -> list[str] | None:
    """Names that are all the schema's own, in its order, take their own places. Gaps are empty."""
    names = [parameter.name for parameter in formal]
    if not written or written != [name for name in names if name in written]:
        return None
    return [name if name in written else "" for name in names[: names.index(written[-1]) + 1]]


def _input_slots(case: Case, schema: defs.OpSchema | None) -> list[str]:
    specs = case.recipe.inputs
    slots = (_by_name(list(specs), schema.inputs) if schema else None) or list(specs)
    if schema and any(
        not slot and p.option != _OPTIONAL for slot, p in zip(slots, schema.inputs, strict=False)
    ):
        slots = list(specs)
    if schema and not schema.min_input <= len(slots) <= schema.max_input:
        names = (
            ", ".join(p.name + " (optional)" * (p.option == _OPTIONAL) for p in schema.inputs) or "no inputs"
        )
        raise case.error(
            "inputs",
            f"{schema.name} takes {names}, and the file gives {len(slots)}. "
            "Write an [inputs.NAME] table for each.",
        )
    return [slot if slot and not specs[slot].omit else "" for slot in slots]


def _output_slots(
    case: Case, schema: defs.OpSchema | None, inputs: list[Tensor], attributes: list[AttributeProto]
) -> list[str]:
    written = list(case.recipe.outputs)
    if schema is None:
        if not written or not all(output.dtype for output in case.recipe.outputs.values()):
            raise case.error(
                "outputs",
                "onnx has no schema for this operator. "
                "Add an [outputs.NAME] table with a dtype for each output.",
            )
        return written
    formal = schema.outputs
    needed = [p.name for p in formal if p.option != _OPTIONAL] or [formal[0].name]
    if schema.name == "Split":
        counts = [a.i or len(a.ints) for a in attributes if a.name in ("num_outputs", "split")]
        parts = max([*counts, *(math.prod(sizes.shape) for sizes in inputs[1:])], default=0)
        needed = [f"Y{index}" for index in range(min(parts, 10_000))] or needed
    slots = list(_by_name(written, formal) or written) if formal[-1].option != _VARIADIC else written
    if not set(written) - set(needed):
        slots = []
    slots = [slot or (formal[at].name if formal[at].name in needed else "") for at, slot in enumerate(slots)]
    taken = {tensor.name for tensor in inputs}
    slots += [name + "_out" * (name in taken) for name in needed[len(slots) :]]
    if (
        not written
        and len(case.recipe.check.expected) == len(slots)
        and not case.recipe.check.expected.keys() & set(slots)
    ):
        return list(case.recipe.check.expected)  # golden files may name the outputs too
    return slots


def _declare(tensor: Tensor) -> onnx.ValueInfoProto:
    dims = [f"{tensor.name}_{at}" if tensor.spec.dynamic else dim for at, dim in enumerate(tensor.shape)]
    return helper.make_tensor_value_info(tensor.name, onnx_type(tensor.dtype), dims)


def _stated_type(schema: defs.OpSchema | None, position: int, inputs: list[Tensor]) -> str | None:
    """For an operator that has no inference: the dtype that its signature gives an output."""
    if not schema or schema.has_type_and_shape_inference_function or position >= len(schema.outputs):
        return None
    kind = schema.outputs[position].type_str
    alike = (
        tensor.dtype for tensor, formal in zip(inputs, schema.inputs, strict=False) if formal.type_str == kind
    )
    return next(alike, None) or dtype_name(kind.removeprefix("tensor(").rstrip(")"))


def _type_outputs(case: Case, outline: onnx.ModelProto, types: work.Types) -> None:
    """Declare the outputs as inference finds them. Where it finds no rank, the real sizes give one."""
    inferred = onnx.shape_inference.infer_shapes(outline).graph.output
    for output, found in zip(outline.graph.output, inferred, strict=True):
        output.type.CopyFrom(found.type)
        if output.type.WhichOneof("value") is None:
            raise case.error(
                f"outputs.{output.name}", "onnx cannot infer its type. Add this table, with a dtype."
            )
        shape = types.get(output.name, (None, None))[1]
        if output.type.HasField("tensor_type"):
            tensor = output.type.tensor_type
            if not tensor.HasField("shape") and shape is not None:
                tensor.shape.CopyFrom(onnx.TensorShapeProto(dim=[{}] * len(shape)))


def _check(outline: onnx.ModelProto) -> None:
    model = onnx.ModelProto()
    model.CopyFrom(outline)
    for output in model.graph.output:
        if output.type.HasField("tensor_type"):
            output.type.tensor_type.shape.SetInParent()  # the checker wants a rank, which may be unknowable
    onnx.checker.check_model(model)


def plan(case: Case) -> Plan:
    spec = case.recipe.model
    schema, domain, opset = _schema(case)
    slots = _input_slots(case, schema)
    inputs = [describe(case, name, case.recipe.inputs[name], None, None) for name in slots if name]
    attributes = [_attribute(case, schema, name, value) for name, value in sorted(spec.attributes.items())]
    node = helper.make_node(
        spec.op or "", slots, _output_slots(case, schema, inputs, attributes), domain=domain or None
    )
    node.attribute.extend(attributes)
    graph = helper.make_graph([node], "benchbench", [], [])
    for position, name in enumerate(node.output):
        own = case.recipe.outputs.get(name, Output())
        if name and (dtype := own.dtype or _stated_type(schema, position, inputs)):
            graph.output.append(helper.make_tensor_value_info(name, onnx_type(dtype), own.shape))
        elif name:
            graph.output.append(helper.make_empty_tensor_value_info(name))
    # In the outline, large constants are declared like inputs, so that it stays small.
    for tensor in inputs:
        if tensor.constant and tensor.is_small_literal:
            graph.initializer.append(onnx.numpy_helper.from_array(tensor.values(), tensor.name))
        else:
            graph.input.append(_declare(tensor))
    outline = new_model(graph, {"": _BESIDE_OTHER_DOMAINS, domain: opset})
    try:
        types = work.infer(outline, inputs, strict=True)
        _type_outputs(case, outline, types)
        _check(outline)
    except ONNX_ERRORS as error:
        raise case.error(
            "model",
            f"onnx rejects this {spec.op} at opset {opset}: {explain(error)}. Correct the inputs, "
            "attributes or opset.",
        ) from None

    def build(constants: Arrays) -> onnx.ModelProto:
        model = onnx.ModelProto()
        model.CopyFrom(outline)
        del model.graph.input[:], model.graph.initializer[:]
        model.graph.input.extend(_declare(tensor) for tensor in inputs if not tensor.constant)
        model.graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in constants.items())
        return model

    return Plan(
        case,
        defaults.complete(inputs, outline.graph, types),
        {output.name: work.declared(output)[0] for output in outline.graph.output},
        build,
        work.measure(outline.graph, inputs, types),
        random=work.is_random(outline.graph),
    )
