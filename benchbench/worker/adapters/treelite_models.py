"""Converts an ONNX forest to a treelite model, for GTIL and tl2cgen alike."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import groupby
from typing import Any, Callable

import numpy as np
import onnx
import treelite
from treelite.model_builder import Metadata, ModelBuilder, PostProcessorFunc, TreeAnnotation

from ..forest_outputs import Form
from . import forests
from .common import Bound, Feeds, Run, bind, bound_runner, runner

_TESTS = {"BRANCH_LEQ": "<=", "BRANCH_LT": "<", "BRANCH_GTE": ">=", "BRANCH_GT": ">", "BRANCH_EQ": "=="}
_TRANSFORMS = {"NONE": "identity", "LOGISTIC": "sigmoid", "SOFTMAX": "softmax"}
_TYPES = {onnx.TensorProto.FLOAT: "float32", onnx.TensorProto.DOUBLE: "float64"}


def _build(forest: dict[str, Any], prefix: str, width: int, features: int, dtype: str) -> treelite.Model:
    """Build a treelite model with `width` scores in each row.

    `prefix` starts the names of the leaves' attributes.
    """
    aggregate, transform = forest.get("aggregate_function", "SUM"), forest["post_transform"]
    known = {"SUM", "AVERAGE", "LEAF", *_TESTS, *_TRANSFORMS}
    if unknown := sorted({aggregate, transform, *forest["nodes_modes"]} - known):
        raise NotImplementedError(f"treelite cannot represent {unknown[0]}")
    leaves: dict[tuple[int, int], list[float]] = {}
    columns: dict[int, set[int]] = {}
    for tree, node, column, weight in zip(
        *(forest[f"{prefix}_{k}"] for k in ("treeids", "nodeids", "ids", "weights"))
    ):
        column = column if width > 1 else 0
        leaves.setdefault((tree, node), [0.0] * width)[column] += float(weight)
        columns.setdefault(tree, set()).add(column)
    trees = sorted(set(forest["nodes_treeids"]))
    # Boosted trees each feed one score, and get scalar leaves. A random forest's feed all of them.
    scalar = all(len(columns.get(tree, ())) == 1 for tree in trees)
    owners = {tree: min(columns[tree]) if scalar else -1 for tree in trees}
    scale = 1 / len(trees) if aggregate == "AVERAGE" else 1.0
    base_scores = [float(value) for value in forest.get("base_values", [])][:width]
    builder = ModelBuilder(
        threshold_type=dtype,
        leaf_output_type=dtype,
        metadata=Metadata(
            features,
            "kMultiClf" if width > 1 else "kRegressor",
            False,
            1,
            [width],
            (1, 1 if scalar else width),
        ),
        tree_annotation=TreeAnnotation(len(trees), [0] * len(trees), list(owners.values())),
        postprocessor=PostProcessorFunc(_TRANSFORMS[transform]),
        base_scores=base_scores or [0.0] * width,
    )
    keys = ("treeids", "nodeids", "modes", "featureids", "values", "truenodeids", "falsenodeids")
    nodes = zip(*(forest[f"nodes_{key}"] for key in (*keys, "missing_value_tracks_true")))
    for tree, members in groupby(sorted(nodes, key=lambda node: node[0]), lambda node: node[0]):
        builder.start_tree()
        for _, node, mode, feature, threshold, true, false, missing in members:
            builder.start_node(node)
            if mode == "LEAF":
                weights = leaves.get((tree, node), [0.0] * width)
                builder.leaf(weights[owners[tree]] * scale if scalar else [w * scale for w in weights])
            else:
                builder.numerical_test(
                    feature,
                    float(threshold),
                    default_left=bool(missing),
                    opname=_TESTS[mode],
                    left_child_key=true,
                    right_child_key=false,
                )
            builder.end_node()
        builder.end_tree()
    return builder.commit()


def _classes(node: onnx.NodeProto) -> tuple[np.ndarray, bool]:
    """Return a classifier's labels, and whether one score stands for both of two classes."""
    found = {attribute.name: attribute for attribute in node.attribute}
    if "classlabels_strings" in found and found["classlabels_strings"].strings:
        labels = np.array([name.decode() for name in found["classlabels_strings"].strings], object)
    else:
        labels = np.array(found["classlabels_int64s"].ints, np.int64)
    return labels, len(labels) == 2 and len(set(found["class_ids"].ints)) == 1


def _serialized(node: onnx.NodeProto, features: int, dtype: str) -> bytes:
    forest = forests.classic(node)
    if node.op_type != "TreeEnsembleClassifier":
        return _build(forest, "target", forest["n_targets"], features, dtype).serialize_bytes()
    labels, binary = _classes(node)
    if binary and forest["post_transform"] != "LOGISTIC" and min(forest["class_weights"]) < 0:
        raise NotImplementedError("a two-class forest of raw margins has no agreed meaning")
    return _build(forest, "class", 1 if binary else len(labels), features, dtype).serialize_bytes()


