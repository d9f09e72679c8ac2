"""Provides benchbench's own example of each standard operator, as the tables of a scenario."""

import functools
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onnx import defs, parser

_INTEGERS = {"integers": [1, 11]}  # none is zero, and the product of two fits in a byte
_VARIADIC = defs.OpSchema.FormalParameterOption.Variadic


@dataclass(frozen=True)
class Example:
    """The example of one operator. The head of examples.toml describes the fields."""

    op: str
    types: list[str] = field(default_factory=lambda: ["float32", "float16"])
    axes: dict[str, int] = field(default_factory=lambda: {"size": 500_000})
    opset: int | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    inputs: list[dict[str, Any]] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)
    graph: str | None = None

    @property
    def text(self) -> str:
        """Return the example's graph in ONNX's text syntax, with its opsets."""
        opsets = '"" : 18, "ai.onnx.ml" : 3' if "ai.onnx.ml" in str(self.graph) else '"" : 18'
        return f"<opset_import: [{opsets}]>\nexample {self.graph}\n"

    def uses(self, axis: str) -> bool:
        return axis in self.graph if self.graph else f"${axis}" in str(self.inputs)

    def named_inputs(self, dtype: str) -> dict[str, dict[str, Any]]:
        """Return the example's input tables under the operator's own input names.

        "$size" and "$batch" are left in them.
        """
        formal, named = _schemas()[self.op].inputs, {}
        for position, table in enumerate(self.inputs):
            parameter = formal[min(position, len(formal) - 1)]
            name = f"{parameter.name}_{position}" if parameter.option == _VARIADIC else parameter.name
            named[name] = table if table.keys() & {"dtype", "omit"} else _in_type(table, dtype)
        return named

    def tables(self, dtype: str) -> dict[str, Any]:
        if self.graph:
            dims = {"batch": "$batch"} if self.uses("batch") else {}
            inputs = {value.name: {"normal": [0, 1]} for value in parser.parse_model(self.text).graph.input}
            return {"model": {"text": self.text, "dims": dims}, "inputs": inputs}
        model = {"op": self.op, "attributes": self.attributes} | ({"opset": self.opset} if self.opset else {})
        return {"model": model, "inputs": self.named_inputs(dtype), "outputs": self.outputs}


def _in_type(table: dict[str, Any], dtype: str) -> dict[str, Any]:
    if "int" not in dtype or table.keys() & {"integers", "values", "fill"}:
        return {"dtype": dtype, **table}
    return {"dtype": dtype, **{key: table[key] for key in table.keys() - {"uniform", "normal"}}, **_INTEGERS}


@functools.cache
def _schemas() -> dict[str, defs.OpSchema]:
    return {schema.name: schema for schema in defs.get_all_schemas()}


@functools.cache
def everything() -> dict[str, Example]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["examples"]
    return {
        op: Example(op, **{key: value for key, value in entry.items() if key != "ops"})
        for entry in entries
        for op in entry["ops"]
    }


def is_available(op: str, dtype: str) -> bool:
    """Tell whether there is an example of the operator in that dtype, and the installed onnx has the
    operator.
    """
    return op in _schemas() and dtype in everything()[op].types
