"""Reads another form of a scenario's model, which a runtime runs in its place.

It is another ONNX file, such as one in half precision; an OpenVINO IR; or the model in its own framework.
"""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import onnx

from ..common.errors import BenchbenchError, suggest
from ..worker.protocol import Interface, Wanted
from . import arithmetic, containers, files, sources
from .declarations import dtype_and_shape
from .flow import attribute
from .plan import Plan
from .sources import Source

_IR_TYPES = {
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "i32": "int32",
    "i64": "int64",
    "u8": "uint8",
}


@dataclass(frozen=True)
class Variant:
    files: tuple[Path, ...]  # the model, and then its weights
    inputs: dict[str, str]  # the dtype in which it takes each
    outputs: dict[str, str | None] = field(default_factory=dict)  # likewise, by the scenario's name for each
    rounding: arithmetic.Rounding = field(default_factory=arithmetic.Rounding)
    source: Source | None = None  # if it is ONNX


def files_of(path: Path, is_onnx: bool) -> tuple[Path, ...]:
    if is_onnx:
        return sources.from_file(path).files
    return (path, path.with_suffix(".bin")) if path.suffix.lower() == ".xml" else (path,)


def _fed(plan: Plan) -> dict[str, str]:
    return {tensor.name: tensor.dtype for tensor in plan.inputs if not tensor.constant}


def _require_fed(plan: Plan, path: Path, inputs: dict[str, str]) -> dict[str, str]:
    fed = _fed(plan)
    for name, dtype in inputs.items():
        if name not in fed:
            raise BenchbenchError(
                f"'{path.name}' takes an input '{name}', which {plan.case.source} does not feed. "
                + suggest(name, fed)
            )
        if not files.convertible(fed[name], dtype):
            raise BenchbenchError(
                f"'{path.name}' takes '{name}' as {dtype}, which {fed[name]} values cannot stand for. "
                "Export it with the same kind of input, or run it as a scenario of its own."
            )
    return inputs


@functools.lru_cache(maxsize=8)
def _layers(path: Path, _changed: int) -> list[ElementTree.Element]:
    try:
        return list(ElementTree.parse(path).iter("layer"))
    except ElementTree.ParseError as error:
        raise BenchbenchError(
            f"'{path.name}' cannot be read as an OpenVINO IR ({error}). Save it again."
        ) from None


def _of_ir(plan: Plan, path: Path) -> Variant:
    """Describe an OpenVINO IR as a variant. A lone input may have another name than in the ONNX model."""
    layers, fed, paths = _layers(path, path.stat().st_mtime_ns), _fed(plan), files_of(path, is_onnx=False)
    if not paths[1].is_file():
        raise BenchbenchError(
            f"'{path.name}' has its weights in {paths[1].name}, which is missing. Put it beside."
        )
    kinds = [
        (layer.get("type"), data.get("element_type", ""))
        for layer in layers
        for data in layer.findall("data")
    ]
    parameters, inputs = [layer for layer in layers if layer.get("type") == "Parameter"], {}
    for layer in parameters:
        names = [
            *(name for port in layer.iter("port") for name in port.get("names", "").split(",")),
            layer.get("name", ""),
        ]
        name = next(
            (name for name in names if name in fed),
            next(iter(fed)) if len(parameters) == len(fed) == 1 else names[-1],
        )
        kind = next(data.get("element_type", "") for data in layer.iter("data"))
        inputs[name] = _IR_TYPES.get(kind, fed.get(name, ""))
    return Variant(paths, _require_fed(plan, path, inputs), rounding=arithmetic.rounding_of_ir(kinds))


def read_variant(plan: Plan, path: Path, is_onnx: bool) -> Variant:
    """Describe the model file that a runtime runs.

    Raises BenchbenchError if the scenario's inputs cannot be fed to it.
    """
    if not is_onnx:
        return _of_ir(plan, path) if path.suffix.lower() == ".xml" else Variant((path,), _fed(plan))
    source = sources.from_file(path)
    inputs = {value.name: str(containers.element_type(value.type)) for value in source.inputs}
    dtypes = [dtype_and_shape(output.type)[0] for output in source.outline.graph.output]
    outputs = dict(zip(plan.outputs, dtypes, strict=False))
    return Variant(source.files, _require_fed(plan, path, inputs), outputs, source.rounding, source)


def _classes(node: onnx.NodeProto) -> list[int | str]:
    names = ("classlabels_int64s", "classlabels_ints", "classlabels_strings")
    labels: list[int | bytes] = next(filter(None, (attribute(node, name) for name in names)), [])
    return [label.decode(errors="replace") if isinstance(label, bytes) else label for label in labels]


def interface(plan: Plan) -> Interface:
    """Describe the ONNX model's outputs, which a framework's are matched to."""
    outputs = [
        Wanted(
            name=name,
            dtype=declared.dtype,
            shape=None if declared.shape is None else list(declared.shape),
            is_label=name == plan.label,
        )
        for name, declared in plan.outputs.items()
    ]
    classifiers = (
        [node for node in plan.flow.nodes if node.op_type.endswith("Classifier")] if plan.flow else []
    )
    trees = (
        sum(len(set(attribute(node, "nodes_treeids", []))) for node in plan.flow.nodes) if plan.flow else 0
    )
    return Interface(outputs=outputs, classes=next(filter(None, map(_classes, classifiers)), []), trees=trees)
