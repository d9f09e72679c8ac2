"""The categories and the vocabulary that a model knows for its inputs.

A pipeline joins its inputs and picks columns from them, so each column is followed on its own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from .declarations import Types
from .flow import RESHAPING, Flow, attribute
from .inputs import Tensor

Column = tuple[str, int]  # an input, and a place in its last dimension
Category = str | int

# The attributes in which an operator lists what it knows.
_LISTS = {
    "OneHotEncoder": ("cats_strings", "cats_int64s"),
    "LabelEncoder": ("keys_strings", "classes_strings", "keys_tensor"),
    "CategoryMapper": ("cats_strings",),
    "TfIdfVectorizer": ("pool_strings",),
}
_KEEPING = RESHAPING | {"Imputer", "StringNormalizer", "StringSplit", "Tokenizer"}  # each column in its place
_SPLITTING = ("StringSplit", "Tokenizer")
_MOST_CHOICES = 64
_MOST_COLUMNS = 4096
_WORDS = 12  # in a text


@dataclass(frozen=True)
class Known:
    values: list[Category]
    are_words: bool  # of a text, and not whole values


def _listed(node: onnx.NodeProto) -> list[Category]:
    values: Any = next(filter(None, (attribute(node, name) for name in _LISTS[node.op_type])), [])
    if isinstance(values, onnx.TensorProto):
        values = values.string_data
    return list(dict.fromkeys(v.decode(errors="replace") if isinstance(v, bytes) else v for v in values))


def _picked(node: onnx.NodeProto, width: int, flow: Flow) -> list[int] | None:
    """The places of the columns that a node takes from its first input, if it is one that takes some."""
    given = [flow.constant(name) for name in node.input[1:4]]
    known = [array.reshape(-1).tolist() for array in given if array is not None]
    if not known or len(known) < len(given):
        return None
    if node.op_type == "ArrayFeatureExtractor" or (node.op_type == "Gather" and attribute(node, "axis", 0)):
        return [at for at in known[0] if -width <= at < width]
    if node.op_type == "Slice" and len(known) > 1 and (known[2][-1] if known[2:] else len(known[0]) > 1):
        return list(range(width))[known[0][-1] : known[1][-1]]
    return None


def _width(name: str, types: Types) -> int:
    shape = types.get(name, (None, None))[1]
    return shape[-1] if shape and len(shape) > 1 and shape[-1] and shape[-1] <= _MOST_COLUMNS else 1


def by_column(flow: Flow, types: Types, inputs: list[Tensor]) -> dict[Column, Known]:
    """Where several operators read a column, the longest list stands."""
    if not any(node.op_type in _LISTS for node in flow.nodes):
        return {}
    columns: dict[str, list[Column]] = {
        tensor.name: [(tensor.name, at) for at in range(_width(tensor.name, types))] for tensor in inputs
    }
    found: dict[Column, Known] = {}
    texts: set[Column] = set()
    for node in flow.nodes:
        taken = [columns[name] for name in node.input if name in columns]
        if not taken or not node.output:
            continue
        op, first = node.op_type, taken[0]
        if op in _SPLITTING:
            texts.update(first)
        if op in _LISTS:
            values = _listed(node)
            for column in first:
                if len(values) > len(found[column].values if column in found else []):
                    found[column] = Known(values, column in texts)
        elif op == "Concat":
            parts = [columns.get(name, [("", 0)] * _width(name, types)) for name in node.input]
            columns[node.output[0]] = [column for part in parts for column in part]
        elif op == "Split" and len(node.output) == len(first):
            columns |= {name: [column] for name, column in zip(node.output, first, strict=True)}
        elif (places := _picked(node, len(first), flow)) is not None:
            columns[node.output[0]] = [first[at] for at in places]
        elif op in _KEEPING or op == "Where":
            columns[node.output[0]] = first
    return found


def _choices(known: Known, generator: np.random.Generator) -> list[Category]:
    values = known.values
    if known.are_words:
        texts = generator.integers(len(values), size=(_MOST_CHOICES, _WORDS))
        return [" ".join(str(values[at]) for at in text) for text in texts]
    if len(values) <= _MOST_CHOICES:
        return values
    return [values[at] for at in generator.choice(len(values), _MOST_CHOICES, replace=False)]


def choice(tensor: Tensor, known: dict[Column, Known], types: Types) -> list[object] | None:
    """Values for an input to be drawn from: whole rows, if its columns differ."""
    is_text = tensor.dtype == "string"
    columns = [known.get((tensor.name, at)) for at in range(_width(tensor.name, types))]
    columns = [one if one and isinstance(one.values[0], str) == is_text else None for one in columns]
    if not any(columns):
        return None
    generator = np.random.default_rng(0)
    if columns[0] and all(one == columns[0] for one in columns):
        return [*_choices(columns[0], generator)]
    plain: list[Category] = ["text"] if is_text else [0, 1, 2]
    lists = [_choices(one, generator) if one else plain for one in columns]
    return [[own[row % len(own)] for own in lists] for row in range(max(map(len, lists)))]
