"""Reads ONNX's three tree operators into one form, for the runtimes that convert a forest at load."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx

OPERATORS = ("TreeEnsemble", "TreeEnsembleRegressor", "TreeEnsembleClassifier")
_MODES = np.array(["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"], object)
_AGGREGATES = ("AVERAGE", "SUM", "MIN", "MAX")
_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")


def cached(folder: str | None, key: str, source: bytes, convert: Callable[[], bytes]) -> bytes:
    """Return what `convert` makes of `source`. Cases and passes that share the source convert it once."""
    if folder is None:
        return convert()
    path = Path(folder, "forest-" + hashlib.sha256(key.encode() + source).hexdigest())
    if not path.exists():
        draft = path.with_suffix(".draft")  # a worker may be ended while it writes
        draft.write_bytes(convert())
        draft.replace(path)
    return path.read_bytes()


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    """Return a node's attributes, with tensors as arrays and text as str."""
    found: dict[str, Any] = {}
    for attribute in node.attribute:
        value = onnx.helper.get_attribute_value(attribute)
        if attribute.type == attribute.TENSOR:
            value = onnx.numpy_helper.to_array(value)
        elif attribute.type == attribute.STRING:
            value = value.decode()
        elif attribute.type == attribute.STRINGS:
            value = [item.decode() for item in value]
        found[attribute.name.removesuffix("_as_tensor")] = value
    return found


def classic(node: onnx.NodeProto) -> dict[str, Any]:
    """Return the node's forest as the attributes of TreeEnsembleRegressor or TreeEnsembleClassifier."""
    found = attributes(node)
    if node.op_type == "TreeEnsemble":
        return _from_tree_ensemble(found)
    found.setdefault("nodes_missing_value_tracks_true", [0] * len(found["nodes_nodeids"]))
    found.setdefault("post_transform", "NONE")
    return found


def _from_tree_ensemble(new: dict[str, Any]) -> dict[str, Any]:
    """Convert the attributes of TreeEnsemble into those of the older tree operators.

    TreeEnsemble numbers tests and leaves apart, across all trees. The older operators list each tree's nodes
    together, root first, with leaves among them.
    """
    modes = np.asarray(new["nodes_modes"])
    if (modes >= len(_MODES)).any():
        raise NotImplementedError("a forest with set-membership tests cannot be converted")
    tests = len(modes)
    true, false = (
        np.asarray(new[f"nodes_{side}nodeids"]) + tests * np.asarray(new[f"nodes_{side}leafs"])
        for side in ("true", "false")
    )
    # Walk all trees a level at a time. A node that two parents share is copied for each.
    level = np.asarray(new["tree_roots"])
    sources, trees = [level], [np.arange(len(level))]
    while (inner := level < tests).any():
        if len(sources) > tests:
            raise ValueError("the forest has a cycle")
        level = np.stack([true[level[inner]], false[level[inner]]], axis=1).reshape(-1)
        sources.append(level)
        trees.append(np.repeat(trees[-1][inner], 2))
    source, tree = np.concatenate(sources), np.concatenate(trees)
    leaf = source >= tests
    first_child = len(sources[0]) + 2 * (np.cumsum(~leaf) - 1)
    order = np.argsort(tree, kind="stable")
    ids = np.empty_like(order)
    ids[order] = np.arange(len(order)) - np.searchsorted(tree[order], tree[order])
    source, tree, leaf, first_child = source[order], tree[order], leaf[order], first_child[order]
    test, child = np.where(leaf, 0, source), np.where(leaf, 0, first_child)
    missing = np.asarray(new.get("nodes_missing_value_tracks_true", np.zeros(tests, int)))
    return {
        "n_targets": new.get("n_targets", max(new["leaf_targetids"]) + 1),
        "aggregate_function": _AGGREGATES[new.get("aggregate_function", 1)],
        "post_transform": _TRANSFORMS[new.get("post_transform", 0)],
        "nodes_treeids": tree.tolist(),
        "nodes_nodeids": ids[order].tolist(),
        "nodes_modes": np.where(leaf, "LEAF", _MODES[modes[test]]).tolist(),
        "nodes_featureids": np.asarray(new["nodes_featureids"])[test].tolist(),
        "nodes_values": new["nodes_splits"][test],
        "nodes_truenodeids": np.where(leaf, 0, ids[child]).tolist(),
        "nodes_falsenodeids": np.where(leaf, 0, ids[child + 1]).tolist(),
        "nodes_missing_value_tracks_true": missing[test].tolist(),
        "target_treeids": tree[leaf].tolist(),
        "target_nodeids": ids[order][leaf].tolist(),
        "target_ids": np.asarray(new["leaf_targetids"])[source[leaf] - tests].tolist(),
        "target_weights": new["leaf_weights"][source[leaf] - tests],
    }
