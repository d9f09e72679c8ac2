"""Finds the categories and the vocabulary that a model knows for its inputs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from . import pipelines
from .declarations import Types
from .flow import Flow, attribute
from .inputs import Tensor, literal
from .pipelines import InputColumn

Category = str | int | float

# The attributes in which an operator lists what it knows.
_LISTS = {
    "OneHotEncoder": ("cats_strings", "cats_int64s"),
    "LabelEncoder": ("keys_strings", "classes_strings", "keys_int64s", "keys_floats", "keys_tensor"),
    "CategoryMapper": ("cats_strings", "cats_int64s"),
    "TfIdfVectorizer": ("pool_strings", "pool_int64s"),
}
_MOST_CHOICES = 64
_WORDS = 12  # in a text


@dataclass(frozen=True)
class Known:
    values: list[Category]
    are_words: bool  # of a text, and not whole values


def _listed(node: onnx.NodeProto, takes_text: bool) -> list[Category]:
    """Return the keys that a node knows. A CategoryMapper has a list of each kind, and maps either way."""
    for name in _LISTS[node.op_type]:
        values: Any = attribute(node, name, [])
        if isinstance(values, onnx.TensorProto):
            values = list(values.string_data) or onnx.numpy_helper.to_array(values).reshape(-1).tolist()
        if values and (node.op_type != "CategoryMapper" or isinstance(values[0], bytes) == takes_text):
            return list(
                dict.fromkeys(v.decode(errors="replace") if isinstance(v, bytes) else v for v in values)
            )
    return []


def by_column(flow: Flow, types: Types, inputs: list[Tensor]) -> dict[InputColumn, Known]:
    """Find the categories that a model knows for each input column.

    Where several operators read one, the longest list counts.
    """
    if not any(node.op_type in _LISTS for node in flow.nodes):
        return {}
    found: dict[InputColumn, Known] = {}
    texts: set[InputColumn] = set()
    for node, columns in pipelines.walk(flow, types, inputs):
        if node.op_type in pipelines.SPLITTING:
            texts.update(columns)
        if node.op_type in _LISTS:
            values = _listed(node, types.get(node.input[0], ("string",))[0] == "string")
            for column in columns:
                if len(values) > len(found[column].values if column in found else []):
                    found[column] = Known(values, column in texts)
    return found


def _choices(known: Known, generator: np.random.Generator) -> list[Category]:
    values = known.values
    if known.are_words:
        texts = generator.integers(len(values), size=(_MOST_CHOICES, _WORDS))
        return [" ".join(str(values[at]) for at in text) for text in texts]
    if len(values) <= _MOST_CHOICES:
        return values
    return [values[at] for at in generator.choice(len(values), _MOST_CHOICES, replace=False)]


def _can_hold(dtype: str, values: list[Category]) -> bool:
    try:
        literal(values, dtype, None)
    except ValueError:
        return False
    return isinstance(values[0], str) == (dtype == "string")


def choice(tensor: Tensor, known: dict[InputColumn, Known], types: Types) -> list[object] | None:
    """Return the values that an input may be drawn from, if the model knows any.

    They are whole rows if its columns differ.
    """
    is_text = tensor.dtype == "string"
    columns = [known.get(InputColumn(tensor.name, at)) for at in range(pipelines.width(tensor.name, types))]
    columns = [column if column and _can_hold(tensor.dtype, column.values) else None for column in columns]
    if not any(columns):
        return None
    generator = np.random.default_rng(0)
    if columns[0] and all(column == columns[0] for column in columns):
        return [*_choices(columns[0], generator)]
    plain: list[Category] = ["text"] if is_text else [0, 1, 2]
    lists = [_choices(column, generator) if column else plain for column in columns]
    return [[choices[row % len(choices)] for choices in lists] for row in range(max(map(len, lists)))]
