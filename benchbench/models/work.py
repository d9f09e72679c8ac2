"""Works out the shapes in a graph for one case's inputs, and the amount of work that they stand for."""

import math
from dataclasses import dataclass

import onnx

from ..worker.tensors import dtype_of
from .declarations import Types, dtype_and_shape, dtype_from_onnx, onnx_type
from .inputs import Tensor

# Operators that need not read all of their inputs, or whose cost is not in moving them.
_NOT_STREAMING = {
    *("CenterCropPad", "Compress", "EyeLike", "Flatten", "Gather", "GatherElements", "GatherND"),
    *("GridSample", "Identity", "If", "Loop", "NonMaxSuppression", "Reshape", "Resize", "RoiAlign"),
    *("Scan", "Shape", "Size", "Slice", "Squeeze", "Unsqueeze"),
}


@dataclass(frozen=True)
class WorkSize:
    """What one call does, where the operator defines it."""

    elements: int | None = None  # of the largest input or output
    bytes: int | None = None  # inputs read and outputs written, once each
    flops: int | None = None  # multiplications and additions of matrix products and convolutions
    dtype: str = "float32"  # whose matrix-multiply peak the FLOPs are set against
    output_bytes: int = 0


def infer(outline: onnx.ModelProto, inputs: list[Tensor], strict: bool) -> Types:
    """Infer the type and shape of every tensor that can be reached, with the inputs at their real sizes."""
    model = onnx.ModelProto()
    model.CopyFrom(outline)
    graph, names = model.graph, {tensor.name for tensor in inputs}
    for values in (graph.input, graph.initializer):
        for value in [value for value in values if value.name in names]:
            values.remove(value)
    del graph.value_info[:]
    for output in graph.output:
        if output.type.HasField("tensor_type") and not strict:
            output.type.tensor_type.ClearField("shape")
    for tensor in inputs:
        graph.input.append(
            onnx.helper.make_tensor_value_info(tensor.name, onnx_type(tensor.dtype), tensor.shape)
        )
        if tensor.is_small_literal:
            graph.initializer.append(onnx.numpy_helper.from_array(tensor.values(), tensor.name))
    try:
        # Propagating data unrolls a long vector element by element.
        propagate = len(graph.node) > 1 and all(len(t.shape) != 1 or t.shape[0] < 4096 for t in inputs)
        graph = onnx.shape_inference.infer_shapes(model, strict, strict, propagate).graph
    except onnx.shape_inference.InferenceError:
        if strict:
            raise
    types: Types = {t.name: (dtype_from_onnx(t.data_type), tuple(t.dims)) for t in graph.initializer}
    return types | {
        value.name: dtype_and_shape(value.type) for value in (*graph.value_info, *graph.output, *graph.input)
    }


def _dims(types: Types, name: str) -> list[int]:
    shape = types.get(name, (None, None))[1]
    if shape is None or None in shape:
        raise LookupError(name)
    return [dim for dim in shape if dim is not None]


def _flops(node: onnx.NodeProto, types: Types) -> int:
    if node.op_type in ("MatMul", "MatMulInteger", "QLinearMatMul"):
        each = _dims(types, node.input[0])[-1]
    elif node.op_type == "Gemm":
        is_transposed = any(attribute.i for attribute in node.attribute if attribute.name == "transA")
        each = _dims(types, node.input[0])[0 if is_transposed else 1]
    elif node.op_type in ("Conv", "ConvInteger", "QLinearConv"):
        each = math.prod(_dims(types, node.input[3 if node.op_type == "QLinearConv" else 1])[1:])
    elif node.op_type == "ConvTranspose":
        return 2 * math.prod(_dims(types, node.input[0])) * math.prod(_dims(types, node.input[1])[1:])
    else:
        return 0
    return 2 * each * math.prod(_dims(types, node.output[0]))


def measure(graph: onnx.GraphProto, inputs: list[Tensor], types: Types) -> WorkSize:
    counts, output_bytes, known = [math.prod(t.shape) for t in inputs if not t.constant], 0, True
    for output in graph.output:
        try:
            counts.append(math.prod(_dims(types, output.name)))
            dtype = types[output.name][0]
            output_bytes += counts[-1] * (dtype_of(dtype).itemsize if dtype else 1)
        except LookupError:
            known = False
    try:
        flops = sum(_flops(node, types) for node in graph.node)
    except LookupError:
        flops = 0
    dtypes = {tensor.dtype for tensor in inputs}
    single = len(graph.node) == 1 and not graph.node[0].domain and graph.node[0].op_type not in _NOT_STREAMING
    fed = {tensor.name for tensor in inputs}
    streams = single and known and "string" not in dtypes and fed >= set(filter(None, graph.node[0].input))
    elements, moved = max(counts, default=0), sum(tensor.size for tensor in inputs) + output_bytes
    return WorkSize(
        elements=elements or None,
        bytes=moved if streams and moved else None,
        flops=flops or None,
        dtype="float64" if "float64" in dtypes else "float32",
        output_bytes=output_bytes,
    )