def _forest(graph: onnx.GraphProto) -> tuple[onnx.NodeProto, int, str]:
    """Return the graph's only tree node, with the number and the dtype of its features."""
    trees = [node for node in graph.node if node.op_type in forests.OPERATORS]
    if len(trees) != 1 or trees[0].input[0] != graph.input[0].name:
        raise NotImplementedError("treelite runs one forest that reads the model's input")
    declared = graph.input[0].type.tensor_type
    if (
        declared.elem_type not in _TYPES
        or len(declared.shape.dim) != 2
        or not declared.shape.dim[1].dim_value
    ):
        raise NotImplementedError(
            "treelite needs a float32 or float64 matrix with a fixed number of features"
        )
    return trees[0], declared.shape.dim[1].dim_value, _TYPES[declared.elem_type]


def convert(model: bytes, folder: str | None = None) -> bytes:
    """Return the model's forest in treelite's own format. A later pass need not even parse the model."""
    key = f"treelite {treelite.__version__}"

    def of_its_forest() -> bytes:
        node, features, dtype = _forest(onnx.load_from_string(model).graph)
        shared_key, forest = f"{key} {features} {dtype}", node.SerializeToString()
        return forests.cached(folder, shared_key, forest, lambda: _serialized(node, features, dtype))

    return forests.cached(folder, key, model, of_its_forest)


def identity(model: bytes) -> bytes:
    """Return bytes that are the same for models that share a forest, whatever their batch size."""
    node, features, dtype = _forest(onnx.load_from_string(model).graph)
    return f"{features} {dtype}".encode() + node.SerializeToString()


def _output_kinds(graph: onnx.GraphProto, forest: onnx.NodeProto, kinds: list[str]) -> list[str] | None:
    """Follow the forest's outputs, of those `kinds`, through the nodes that exporters put after a forest.

    It returns the kind of each output of the model, or None if some node really computes with them.
    """
    known = dict(zip(forest.output, kinds))
    ones = {
        weight.name for weight in graph.initializer if onnx.numpy_helper.to_array(weight).tolist() in (1, [1])
    }
    unchanged_by_a_cast = {
        "scores": (onnx.TensorProto.FLOAT,),
        "labels": (onnx.TensorProto.INT64, onnx.TensorProto.STRING),
    }
    for node in (node for node in graph.node if node is not forest):
        kind = known.get(node.input[0], "") if node.input else ""
        is_same = node.op_type == "Identity" or (node.op_type == "Mul" and node.input[1] in ones)
        if is_same or (
            node.op_type == "Cast" and forests.attributes(node)["to"] in unchanged_by_a_cast.get(kind, ())
        ):
            known[node.output[0]] = kind
        elif node.op_type == "ZipMap" and kind == "scores" and "labels" in kinds:
            known[node.output[0]] = "maps"
    found = [known.get(output.name, "") for output in graph.output]
    return found if all(found) else None


def _rest_of_the_model(proto: onnx.ModelProto, forest: onnx.NodeProto) -> Callable[[list[Any]], Any]:
    """Return a function that runs the nodes after the forest on onnx.reference,
    given the forest's outputs.
    """
    from . import reference

    graph, results = proto.graph, list(forest.output)
    graph.node.remove(forest)
    if any(value.name in other.input for other in graph.node for value in graph.input):
        raise NotImplementedError("treelite runs a forest, and another node reads the model's input too")
    graph.input.extend(onnx.helper.make_empty_tensor_value_info(result) for result in results)
    evaluator = reference.evaluator(proto)
    return lambda outputs: evaluator.run(None, dict(zip(results, outputs)))


def runner_of(
    model: bytes, predict: Run, bound: Callable[[np.ndarray], Bound] | None, settings: Mapping[str, object]
) -> Run:
    """Make the runner of a whole model from that of its forest, which gives only scores.

    A classifier's labels and its ZipMap are made in the timed call, as other runtimes make them. Any other
    node after the forest runs untimed on onnx.reference, and the row is flagged for that.
    """
    proto = onnx.load_from_string(model)
    node, _, dtype = _forest(proto.graph)
    name, is_classifier = proto.graph.input[0].name, node.op_type == "TreeEnsembleClassifier"
    classes, is_binary = _classes(node) if is_classifier else (None, False)
    of_the_forest = ["labels", "scores"] if is_classifier else ["scores"]
    kinds = _output_kinds(proto.graph, node, of_the_forest)
    form = Form(kinds or of_the_forest, dtype if node.op_type == "TreeEnsemble" else "float32", is_binary)
    outputs, rest = form.function(classes), None if kinds else _rest_of_the_model(proto, node)
    settings = {
        **settings,
        "outputs": form._asdict(),
        **({"untimed": "the nodes after the forest"} if rest else {}),
    }

    def save(path: str) -> None:
        treelite.Model.deserialize_bytes(convert(model)).serialize(path)

    def collect(result: Any) -> Any:
        found = result if is_classifier else outputs(result)  # a regressor's scores need only a shape
        return rest(found) if rest else found

    def bound_with_labels(feeds: Feeds) -> Bound:
        assert bound
        scores = bound(feeds[name])

        def call() -> list[Any]:
            return outputs(np.asarray(scores.outputs()))

        return bind(call, outputs=call) if is_classifier else scores

    if bound:
        return bound_runner(bound_with_labels, settings, collect=collect, save=save)
    call = (lambda x: outputs(predict(x))) if is_classifier else predict
    return runner(call, settings, prepare=lambda feeds: feeds[name], collect=collect, save=save)
