"""Holds a model together with every tensor that flows through it, so that any of its nodes can be cut out."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from . import stand_ins
from .building import ONNX_ERRORS
from .flow import all_nodes
from .sources.source import outline_of

Arrays = dict[str, np.ndarray]
Piece = tuple[int, ...]  # the places of some nodes in the graph, in order


class Subgraph(NamedTuple):
    """A piece as a model of its own, with the tensors that really reach it and leave it."""

    model: onnx.ModelProto
    inputs: Arrays
    outputs: Arrays


def name_nodes(graph: onnx.GraphProto) -> None:
    """Give every node a name of its own. One that lacks it takes that of its first output."""
    taken: set[str] = set()
    for at, node in enumerate(graph.node):
        choices = (node.name, *node.output, f"{node.op_type} {at}")
        node.name = next(name for name in choices if name and name not in taken)
        taken.add(node.name)


def _inferred_types(model: onnx.ModelProto) -> dict[str, onnx.TypeProto]:
    try:
        graph = onnx.shape_inference.infer_shapes(outline_of(model)[0]).graph
    except ONNX_ERRORS:
        graph = model.graph
    return {value.name: value.type for value in [*graph.value_info, *graph.input, *graph.output]}


class Subgraphs:
    """A model that can be cut into pieces.

    `tensors` has its inputs and its nodes' outputs, but no sequence or map.
    """

    def __init__(self, model: onnx.ModelProto, tensors: Arrays) -> None:
        self.model, self.tensors, self.nodes = model, tensors, list(model.graph.node)
        self._stored = {tensor.name: tensor for tensor in model.graph.initializer}
        self.producer = {name: at for at, node in enumerate(self.nodes) for name in node.output if name}
        self._types = _inferred_types(model)
        known = self.producer.keys() | self._stored.keys() | {value.name for value in model.graph.input}
        # What a node reads includes what its subgraphs take from outside.
        self.reads = [
            list(dict.fromkeys(name for inner in all_nodes([node]) for name in inner.input if name in known))
            for node in self.nodes
        ]
        self.readers: dict[str, list[int]] = defaultdict(list)
        self._constant = set(self._stored)
        self.live: list[int] = []  # the nodes that depend on an input
        for at, node in enumerate(self.nodes):
            for name in self.reads[at]:
                self.readers[name].append(at)
            if self._constant.issuperset(self.reads[at]) and not node.op_type.startswith("Random"):
                self._constant.update(node.output)
            else:
                self.live.append(at)
        self._known_traits: dict[str, tuple[str, ...]] = {}

    def has_value(self, name: str) -> bool:
        return name in self.tensors or name in self._stored

    def is_tensor(self, name: str) -> bool:
        """Tell whether a value is a known tensor.

        A classifier's maps of scores are kept as one, and are not.
        """
        kind = self._types[name].WhichOneof("value") if name in self._types else None
        return self.has_value(name) and kind in ("tensor_type", None)

    def value(self, name: str) -> np.ndarray:
        return numpy_helper.to_array(self._stored[name]) if name in self._stored else self.tensors[name]

    def is_constant(self, name: str) -> bool:
        """Tell whether a tensor is a weight, or is computed from weights alone."""
        return name in self._constant

    def _traits(self, name: str) -> tuple[str, ...]:
        if name not in self._known_traits:
            self._known_traits[name] = tuple(stand_ins.traits(self.value(name)))
        return self._known_traits[name]

    def _with_sources(self, piece: Piece) -> list[int]:
        """Add to a piece the nodes that make its constants and its sequences, which cannot be fed."""
        members, waiting = set(piece), list(piece)
        while waiting:
            for name in self.reads[waiting.pop()]:
                is_fed = name in self.tensors and name not in self._constant
                if not is_fed and name in self.producer and self.producer[name] not in members:
                    members.add(self.producer[name])
                    waiting.append(self.producer[name])
        return sorted(members)

    def _from_outside(self, members: Iterable[int]) -> list[str]:
        inside = list(members)
        made = {name for at in inside for name in self.nodes[at].output}
        return list(dict.fromkeys(name for at in inside for name in self.reads[at] if name not in made))

    def _leaving(self, piece: Piece) -> list[str]:
        members, results = set(piece), {value.name for value in self.model.graph.output}
        made = [name for at in piece for name in self.nodes[at].output if name]
        used = [name for name in made if name in results or not members.issuperset(self.readers[name])]
        return used or made[-1:]

    def can_cut(self, piece: Piece) -> bool:
        needed = self._from_outside(self._with_sources(piece))
        return all(map(self.has_value, needed))

    def _kind(self, name: str) -> Hashable:
        """Describe a tensor that enters a piece, for telling pieces apart.

        A single number counts only if it is round, as an exponent is.
        """
        if not self.has_value(name):
            return name
        array = self.value(name)
        is_setting = stand_ins.is_structure(array) and not (array.real.astype(float) * 2 % 1).any()
        content = array.tobytes() if is_setting else self._traits(name)
        return array.dtype.name, array.shape, name in self._constant, content

    def signature(self, piece: Piece) -> Hashable:
        """Return a value that is equal for pieces that do the same work."""
        outside = self._from_outside(piece)
        made = (name for at in piece for name in self.nodes[at].output)
        numbers = {name: number for number, name in enumerate(itertools.chain(outside, made))}
        wiring = tuple(
            (
                self.nodes[at].op_type,
                tuple(attribute.SerializeToString() for attribute in self.nodes[at].attribute),
                tuple(numbers.get(name) for name in self.nodes[at].input),
            )
            for at in piece
        )
        with np.errstate(all="ignore"):
            return wiring, tuple(map(self._kind, outside))

    def grouped(self, pieces: Iterable[Piece]) -> list[list[Piece]]:
        """Group the pieces that do the same work, leaving out those that cannot be cut out."""
        groups = defaultdict(list)
        for piece in filter(self.can_cut, pieces):
            groups[self.signature(piece)].append(piece)
        return list(groups.values())

    def bytes_moved(self, piece: Piece) -> int:
        names = [*self._from_outside(piece), *self._leaving(piece)]
        return sum(self.value(name).nbytes for name in names if self.has_value(name))

    def traits(self, piece: Piece) -> list[str]:
        """List what is unusual about the values that enter or leave a piece."""
        names = [*self._from_outside(self._with_sources(piece)), *self._leaving(piece)]
        known = filter(self.has_value, names)
        return list(dict.fromkeys(trait for name in known for trait in self._traits(name)))

    def _declare(self, name: str, new_name: str, symbols: dict[tuple[str, int], str]) -> onnx.ValueInfoProto:
        """Declare a tensor of a piece.

        A dimension that is symbolic in the model stays so, since a runtime may treat it differently.
        """
        declared = self._types.get(name, onnx.TypeProto())
        if not self.has_value(name):
            return helper.make_value_info(new_name, declared)
        array, dims = self.value(name), declared.tensor_type.shape.dim
        shape: list[int | str] = list(array.shape)
        for at, dim in enumerate(dims if len(dims) == array.ndim else ()):
            if not dim.HasField("dim_value"):
                key = dim.dim_param or f"{name} {at}", array.shape[at]
                shape[at] = symbols.setdefault(key, f"dim{len(symbols)}")
        return helper.make_tensor_value_info(new_name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)

    def model_of(
        self, nodes: list[onnx.NodeProto], inputs: dict[str, str], outputs: dict[str, str]
    ) -> onnx.ModelProto:
        """Make a model of some nodes, with no weights.

        `inputs` and `outputs` map the names that those nodes use to the names in the whole model.
        """
        symbols: dict[tuple[str, int], str] = {}
        graph = helper.make_graph(
            nodes,
            "piece",
            [self._declare(name, new_name, symbols) for new_name, name in inputs.items()],
            [self._declare(name, new_name, symbols) for new_name, name in outputs.items()],
        )
        for node in all_nodes(graph.node):  # exporters write source lines and paths there
            node.ClearField("doc_string")
            node.ClearField("metadata_props")
        domains = {"", "ai.onnx", *(node.domain for node in all_nodes(graph.node))}
        functions = (
            self.model.functions if domains & {function.domain for function in self.model.functions} else []
        )
        return onnx.ModelProto(
            ir_version=max(4, self.model.ir_version),
            opset_import=[opset for opset in self.model.opset_import if functions or opset.domain in domains],
            functions=functions,
            graph=graph,
        )

    def cut(self, piece: Piece) -> Subgraph:
        members, leaving = self._with_sources(piece), self._leaving(piece)
        needed = self._from_outside(members)
        fed = [name for name in needed if name not in self._stored]
        model = self.model_of(
            [self.nodes[at] for at in members], {name: name for name in fed}, {name: name for name in leaving}
        )
        model.graph.initializer.extend(self._stored[name] for name in needed if name in self._stored)
        outputs = {name: self.tensors[name] for name in leaving if name in self.tensors}
        return Subgraph(model, {name: self.tensors[name] for name in fed}, outputs)
