"""Finds the layers of a model: its nodes, grouped where they do the same work, with a name for each group."""

from collections import Counter
from typing import NamedTuple

import onnx
from onnx import AttributeProto

from ..common import sharing
from ..common.grouping import grouped
from ..worker import tensors
from . import stand_ins
from .single_node import input_names
from .subgraphs import Subgraphs

# These give their input a new shape, or only read its shape. A runtime copies nothing for them in a model.
_VIEWS = ("Dropout", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
_OF_SHAPES = ("Shape", "Size")
_FEW = 64  # elements. A node that computes so few from shapes alone does arithmetic on shapes
_MOST_SHAPES = 5  # in a layer's name


class Layer(NamedTuple):
    op: str
    name: str  # its input shapes, and whatever else tells it from the model's other layers
    nodes: list[int]  # their places in the graph


def can_stand_alone(subgraphs: Subgraphs, at: int) -> bool:
    """Tell whether a node has inputs, and takes and gives only tensors: no sequence and no map."""
    names = [*subgraphs.reads[at], *filter(None, subgraphs.nodes[at].output)]
    return bool(subgraphs.reads[at]) and all(map(subgraphs.is_tensor, names))


def idle_nodes(subgraphs: Subgraphs) -> set[int]:
    """Return the nodes that do no real work in a call: views, arithmetic on shapes, and constants."""
    idle, of_shapes = set(range(len(subgraphs.nodes))) - set(subgraphs.live), set[str]()
    for at in subgraphs.live:
        node, reads = subgraphs.nodes[at], subgraphs.reads[at]
        outputs = [subgraphs.tensors.get(name) for name in node.output]
        if node.op_type in _OF_SHAPES or all(
            name in of_shapes or subgraphs.is_constant(name) for name in reads
        ):
            of_shapes.update(node.output)
            if all(array is not None and array.size <= _FEW for array in outputs):
                idle.add(at)
        is_cast = node.op_type in ("Cast", "CastLike") and can_stand_alone(subgraphs, at)
        if node.op_type in _VIEWS or (
            is_cast and subgraphs.value(reads[0]).dtype == subgraphs.value(node.output[0]).dtype
        ):
            idle.add(at)
    return idle


def _shapes(subgraphs: Subgraphs, at: int) -> str:
    names = [name for name in subgraphs.nodes[at].input if name]
    shapes = ["x".join(map(str, subgraphs.value(name).shape)) or "scalar" for name in names[:_MOST_SHAPES]]
    return " ".join(shapes) + (f" +{len(names) - _MOST_SHAPES}" if len(names) > _MOST_SHAPES else "")


def _setting(attribute: AttributeProto) -> str | None:
    """Write an attribute as in "strides(2 2)", or return None if it may hold the model's data."""
    if attribute.type == AttributeProto.INT:
        return f"{attribute.name}({attribute.i})"
    if attribute.type == AttributeProto.INTS and len(attribute.ints) <= sharing.MOST_NUMBERS:
        return f"{attribute.name}({' '.join(map(str, attribute.ints))})"
    is_mode = attribute.name.endswith("mode") and attribute.s.replace(b"_", b"").isalnum()
    return f"{attribute.name}({attribute.s.decode()})" if is_mode else None


def _details(subgraphs: Subgraphs, at: int) -> list[str]:
    """List what may tell a node from another with the same operator and shapes."""
    node: onnx.NodeProto = subgraphs.nodes[at]
    dtypes = (tensors.name_of(subgraphs.value(name).dtype) for name in subgraphs.reads[at])
    constants = (own for own, name in input_names(subgraphs, at).items() if subgraphs.is_constant(name))
    settings = filter(None, map(_setting, node.attribute if stand_ins.has_only_settings(node) else ()))
    return [*dict.fromkeys(dtypes), *settings, *(f"constant({name})" for name in constants)]


def _named(subgraphs: Subgraphs, alike: list[list[int]]) -> list[Layer]:
    """Name some layers that have the same operator and shapes, by what they do not all have."""
    details = [_details(subgraphs, nodes[0]) for nodes in alike]
    shared, taken, layers = set.intersection(*map(set, details)), Counter[str](), []
    for nodes, of_layer in zip(alike, details, strict=True):
        name = " ".join([_shapes(subgraphs, nodes[0]), *(word for word in of_layer if word not in shared)])
        taken[name] += 1
        number = f" ({taken[name]})" if taken[name] > 1 else ""
        layers.append(Layer(subgraphs.nodes[nodes[0]].op_type, name + number, nodes))
    return layers


def distinct(subgraphs: Subgraphs, nodes: list[int]) -> list[Layer]:
    """Group some nodes that can stand alone into layers, in the order in which they first occur."""
    groups = [[at for (at,) in group] for group in subgraphs.grouped((at,) for at in nodes)]
    alike = grouped(groups, lambda group: (subgraphs.nodes[group[0]].op_type, _shapes(subgraphs, group[0])))
    layers = [layer for of_kind in alike.values() for layer in _named(subgraphs, of_kind)]
    return sorted(layers, key=lambda layer: layer.nodes[0])
