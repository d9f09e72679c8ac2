"""Traces where a tensor's values go in a graph and its subgraphs.

It is the same for every size of the inputs.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import onnx

from .declarations import Shape, dtype_and_shape

# Operators that hand their first input's values on unchanged.
RESHAPING = {"Cast", "Expand", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"}
# Inputs of which an operator reads only the shape or the type.
_UNREAD = {("CastLike", 1), ("EyeLike", 0), ("RandomNormalLike", 0), ("RandomUniformLike", 0)}
_UNREAD |= {("Shape", 0), ("Size", 0)}
_RANDOM = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}


class Use(NamedTuple):
    node: onnx.NodeProto
    op: str
    position: int  # among the node's inputs
    is_direct: bool  # it takes the values themselves, not something that was computed from them


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [attribute.g for attribute in node.attribute if attribute.type == attribute.GRAPH]


def all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """Yield some nodes, and the nodes of their subgraphs."""
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            yield from all_nodes(graph.node)


def attribute(node: onnx.NodeProto, name: str, default: Any = None) -> Any:
    found = (onnx.helper.get_attribute_value(given) for given in node.attribute if given.name == name)
    return next(found, default)


class Flow:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.nodes = list(all_nodes(graph.node))
        self.outputs = {output.name for output in graph.output}
        graphs = [graph, *(inner for node in self.nodes for inner in subgraphs(node))]
        self._stored = {tensor.name: tensor for member in graphs for tensor in member.initializer}
        self._shapes = {output.name: dtype_and_shape(output.type)[1] for output in graph.output}
        self._makers = {name: node for node in self.nodes for name in node.output}
        self._takers: dict[str, list[tuple[onnx.NodeProto, str, int]]] = defaultdict(list)
        self._next: dict[str, list[tuple[str, bool]]] = defaultdict(
            list
        )  # with whether it is the same values
        self._walks: dict[str, list[tuple[str, bool]]] = {}
        for node in self.nodes:
            self._add(node)

    def _add(self, node: onnx.NodeProto) -> None:
        op, outputs = node.op_type, list(node.output)
        for position, name in enumerate(node.input):
            if not name or (op, position) in _UNREAD:
                continue
            is_same = op in RESHAPING and position == 0
            is_carried = op in ("Scan", "SequenceMap") or (op == "Loop" and position > 1)
            if not is_same and not is_carried:
                self._takers[name].append((node, op, position))
            if not is_carried:
                self._next[name] += [(output, is_same) for output in outputs]
        for body in subgraphs(node):
            self._add_body(node, [value.name for value in body.input], [value.name for value in body.output])

    def _add_body(self, node: onnx.NodeProto, inputs: list[str], outputs: list[str]) -> None:
        entering = list(zip(node.input, inputs, strict=False))
        if node.op_type == "Loop" and outputs:  # its body also gets the trip's number, and gives a condition
            entering, (condition, *outputs) = entering[1:], outputs
            self._takers[condition].append((node, "Loop", 1))
        for outer, inner in entering:
            self._next[outer].append((inner, True))
        carried = inputs[2:] if node.op_type == "Loop" else inputs
        for inner, later in (*zip(outputs, node.output, strict=False), *zip(outputs, carried, strict=False)):
            self._next[inner].append((later, False))

    def _walk(self, name: str) -> list[tuple[str, bool]]:
        """List a tensor and all that is computed from it, the nearest first, each with whether it has the
        very same values.
        """
        if name not in self._walks:
            found = self._walks[name] = [(name, True)]
            seen = set(found)
            for tensor, is_direct in found:  # which grows
                for later, is_same in self._next.get(tensor, []):
                    if (step := (later, is_direct and is_same)) not in seen:
                        seen.add(step)
                        found.append(step)
        return self._walks[name]

    def reached(self, name: str) -> set[str]:
        return {tensor for tensor, _ in self._walk(name)}

    def uses(self, name: str) -> list[Use]:
        """Return every node that computes with the tensor or with what comes of it, the nearest first."""
        return [
            Use(*taker, is_direct)
            for tensor, is_direct in self._walk(name)
            for taker in self._takers.get(tensor, [])
        ]

    def direct_uses(self, name: str) -> list[Use]:
        return [use for use in self.uses(name) if use.is_direct]

    def maker(self, name: str) -> onnx.NodeProto | None:
        """Return the node that computed a tensor's values, however they were reshaped since."""
        node = self._makers.get(name)
        for _ in self.nodes:  # a damaged graph may have a cycle
            if node is None or node.op_type not in RESHAPING or not node.input:
                break
            node = self._makers.get(node.input[0])
        return node

    def constant(self, name: str) -> np.ndarray | None:
        """Return the values of an initializer or a Constant, or None for a large one, which was read without
        them.
        """
        value, node = self._stored.get(name), self._makers.get(name)
        if node is not None and node.op_type == "Constant" and node.attribute:
            value = onnx.helper.get_attribute_value(node.attribute[0])
        if not isinstance(value, onnx.TensorProto):
            return None if value is None else np.array(value)
        try:
            return None if value.external_data else onnx.numpy_helper.to_array(value)
        except (ValueError, TypeError):
            return None

    def declared_shape(self, name: str) -> Shape | None:
        """Return the shape that the graph declares for one of its outputs."""
        return self._shapes.get(name)

    @functools.cached_property
    def selections(self) -> set[str]:
        """Name the tensors that come of the boxes that NonMaxSuppression selects, whose order the standard
        leaves open.
        """
        selecting = (node for node in self.nodes if node.op_type == "NonMaxSuppression")
        return {name for node in selecting for output in node.output for name in self.reached(output)}

    @functools.cached_property
    def is_random(self) -> bool:
        """Tell whether the model's outputs differ from call to call."""
        for node in self.nodes:
            if node.op_type in _RANDOM:
                return True
            if node.op_type == "Dropout" and any(node.input[2:]):
                is_training = self.constant(node.input[2])
                if is_training is None or is_training.any():
                    return True
        return False
