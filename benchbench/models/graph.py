"""A model that the user wrote: in ONNX's textual syntax, or as an .onnx file."""

import functools
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import helper

from ..errors import BenchbenchError
from ..scenario.cases import Case
from ..scenario.schema import Input
from ..tables import whole_number
from . import defaults, work
from .building import ONNX_ERRORS, explain, new_model
from .inputs import Tensor, describe, written_shape
from .plan import Arrays, Plan

_TEXT_OPSET = 18  # for a graph written without a header
_UNNAMED = r"|unk__\d+|\?|None|-1"  # what exporters write for a dimension that has no name


def _dimensions(value: onnx.ValueInfoProto) -> list[str | int] | None:
    shape = work.declared(value)[1]
    if shape is None:
        return None
    dims: list[str | int] = []
    for at, (size, dim) in enumerate(zip(shape, value.type.tensor_type.shape.dim, strict=True)):
        if size is not None:
            dims.append(size)
        elif not re.fullmatch(_UNNAMED, dim.dim_param):
            dims.append(dim.dim_param)
        else:
            dims.append(f"{value.name}_{at}" if at else "batch")
    return dims


@dataclass(frozen=True)
class Source:
    """A model, with its large initializers declared as inputs so that it is cheap to copy."""

    outline: onnx.ModelProto
    inputs: list[onnx.ValueInfoProto]  # those that must be fed
    files: tuple[Path, ...]
    size: int

    def dimensions(self) -> dict[str, list[str | int] | None]:
        """Each input's dimensions, as sizes or names. An unnamed first one is `batch`."""
        return {value.name: _dimensions(value) for value in self.inputs}

    def symbols(self) -> list[str]:
        named = (dim for dims in self.dimensions().values() if dims for dim in dims if isinstance(dim, str))
        return list(dict.fromkeys(named))


def _tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    yield from graph.initializer
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.type == attribute.TENSOR:
            yield attribute.t
        elif attribute.type == attribute.GRAPH:
            yield from _tensors(attribute.g)


def _source(model: onnx.ModelProto, files: tuple[Path, ...]) -> Source:
    graph = model.graph
    stored = {tensor.name for tensor in graph.initializer}
    fed = [value for value in graph.input if value.name not in stored]
    small = [t for t in graph.initializer if math.prod(t.dims) <= 1024 and not t.external_data]
    large = [t for t in graph.initializer if math.prod(t.dims) > 1024 or t.external_data]
    declared = [helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in large]
    outline = onnx.ModelProto(
        ir_version=max(4, model.ir_version),
        opset_import=model.opset_import,
        functions=model.functions,
        graph=helper.make_graph(graph.node, "outline", fed + declared, graph.output, small),
    )
    size = sum(path.stat().st_size for path in files) if files else model.ByteSize()
    return Source(outline, list(outline.graph.input[: len(fed)]), files, size)


@functools.lru_cache(maxsize=16)
def _from_file(path: Path, _changed: int) -> Source:
    try:
        model = onnx.load(path, "protobuf", load_external_data=False)
    except Exception as error:  # protobuf's and the system's
        raise BenchbenchError(
            f"'{path.name}' cannot be read as ONNX ({explain(error)}). Export it again."
        ) from None
    if not model.graph.output or not model.opset_import:
        raise BenchbenchError(f"'{path.name}' is empty, or not an ONNX model. Export it again.")
    locations = {
        e.value for tensor in _tensors(model.graph) for e in tensor.external_data if e.key == "location"
    }
    for location in locations:
        if (
            os.path.isabs(location)
            or ".." in Path(location).parts
            or not os.path.isfile(path.parent / location)
        ):
            raise BenchbenchError(
                f"'{path.name}' keeps its weights in '{location}', which is not beside it. Copy it there."
            )
    return _source(model, (path, *(path.parent / location for location in sorted(locations))))


def read_file(path: Path) -> Source:
    if not os.path.isfile(path):
        raise BenchbenchError(f"there is no file '{path}'. Correct the path.")
    return _from_file(path, path.stat().st_mtime_ns)


def _parse(text: str) -> onnx.ModelProto:
    if text.count("{") > 2000 or text.count("seq") + text.count("optional") + text.count("map") > 2000:
        raise ValueError("it nests too many graphs or types")  # onnx's parser would overflow its stack
    parsed = onnx.parser.parse_model(text)
    opsets = {opset.domain: opset.version for opset in parsed.opset_import}
    model = new_model(parsed.graph, opsets if opsets else {"": _TEXT_OPSET})
    model.functions.extend(parsed.functions)
    if parsed.ir_version:
        model.ir_version = parsed.ir_version
    elif parsed.functions:
        model.ir_version = max(model.ir_version, 8)
    return model


