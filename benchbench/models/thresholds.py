"""Finds the thresholds that a model's forests compare each column of its inputs with.

Values that miss them all take one path through every tree, which a CPU predicts: several times too fast.
"""

import contextlib
import functools
from collections import defaultdict

import numpy as np
import onnx

from ..worker.adapters.forests import OPERATORS
from . import pipelines
from .declarations import Types
from .flow import Flow, attribute
from .inputs import Tensor, Thresholds

_EQUALITY = (b"BRANCH_EQ", b"BRANCH_NEQ", 4, 5)  # as the older operators name them, and as TreeEnsemble does
_UNTESTED = (b"LEAF", 6)  # a leaf, and membership of a set


def has_a_forest(flow: Flow | None) -> bool:
    return flow is not None and any(node.op_type in OPERATORS for node in flow.nodes)


def reaches_a_forest(tensor: Tensor, flow: Flow) -> bool:
    return any(use.op in OPERATORS for use in flow.uses(tensor.name))


def _tests(forest: onnx.NodeProto) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Return each feature's thresholds in a forest, and whether each is tested for equality."""
    tensor = attribute(forest, "nodes_splits") or attribute(forest, "nodes_values_as_tensor")
    values = onnx.numpy_helper.to_array(tensor) if tensor else np.array(attribute(forest, "nodes_values", []))
    modes, features = (
        attribute(forest, "nodes_modes", []),
        np.array(attribute(forest, "nodes_featureids", [])),
    )
    if isinstance(modes, onnx.TensorProto):
        modes = onnx.numpy_helper.to_array(modes).tolist()
    is_equality = np.array([mode in _EQUALITY for mode in modes], bool)
    is_test = np.array([mode not in _UNTESTED for mode in modes], bool) & (np.abs(values) < 1e30)
    order = np.flatnonzero(is_test)[np.argsort(features[is_test], kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(features[order])) + 1)
    return {
        int(features[group[0]]): (values[group].astype(float), is_equality[group])
        for group in groups
        if len(group)
    }


@functools.lru_cache(maxsize=4)
def _all_tests(flow: Flow) -> dict[str, dict[int, tuple[np.ndarray, np.ndarray]]]:
    """Return the thresholds of each forest, by its first output.

    A damaged one has none, and the runtimes will say what is wrong.
    """
    found = {}
    for node in flow.nodes:
        if node.op_type in OPERATORS and node.output:
            with contextlib.suppress(ValueError, IndexError):
                found[node.output[0]] = _tests(node)
    return found


def by_input(flow: Flow, types: Types, inputs: list[Tensor]) -> dict[str, dict[int, Thresholds]]:
    """Return the thresholds of each column of each input, in the input's own units."""
    forests = _all_tests(flow)
    tests = defaultdict(list)
    for node, columns in pipelines.walk(flow, types, inputs) if forests else ():
        for feature, (values, is_equality) in forests.get(node.output[0], {}).items():
            if 0 <= feature < len(columns) and 0 < abs((column := columns[feature]).scale) < np.inf:
                tests[column.input, column.place].append(
                    ((values - column.shift) / column.scale, is_equality)
                )
    found: dict[str, dict[int, Thresholds]] = defaultdict(dict)
    for (name, place), of_column in tests.items():
        values, is_equality = map(np.concatenate, zip(*of_column, strict=True))
        found[name][place] = Thresholds(np.sort(values), are_categories=bool(is_equality.mean() > 0.5))
    return found
