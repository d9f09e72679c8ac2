"""Reads ONNX's types, and what a model declares of its inputs and outputs."""

from dataclasses import dataclass

import onnx

from ..worker import tensors

Shape = tuple[int | None, ...]
Types = dict[str, tuple[str | None, Shape | None]]  # each tensor's dtype and shape, as far as they are known


@dataclass(frozen=True)
class Declared:
    """What a model declares of one output. None stands for whatever it leaves open."""

    dtype: str | None
    shape: Shape | None = None
    container: onnx.TypeProto | None = None  # its type, if it is a sequence, a map or an optional

    def admits(self, dtype: str, shape: list[int]) -> bool:
        """Tell whether this output may be a tensor of that type and shape.

        An empty optional passes for a scalar.
        """
        if self.container is not None and without_optional(self.container).HasField("sequence_type"):
            return not shape
        if self.dtype not in (None, dtype):
            return False
        if self.shape is None:
            return True
        return len(shape) == len(self.shape) and all(
            wanted in (None, size) for wanted, size in zip(self.shape, shape, strict=True)
        )


def onnx_type(dtype: str) -> int:
    if dtype == "string":
        return onnx.TensorProto.STRING
    return onnx.helper.np_dtype_to_tensor_dtype(tensors.dtype_of(dtype))


def dtype_from_onnx(number: int) -> str | None:
    try:
        return tensors.name_of(onnx.helper.tensor_dtype_to_np_dtype(number))
    except KeyError:
        return None


def dtype_and_shape(kind: onnx.TypeProto) -> tuple[str | None, Shape | None]:
    """Return the element type and the shape of a tensor's type. Both are None for any other type."""
    tensor = kind.tensor_type
    shape = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None
        for dim in tensor.shape.dim
    )
    return dtype_from_onnx(tensor.elem_type), shape if tensor.HasField("shape") else None


def declared_output(value: onnx.ValueInfoProto, sizes: dict[str, int]) -> Declared:
    """Read what a model declares of an output. `sizes` are those of its symbolic dimensions."""
    if value.type.sequence_type.elem_type.HasField("map_type"):  # a classifier's scores, compared as a matrix
        return Declared(None)
    if value.type.WhichOneof("value") not in ("tensor_type", None):
        return Declared(None, container=value.type)
    dtype, shape = dtype_and_shape(value.type)
    if shape is not None:
        dims = value.type.tensor_type.shape.dim
        shape = tuple(sizes.get(dim.dim_param, size) for dim, size in zip(dims, shape, strict=True))
    return Declared(dtype, shape)


def without_optional(kind: onnx.TypeProto) -> onnx.TypeProto:
    return kind.optional_type.elem_type if kind.HasField("optional_type") else kind
