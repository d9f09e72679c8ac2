"""Generates forests as one TreeEnsemble node, with a numpy evaluator that is fast enough to check them."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import onnx
from onnx import helper, numpy_helper
from pydantic import BeforeValidator, Field

from ..common import limits
from ..common.tables import Count, DType, Size, whole_number
from .generator import Blueprint, Generator, Refusal, TensorType

_SPLITS = 0.7  # the chance that a node of a random tree is a test, until the depth is reached
_BYTES_PER_NODE = 40


class Keys(Generator):
    trees: Count
    features: Count
    batch: Count
    depth: Annotated[int, Field(ge=1, le=limits.FOREST_DEPTH), BeforeValidator(whole_number)] = 4
    targets: Count = 1
    dtype: DType = "float32"
    """The forest's element type: float32 or float64."""
    seed: Size | None = None
    """Grow random, unbalanced trees from this seed, in place of the fixed formula."""

    def blueprint(self) -> Blueprint:
        if self.dtype not in ("float32", "float64"):
            raise Refusal("model.dtype", f"a forest is float32 or float64, not {self.dtype}.")
        growth = 2 if self.seed is None else 2 * _SPLITS
        nodes = int(self.trees * (1 + 2 * (growth**self.depth - 1) / (growth - 1)))
        if nodes > limits.FOREST_NODES:
            raise Refusal(
                "model",
                f"{self.trees:,} trees of depth {self.depth} have about {nodes:,} nodes, and the limit is "
                f"{limits.FOREST_NODES:,}. Lower trees or depth.",
            )
        grow = _complete if self.seed is None else _random
        return Blueprint(
            inputs={"X": TensorType(self.dtype, (self.batch, self.features))},
            outputs={"Y": TensorType(self.dtype, (self.batch, self.targets))},
            nodes=lambda: [_node(grow(self), self.targets)],
            opsets={"": 18, "ai.onnx.ml": 5},
            model_bytes=nodes * _BYTES_PER_NODE,
            evaluate=lambda feeds: [_evaluate(grow(self), feeds["X"], self.targets)],
        )


@dataclass(frozen=True)
class Forest:
    """A forest as arrays.

    Tests and leaves are numbered apart, across all trees, and a child of `~n` is leaf n.
    """

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray  # [test, (true, false)]
    weights: np.ndarray
    targets: np.ndarray


def _complete(spec: Keys) -> Forest:
    trees, features, leaves = spec.trees, spec.features, 2**spec.depth
    tests = leaves - 1
    tree, node = np.divmod(np.arange(trees * tests), tests)
    leaf_tree, leaf = np.divmod(np.arange(trees * leaves), leaves)
    child, owner = np.stack([2 * node + 1, 2 * node + 2], axis=1), tree[:, None]
    return Forest(
        roots=np.arange(trees) * tests,
        features=(tree + node) % features,
        thresholds=((node % 7 - 3) / 4).astype(spec.dtype),
        children=np.where(child < tests, owner * tests + child, ~(owner * leaves + child - tests)),
        weights=(((leaf + leaf_tree) % 11 - 5) / (8 * trees)).astype(spec.dtype),
        targets=leaf_tree % spec.targets,
    )


def _random(spec: Keys) -> Forest:
    trees, features, generator = spec.trees, spec.features, np.random.default_rng(spec.seed)
    level = np.arange(trees)  # the tree of each test on the current level
    owners, leaf_owners, children = [level], [], []
    tests, leaves = trees, 0
    for depth in range(1, spec.depth + 1):
        owner = np.repeat(level, 2)
        splits = generator.random(owner.size) < (_SPLITS if depth < spec.depth else 0)
        children.append(np.where(splits, tests + np.cumsum(splits) - 1, ~(leaves + np.cumsum(~splits) - 1)))
        level = owner[splits]
        owners.append(level)
        leaf_owners.append(owner[~splits])
        tests, leaves = tests + level.size, leaves + owner.size - level.size
    # Number each tree's nodes together, as an exporter would.
    order, leaf_order = (np.argsort(np.concatenate(of), kind="stable") for of in (owners, leaf_owners))
    number = np.concatenate([np.argsort(order), ~np.argsort(leaf_order)[::-1]])
    return Forest(
        roots=number[:trees],
        features=generator.integers(features, size=tests),
        thresholds=generator.normal(0, 0.7, tests).astype(spec.dtype),
        children=number[np.concatenate(children).reshape(-1, 2)[order]],
        weights=(generator.normal(size=leaves) / trees).astype(spec.dtype),
        targets=np.concatenate(leaf_owners)[leaf_order] % spec.targets,
    )


def _evaluate(forest: Forest, x: np.ndarray, targets: int) -> np.ndarray:
    scores = np.zeros((len(x), targets))
    step = max(1, 2**20 // len(forest.roots))
    for start in range(0, len(x), step):
        rows = np.repeat(np.arange(start, min(start + step, len(x))), len(forest.roots))
        at = np.resize(forest.roots, rows.size)
        while (moving := np.flatnonzero(at >= 0)).size:
            test = at[moving]
            goes_true = x[rows[moving], forest.features[test]] <= forest.thresholds[test]
            at[moving] = forest.children[test, np.where(goes_true, 0, 1)]
        np.add.at(scores, (rows, forest.targets[~at]), forest.weights[~at].astype(float))
    return scores.astype(x.dtype)


def _node(forest: Forest, targets: int) -> onnx.NodeProto:
    node = helper.make_node(
        "TreeEnsemble",
        ["X"],
        ["Y"],
        domain="ai.onnx.ml",
        n_targets=targets,
        aggregate_function=1,  # SUM
        post_transform=0,
        nodes_modes=numpy_helper.from_array(np.zeros(len(forest.features), np.uint8)),  # BRANCH_LEQ
        nodes_splits=numpy_helper.from_array(forest.thresholds),
        leaf_weights=numpy_helper.from_array(forest.weights),
    )
    lists = {
        "tree_roots": forest.roots,
        "nodes_featureids": forest.features,
        "leaf_targetids": forest.targets,
    }
    for side, child in zip(("true", "false"), forest.children.T, strict=True):
        lists[f"nodes_{side}nodeids"] = np.where(child < 0, ~child, child)
        lists[f"nodes_{side}leafs"] = (child < 0).astype(int)
    for name, values in lists.items():  # make_attribute would check the type of every element
        node.attribute.add(name=name, type=onnx.AttributeProto.INTS, ints=values.tolist())
    return node
