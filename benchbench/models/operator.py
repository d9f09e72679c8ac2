"""Plans a model of one operator."""

import functools
import math
from collections.abc import Sequence

import onnx
from onnx import AttributeProto, defs, helper

from ..common.dtypes import dtype_name
from ..common.errors import suggest
from ..scenario.cases import Case
from ..scenario.schema import Output
from . import arithmetic, declarations, defaults, work
from .attributes import attribute
from .building import ONNX_ERRORS, explain, new_model
from .declarations import Types, onnx_type
from .flow import Flow
from .inputs import Tensor, describe
from .plan import Arrays, Plan

# Unless the file names one, the opset is the oldest that has the operator as it stood at this version,
# so that old releases load the same bytes and a newer onnx changes no work.
_AS_OF_OPSET = {"": 21, "ai.onnx.ml": 4}
_OLDEST = 13
_BESIDE_OTHER_DOMAINS = 18
_OPTIONAL, _VARIADIC = (
    defs.OpSchema.FormalParameterOption.Optional,
    defs.OpSchema.FormalParameterOption.Variadic,
)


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
    settled = [version for version in versions if version <= _AS_OF_OPSET.get(domain, 0)]
    version = max(settled) if settled else min(versions, default=1)
    if domain or version >= _OLDEST or defs.get_schema(op, _OLDEST, domain).deprecated:
        return version
    return _OLDEST


def _schema(case: Case) -> tuple[defs.OpSchema | None, str, int]:
    spec, known = case.recipe.model, standard_operators()
    op = str(spec.op)
    domain = known.get(op, "") if spec.domain is None else spec.domain.removesuffix("ai.onnx")
    if domain not in known.values():
        return None, domain, 1 if spec.opset is None else spec.opset
    if known.get(op) != domain:
        hint = suggest(op, known)
        if op in known:
            hint = f"Its domain is '{known[op] or 'ai.onnx'}'."
        raise case.error("model.op", f"unknown operator '{op}'. {hint} For a custom one, set domain.")
    opset = default_opset(op, domain) if spec.opset is None else spec.opset
    newest = defs.C.schema_version_map()[domain][1]
    if opset > newest or not defs.has(op, opset, domain):
        raise case.error(
            "model.opset", f"onnx has no {op} at opset {opset}. Try {default_opset(op, domain)}."
        )
    return defs.get_schema(op, opset, domain), domain, opset


def _in_own_places(written: list[str], formal: Sequence[defs.OpSchema.FormalParameter]) -> list[str]:
    """Put each written input in its place in the operator's schema, with the gaps left empty.

    If the names are not the schema's own, in its order, they stay as written.
    """
    names = [parameter.name for parameter in formal]
    if not written or written != [name for name in names if name in written]:
        return written
    return [name if name in written else "" for name in names[: names.index(written[-1]) + 1]]


def _input_slots(case: Case, schema: defs.OpSchema | None) -> list[str]:
    tables = case.recipe.inputs
    slots = list(tables)
    if schema:
        placed = _in_own_places(slots, schema.inputs)
        if all(
            slot or formal.option == _OPTIONAL for slot, formal in zip(placed, schema.inputs, strict=False)
        ):
            slots = placed
        if not schema.min_input <= len(slots) <= schema.max_input:
            names = [f"{p.name} (optional)" if p.option == _OPTIONAL else p.name for p in schema.inputs]
            raise case.error(
                "inputs",
                f"{schema.name} takes {', '.join(names) if names else 'no inputs'}, and the file gives "
                f"{len(slots)}. Write an [inputs.NAME] table for each.",
            )
    return [slot if slot and not tables[slot].omit else "" for slot in slots]


def _needed_outputs(
    schema: defs.OpSchema, inputs: list[Tensor], attributes: list[AttributeProto]
) -> list[str]:
    if schema.name == "Split":
        counts = [max(a.i, len(a.ints)) for a in attributes if a.name in ("num_outputs", "split")]
        counts += [math.prod(sizes.shape) for sizes in inputs[1:]]
        if parts := max(counts, default=0):
            return [f"Y{index}" for index in range(min(parts, 10_000))]
    required = [formal.name for formal in schema.outputs if formal.option != _OPTIONAL]
    return required or [schema.outputs[0].name]


def _output_slots(
    case: Case, schema: defs.OpSchema | None, inputs: list[Tensor], attributes: list[AttributeProto]
) -> list[str]:
    written, golden = list(case.recipe.outputs), list(case.recipe.check.expected)
    if schema is None:
        if not written or not all(output.dtype for output in case.recipe.outputs.values()):
            raise case.error(
                "outputs",
                "onnx has no schema for this operator. "
                "Add an [outputs.NAME] table with a dtype for each output.",
            )
        return written
    formal, needed, slots = schema.outputs, _needed_outputs(schema, inputs, attributes), []
    if set(written) - set(needed):
        placed = written if formal[-1].option == _VARIADIC else _in_own_places(written, formal)
        slots = [
            formal[at].name if not slot and formal[at].name in needed else slot
            for at, slot in enumerate(placed)
        ]
    taken = {tensor.name for tensor in inputs}
    slots += [f"{name}_out" if name in taken else name for name in needed[len(slots) :]]
    if not written and len(golden) == len(slots) and not set(golden) & set(slots):
        return golden  # golden files may name the outputs too
    return slots


def _declare(tensor: Tensor) -> onnx.ValueInfoProto:
    dims = [f"{tensor.name}_{at}" if tensor.spec.dynamic else dim for at, dim in enumerate(tensor.shape)]
    return helper.make_tensor_value_info(tensor.name, onnx_type(tensor.dtype), dims)


def _stated_type(schema: defs.OpSchema | None, position: int, inputs: list[Tensor]) -> str | None:
    """Return the type that an operator's signature gives an output, if the operator has no inference."""
    if not schema or schema.has_type_and_shape_inference_function or position >= len(schema.outputs):
        return None
    kind = schema.outputs[position].type_str
    alike = (
        tensor.dtype for tensor, formal in zip(inputs, schema.inputs, strict=False) if formal.type_str == kind
    )
    return next(alike, dtype_name(kind.removeprefix("tensor(").rstrip(")")))


def _type_outputs(case: Case, outline: onnx.ModelProto, types: Types) -> None:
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
    attributes = [attribute(case, schema, name, value) for name, value in sorted(spec.attributes.items())]
    node = helper.make_node(
        str(spec.op),
        slots,
        _output_slots(case, schema, inputs, attributes),
        domain=domain or None,
    )
    node.attribute.extend(attributes)
    graph = helper.make_graph([node], "benchbench", [], [])
    for position, name in enumerate(node.output):
        table = case.recipe.outputs.get(name, Output())
        dtype = table.dtype or _stated_type(schema, position, inputs)
        if name and dtype:
            graph.output.append(helper.make_tensor_value_info(name, onnx_type(dtype), table.shape))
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

    flow = Flow(outline.graph)
    return Plan(
        case,
        defaults.complete(inputs, flow, types),
        {output.name: declarations.declared_output(output, {}) for output in outline.graph.output},
        build,
        work.measure(outline.graph, inputs, types),
        flow=flow,
        rounding=arithmetic.rounding(flow, types),
        types=types,
    )
