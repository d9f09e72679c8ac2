"""Plans a model that the user wrote: in ONNX's textual syntax, or as a file."""

import dataclasses

import onnx

from ..common.errors import BenchbenchError
from ..scenario.cases import Case
from ..scenario.schema import Input
from . import containers, declarations, defaults, sources, work, zoo
from .building import ONNX_ERRORS
from .dimensions import Dimensions, Dims
from .inputs import Tensor, describe, written_shape
from .plan import Arrays, Plan
from .sources import Source


def source(case: Case) -> Source:
    spec = case.recipe.model
    try:
        return sources.from_file(case.path(spec.file)) if spec.file else sources.from_text(str(spec.text))
    except BenchbenchError as error:
        raise case.error("model.file" if spec.file else "model.text", str(error)) from None


def _shape(
    case: Case, name: str, dims: Dims, sizes: dict[str, int], written: tuple[int, ...] | None
) -> tuple[int, ...]:
    """Return an input's shape.

    A symbolic dimension has the size in the input's own table, unless the case sets one.
    """
    shape, chosen = case.recipe.inputs.get(name, Input()).shape, set(case.axes)
    if shape is None:
        chosen.update(case.recipe.model.dims)
    elif len(dims) != len(shape) or any(
        isinstance(d, int) and d != s for d, s in zip(dims, shape, strict=True)
    ):
        raise case.error(
            f"inputs.{name}.shape", f"the model takes {list(dims)}, not {shape}. Correct or remove the key."
        )
    written_sizes = dict(enumerate(written)) if written is not None and len(written) == len(dims) else {}

    def size(at: int, dim: str) -> int:
        return written_sizes[at] if at in written_sizes and dim not in chosen else sizes[dim]

    return tuple(size(at, dim) if isinstance(dim, str) else dim for at, dim in enumerate(dims))


def _check_type(case: Case, value: onnx.ValueInfoProto, spec: Input) -> None:
    if containers.element_type(value.type) is None:
        raise case.error(
            f"inputs.{value.name}",
            "only tensors, alone or in a sequence, map or optional, can be fed. Build it inside the graph.",
        )
    if not value.type.HasField("tensor_type") and (spec.constant or spec.dynamic is not None):
        raise case.error(f"inputs.{value.name}", "only a tensor can be constant or dynamic. Remove the key.")


def _inputs(case: Case, model: Source) -> tuple[list[Tensor], dict[str, int]]:
    """Describe a model's inputs, and return them with the sizes of its symbolic dimensions."""
    dimensions = Dimensions(model)
    case.require_known("inputs", "input", case.recipe.inputs, dimensions.of_inputs)
    specs = {value.name: case.recipe.inputs.get(value.name, Input()) for value in model.inputs}
    if any(
        specs[value.name].file and "int" in str(containers.element_type(value.type)) for value in model.inputs
    ):
        case = dataclasses.replace(case, skips_empty_rows=True)
    inputs: dict[str, Tensor] = {}
    shapes = {}
    for value in model.inputs:
        name, spec, dtype = value.name, specs[value.name], containers.element_type(value.type)
        _check_type(case, value, spec)
        if whole := containers.given_whole(case, value, spec):
            inputs[name], dimensions.of_inputs[name] = whole, None
        elif declarations.without_optional(value.type).HasField("map_type"):
            inputs[name] = containers.describe_map(case, value, spec, model.flow)
        elif (shape := written_shape(case, name, spec, dtype, dimensions.of_inputs[name])) is not None:
            shapes[name] = shape
    sizes = dimensions.sizes(case, shapes)
    for value in (value for value in model.inputs if value.name not in inputs):
        name, dims = value.name, dimensions.of_inputs[value.name]
        shape = None if dims is None else _shape(case, name, dims, sizes, shapes.get(name))
        inputs[name] = describe(case, name, specs[name], containers.element_type(value.type), shape, dims)
        if declarations.without_optional(value.type).HasField("sequence_type"):
            inputs[name] = containers.Sequence(**vars(inputs[name]))
    return [inputs[value.name] for value in model.inputs], sizes


def _redeclare(value: onnx.ValueInfoProto, tensor: Tensor) -> None:
    for at, (dim, size) in enumerate(zip(value.type.tensor_type.shape.dim, tensor.shape, strict=False)):
        if not tensor.spec.dynamic:
            dim.dim_value = size
        elif not dim.dim_param:
            dim.dim_param = f"{tensor.name}_{at}"


def plan(case: Case) -> Plan:
    model = source(case)
    case = zoo.with_test_data(case, model)
    inputs, sizes = _inputs(case, model)
    graph = model.outline.graph
    plain = {value.name for value in model.inputs if value.type.HasField("tensor_type")}
    try:
        types = work.infer(model.outline, [tensor for tensor in inputs if tensor.name in plain], strict=False)
    except ONNX_ERRORS:  # a runtime may well run what inference cannot follow
        types = {}
    redeclared = {tensor.name: tensor for tensor in inputs if tensor.spec.dynamic is not None}
    is_changed = bool(redeclared) or any(tensor.constant for tensor in inputs)
    if is_changed and model.is_ort:
        raise case.error("inputs", "an .ort file cannot be rewritten. Remove constant and dynamic.")

    def build(constants: Arrays) -> onnx.ModelProto:
        whole = model.whole() if model.path else sources.parse_text(str(case.recipe.model.text))
        for value in list(whole.graph.input):
            if value.name in constants:
                whole.graph.input.remove(value)
                whole.graph.initializer.append(
                    onnx.numpy_helper.from_array(constants[value.name], value.name)
                )
                whole.ir_version = max(4, whole.ir_version)
            elif value.name in redeclared:
                _redeclare(value, redeclared[value.name])
        return whole

    outputs = {output.name: declarations.declared_output(output, sizes) for output in graph.output}
    if redeclared:  # the outputs' sizes may follow an input's
        outputs = {name: dataclasses.replace(output, shape=None) for name, output in outputs.items()}
    return Plan(
        case,
        defaults.complete(inputs, model.flow, types),
        outputs,
        build if is_changed or not model.path else None,
        work.measure(graph, inputs, types),
        model.size,
        model,
        flow=model.flow,
        rounding=model.rounding,
        types=types,
    )
