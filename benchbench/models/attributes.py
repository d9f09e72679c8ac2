"""Builds an operator's attributes, from the values that a scenario gives them. `Any` is what TOML gave."""

from collections.abc import Callable
from typing import Any

import onnx
from onnx import AttributeProto, defs, helper

from ..common.dtypes import dtype_name
from ..common.errors import suggest
from ..common.tables import as_list, element_type, whole_number
from ..scenario.cases import Case
from .building import explain
from .declarations import onnx_type
from .inputs import literal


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


_CONVERTERS: dict[int, Callable[[Any], object]] = {
    AttributeProto.FLOAT: float,
    AttributeProto.INT: _integer,
    AttributeProto.STRING: _text,
    AttributeProto.TENSOR: _tensor_attribute,
    AttributeProto.GRAPH: lambda value: onnx.parser.parse_graph(_text(value)),
    AttributeProto.FLOATS: lambda values: [float(value) for value in as_list(values)],
    AttributeProto.INTS: lambda values: [_integer(value) for value in as_list(values)],
    AttributeProto.STRINGS: lambda values: [_text(value) for value in as_list(values)],
}


def attribute(case: Case, schema: defs.OpSchema | None, name: str, value: Any) -> AttributeProto:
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
