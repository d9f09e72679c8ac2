"""Reads the graph of an .ort file, onnxruntime's own format, without its weights.

It is a FlatBuffer. The numbers below are the slots of the fields in onnxruntime's ort.fbs.
"""

import mmap
import struct

import onnx
from flatbuffers.table import Table
from onnx import AttributeProto, helper

_LARGE = 1 << 16  # bytes
_TENSOR, _SEQUENCE, _MAP = 1, 2, 3  # the kinds of a type
_SIZE, _NAME = 1, 2  # and of a dimension


class _Table(Table):
    """A table in a FlatBuffer, whose fields are read by their slots."""

    def _field(self, slot: int) -> int:
        """Return the offset of a field, or zero if it is absent."""
        return self.Offset(4 + 2 * slot)

    def _items(self, slot: int, width: int) -> range:
        """Return the places of a vector's items."""
        if not (field := self._field(slot)):
            return range(0)
        return range(self.Vector(field), self.Vector(field) + width * self.VectorLen(field), width)

    def number(self, slot: int, code: str) -> int:
        field = self._field(slot)
        return struct.unpack_from(f"<{code}", self.Bytes, self.Pos + field)[0] if field else 0

    def numbers(self, slot: int, code: str) -> list[int]:
        return [
            struct.unpack_from(f"<{code}", self.Bytes, at)[0]
            for at in self._items(slot, struct.calcsize(code))
        ]

    def raw(self, slot: int) -> bytes:
        """Return the bytes of a field, or none if there are many."""
        items = self._items(slot, 1)
        return self.Bytes[items.start : items.stop] if len(items) < _LARGE else b""

    def text(self, slot: int) -> str:
        return self.raw(slot).decode()

    def texts(self, slot: int) -> list[str]:
        return [self.String(at).decode() for at in self._items(slot, 4)]

    def has(self, slot: int) -> bool:
        return bool(self._field(slot))

    def table(self, slot: int) -> "_Table":
        if not self.has(slot):
            raise ValueError("a part of it is missing")
        return _Table(self.Bytes, self.Indirect(self.Pos + self._field(slot)))

    def tables(self, slot: int) -> list["_Table"]:
        return [_Table(self.Bytes, self.Indirect(at)) for at in self._items(slot, 4)]


def _dimension(table: _Table) -> int | str | None:
    kind = table.table(0).number(0, "b") if table.has(0) else None
    if kind == _SIZE:
        return table.table(0).number(1, "q")
    return table.table(0).text(2) if kind == _NAME else None


def _type(table: _Table) -> onnx.TypeProto:
    kind = table.number(1, "B")
    if kind == _SEQUENCE:
        return helper.make_sequence_type_proto(_type(table.table(2).table(0)))
    if kind == _MAP:
        return helper.make_map_type_proto(table.table(2).number(0, "i"), _type(table.table(2).table(1)))
    if kind != _TENSOR:
        return onnx.TypeProto()
    tensor = table.table(2)
    dims = [_dimension(dim) for dim in tensor.table(1).tables(0)] if tensor.has(1) else None
    return helper.make_tensor_type_proto(tensor.number(0, "i"), dims)


def _tensor(table: _Table) -> onnx.TensorProto:
    tensor = onnx.TensorProto(name=table.text(0), dims=table.numbers(2, "q"), data_type=table.number(3, "i"))
    if raw := table.raw(4):
        tensor.raw_data = raw
    tensor.string_data.extend(text.encode() for text in table.texts(5))
    return tensor


def _attribute(table: _Table) -> AttributeProto:
    attribute = AttributeProto(name=table.text(0))
    attribute.type = table.number(2, "i")  # type: ignore[assignment]
    match attribute.type:
        case AttributeProto.FLOAT:
            attribute.f = table.number(3, "f")
        case AttributeProto.INT:
            attribute.i = table.number(4, "q")
        case AttributeProto.STRING:
            attribute.s = table.raw(5)
        case AttributeProto.TENSOR:
            attribute.t.CopyFrom(_tensor(table.table(6)))
        case AttributeProto.GRAPH:
            attribute.g.CopyFrom(_graph(table.table(7)))
        case AttributeProto.FLOATS:
            attribute.floats.extend(table.numbers(8, "f"))
        case AttributeProto.INTS:
            attribute.ints.extend(table.numbers(9, "q"))
        case AttributeProto.STRINGS:
            attribute.strings.extend(text.encode() for text in table.texts(10))
    return attribute


def _node(table: _Table) -> onnx.NodeProto:
    node = helper.make_node(
        table.text(5), table.texts(8), table.texts(9), table.text(0), domain=table.text(2)
    )
    node.attribute.extend(_attribute(item) for item in table.tables(10))
    return node


def _graph(table: _Table) -> onnx.GraphProto:
    types = {value.text(0): _type(value.table(2)) for value in table.tables(1) if value.has(2)}
    inputs, outputs = (
        [helper.make_value_info(name, types.get(name, onnx.TypeProto())) for name in table.texts(slot)]
        for slot in (5, 6)
    )
    nodes, initializers = (
        [_node(item) for item in table.tables(2)],
        [_tensor(item) for item in table.tables(0)],
    )
    return helper.make_graph(nodes, "graph", inputs, outputs, initializers)


def is_ort(data: mmap.mmap) -> bool:
    return data[4:8] == b"ORTM"


def read(data: mmap.mmap) -> onnx.ModelProto:
    try:
        model = _Table(data, struct.unpack_from("<I", data)[0]).table(1)
        opsets = [helper.make_opsetid(table.text(0), table.number(1, "q")) for table in model.tables(1)]
        return onnx.ModelProto(
            ir_version=model.number(0, "q"), opset_import=opsets, graph=_graph(model.table(7))
        )
    except (struct.error, TypeError):  # flatbuffers raises that for a number out of range
        raise ValueError("it is cut short, or damaged") from None
