"""Reads an .onnx file without the bytes of its large tensors, which protobuf's parser would copy."""

import mmap

import onnx

_LARGE = 1 << 16  # bytes
# For each message on the way to a tensor: the numbers of the fields that lead on, and what they hold.
_LEADS_TO = {
    "model": {7: "graph"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph"},
    "tensor": dict.fromkeys((4, 5, 7, 9, 10, 11), "numbers"),
}
_VARINT, _DELIMITED = 0, 2  # protobuf's wire types
_FIXED_BYTES = {1: 8, 5: 4}


def _read_varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    """Read a varint, and return its value and the place where it ends."""
    value = 0
    for place, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << (7 * place)
        if byte < 0x80:
            return value, at + place + 1
    raise ValueError("it is cut short, or damaged")


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _payload(data: mmap.mmap, at: int, wire_type: int) -> tuple[int, int]:
    """Return the places where a field's content starts and ends."""
    if wire_type == _VARINT:
        return at, _read_varint(data, at)[1]
    if wire_type == _DELIMITED:
        length, start = _read_varint(data, at)
        return start, start + length
    if wire_type not in _FIXED_BYTES:
        raise ValueError("it is not in ONNX's binary form")
    return at, at + _FIXED_BYTES[wire_type]


def _without_numbers(data: mmap.mmap, at: int, end: int, message: str) -> bytes:
    leads_to, parts = _LEADS_TO[message], []
    while at < end:
        key, after_key = _read_varint(data, at)
        number, wire_type = divmod(key, 8)
        if number > max(leads_to):  # fields come in order, and a forest's lists have millions
            break
        start, after = _payload(data, after_key, wire_type)
        if after > end:
            raise ValueError("it is cut short, or damaged")
        if number not in leads_to or after - start < _LARGE:
            parts.append(data[at:after])
        elif leads_to[number] != "numbers":
            inner = _without_numbers(data, start, after, leads_to[number])
            parts += [data[at:after_key], _varint(len(inner)), inner]
        at = after
    return b"".join([*parts, data[at:end]])


def skim(data: mmap.mmap) -> onnx.ModelProto:
    """Parse a model whose large tensors keep their types and shapes, but get no values."""
    return onnx.ModelProto.FromString(_without_numbers(data, 0, len(data), "model"))
