"""Holds what is known of a model from its file or its text."""

import functools
import math
import mmap
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import helper

from ...common.errors import BenchbenchError, reason_of
from .. import arithmetic, lfs, work
from ..building import ONNX_ERRORS, explain, new_model
from ..flow import Flow
from . import ort_format, skimming, weights

_TEXT_OPSET = 18  # for a graph written without a header
_SMALL = 1024  # elements


@dataclass(frozen=True, eq=False)
class Source:
    outline: onnx.ModelProto  # its large initializers are declared as inputs, so that it is cheap to copy
    inputs: list[onnx.ValueInfoProto]  # those that must be fed
    size: int  # in bytes, with its weights
    path: Path | None = None
    weights: dict[str, Path] = field(default_factory=dict)  # its external data, by location
    is_ort: bool = False  # in onnxruntime's own format

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path, *self.weights.values()) if self.path else ()

    @functools.cached_property
    def flow(self) -> Flow:
        if not self.outline.functions:
            return Flow(self.outline.graph)
        try:
            return Flow(onnx.inliner.inline_local_functions(self.outline).graph)
        except ONNX_ERRORS:
            return Flow(self.outline.graph)

    @functools.cached_property
    def rounding(self) -> arithmetic.Rounding:
        return arithmetic.rounding(self.flow, work.infer(self.outline, [], strict=False))

    def float_weights(self) -> Iterator[np.ndarray]:
        """Yield the float32 and float64 weights of an .onnx file."""
        if self.path and not self.is_ort:
            yield from weights.floats(
                onnx.load(self.path, "protobuf", load_external_data=False), self.weights
            )

    def whole(self) -> onnx.ModelProto:
        """Return the file's model, with all its weights in memory."""
        assert self.path
        model = onnx.load(self.path, "protobuf", load_external_data=False)
        weights.put_inside(model, self.weights)
        return model


def outline_of(model: onnx.ModelProto) -> tuple[onnx.ModelProto, list[onnx.ValueInfoProto]]:
    """Copy a model without its large weights, and return that with the inputs that must be fed."""
    graph = model.graph
    stored = {tensor.name for tensor in graph.initializer}
    fed = [value for value in graph.input if value.name not in stored]
    small = [t for t in graph.initializer if math.prod(t.dims) <= _SMALL and not t.external_data]
    large = [t for t in graph.initializer if math.prod(t.dims) > _SMALL or t.external_data]
    declared = [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in large]
    outline = onnx.ModelProto(
        ir_version=max(4, model.ir_version),
        opset_import=model.opset_import,
        functions=model.functions,
        graph=helper.make_graph(graph.node, "outline", fed + declared, graph.output, small),
    )
    return outline, list(outline.graph.input[: len(fed)])


@functools.lru_cache(maxsize=16)
def _read(path: Path, _changed: int) -> Source:
    if lfs.is_pointer(path):
        raise BenchbenchError(f"'{path.name}' is {lfs.ADVICE}.")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        is_ort = ort_format.is_ort(data)
        model = ort_format.read(data) if is_ort else skimming.skim(data)
    if not model.graph.output or not model.opset_import:
        raise BenchbenchError(f"'{path.name}' is empty, or not an ONNX model. Export it again.")
    files = weights.find(model, path)
    size = sum(file.stat().st_size for file in (path, *files.values()))
    return Source(*outline_of(model), size, path, files, is_ort)


def from_file(path: Path) -> Source:
    if not os.path.isfile(path):
        raise BenchbenchError(f"there is no file '{path}'. Correct the path.")
    try:
        return _read(path, path.stat().st_mtime_ns)
    except OSError as error:
        raise BenchbenchError(
            f"'{path.name}' or its weights cannot be read ({reason_of(error)}). Check their permissions."
        ) from None
    except (ValueError, DecodeError, RecursionError) as error:
        raise BenchbenchError(
            f"'{path.name}' cannot be read as ONNX ({explain(error)}). Export or download it again."
        ) from None


def parse_text(text: str) -> onnx.ModelProto:
    if text.count("{") > 2000 or text.count("seq") + text.count("optional") + text.count("map") > 2000:
        raise ValueError("it nests too many graphs or types")  # onnx's parser would overflow its stack
    parsed = onnx.parser.parse_model(text)
    opsets = {opset.domain: opset.version for opset in parsed.opset_import}
    model = new_model(parsed.graph, opsets or {"": _TEXT_OPSET})
    model.functions.extend(parsed.functions)
    if parsed.ir_version:
        model.ir_version = parsed.ir_version
    elif parsed.functions:
        model.ir_version = max(model.ir_version, 8)
    return model


@functools.lru_cache(maxsize=16)
def from_text(text: str) -> Source:
    try:
        model = parse_text(text)
        onnx.checker.check_model(model)
    except Exception as error:  # the parser's errors have no common base
        raise BenchbenchError(f"onnx rejects it: {explain(error)}.") from None
    return Source(*outline_of(model), model.ByteSize())
