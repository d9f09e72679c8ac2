"""Holds what every kind of model needs of onnx."""

import re

import onnx
from onnx import helper

from ..common.text import shorten

ONNX_ERRORS = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError, RuntimeError)
_IR_FROM_TYPE = {17: 9, 21: 10, 23: 11, 24: 12, 25: 13, 27: 14}  # element types are numbered as they came


def new_model(graph: onnx.GraphProto, opsets: dict[str, int]) -> onnx.ModelProto:
    """Make a model with the lowest IR version that its opsets and types allow, whatever onnx's own version
    is.
    """
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    types = {value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)}
    types |= {tensor.data_type for tensor in graph.initializer}
    needs = (version for first, version in _IR_FROM_TYPE.items() if max(types, default=0) >= first)
    ir_version = max(4, helper.find_min_ir_version_for(imports, ignore_unknown=True), *needs)
    return onnx.ModelProto(ir_version=ir_version, graph=graph, opset_import=imports)


def explain(error: Exception) -> str:
    """Put one of onnx's errors into one line."""
    text = (
        error.args[0].decode(errors="replace")
        if error.args and isinstance(error.args[0], bytes)
        else str(error)
    )
    return shorten(" ".join(re.sub(r"\[\w+Error\]|==> Context.*", "", text).split()), 400).rstrip(".")