@functools.lru_cache(maxsize=16)
def _from_text(text: str) -> Source:
    try:
        model = _parse(text)
        onnx.checker.check_model(model)
    except Exception as error:  # the parser's errors have no common base
        raise BenchbenchError(f"onnx rejects it: {explain(error)}.") from None
    return _source(model, ())


def source(case: Case) -> Source:
    spec = case.recipe.model
    try:
        return read_file(case.path(spec.file)) if spec.file else _from_text(str(spec.text))
    except BenchbenchError as error:
        raise case.error("model.file" if spec.file else "model.text", str(error)) from None


def _sizes(case: Case, model: Source) -> dict[str, int]:
    """Symbolic dimensions take their size from an axis, else [model.dims], else an input's own table."""
    symbols = model.symbols()
    sizes: dict[str, int] = {}
    case.require_known("model.dims", "dimension", case.recipe.model.dims, symbols)
    for name, dims in model.dimensions().items():
        shape = written_shape(case, name, case.recipe.inputs.get(name, Input()))
        if dims and shape and len(dims) == len(shape):
            sizes |= {dim: size for dim, size in zip(dims, shape, strict=True) if isinstance(dim, str)}
    sizes |= case.recipe.model.dims
    for name in case.axes.keys() & set(symbols):
        try:
            if (size := whole_number(case.axes[name])) < 0:
                raise ValueError(f"{size} is negative. A dimension is zero or more")
        except ValueError as error:
            raise case.error(f"axis '{name}'", f"{error}.") from None
        sizes[name] = size
    if missing := [name for name in symbols if name not in sizes]:
        options = " ".join(f"--select {name}=1" for name in missing)
        raise case.error(
            "model.dims",
            f"the model's symbolic dimensions need sizes: {', '.join(missing)}. "
            f"Give them with {options}, or under [model.dims] in a scenario file.",
        )
    return sizes


def _inputs(case: Case, model: Source) -> list[Tensor]:
    dimensions = model.dimensions()
    case.require_known("inputs", "input", case.recipe.inputs, dimensions)
    sizes, inputs = _sizes(case, model), []
    for value in model.inputs:
        name, dtype = value.name, work.declared(value)[0]
        spec, dims = case.recipe.inputs.get(name, Input()), dimensions[name]
        if dtype is None:
            raise case.error(
                f"inputs.{name}", "only tensors can be fed. Build the sequence or map inside the graph."
            )
        shape = None if dims is None else tuple(sizes[dim] if isinstance(dim, str) else dim for dim in dims)
        if dims is not None and spec.shape is not None:
            fixed = [(dim, size) for dim, size in zip(dims, spec.shape, strict=False) if isinstance(dim, int)]
            if len(dims) != len(spec.shape) or any(dim != size for dim, size in fixed):
                raise case.error(
                    f"inputs.{name}.shape",
                    f"the model takes {list(dims)}, not {spec.shape}. Correct or remove the key.",
                )
            shape = tuple(
                sizes[dim] if isinstance(dim, str) and dim in case.axes else size
                for dim, size in zip(dims, spec.shape, strict=True)
            )
        inputs.append(describe(case, name, spec, dtype, shape))
    return inputs


def plan(case: Case) -> Plan:
    model, spec = source(case), case.recipe.model
    inputs = _inputs(case, model)
    try:
        types = work.infer(model.outline, inputs, strict=False)
    except ONNX_ERRORS:  # a runtime may well run what inference cannot follow
        types = {}
    redeclared = {tensor.name: tensor for tensor in inputs if tensor.spec.dynamic is not None}

    def build(constants: Arrays) -> onnx.ModelProto:
        whole = onnx.load(model.files[0], "protobuf") if model.files else _parse(str(spec.text))
        for value in list(whole.graph.input):
            if value.name in constants:
                whole.graph.input.remove(value)
                whole.graph.initializer.append(
                    onnx.numpy_helper.from_array(constants[value.name], value.name)
                )
                whole.ir_version = max(4, whole.ir_version)
            elif tensor := redeclared.get(value.name):
                for at, (dim, size) in enumerate(
                    zip(value.type.tensor_type.shape.dim, tensor.shape, strict=False)
                ):
                    if not tensor.spec.dynamic:
                        dim.dim_value = size
                    elif not dim.dim_param:
                        dim.dim_param = f"{tensor.name}_{at}"
        return whole

    graph = model.outline.graph
    untouched = bool(model.files) and not redeclared and not any(tensor.constant for tensor in inputs)
    return Plan(
        case,
        defaults.complete(inputs, graph, types),
        {output.name: work.declared(output)[0] for output in graph.output},
        None if untouched else build,
        work.measure(graph, inputs, types),
        model.size,
        model.files,
        is_random=work.is_random(graph),
    )
