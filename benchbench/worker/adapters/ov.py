"""Runs a model with OpenVINO's CPU plugin."""

from __future__ import annotations

import functools
import re
import sys
from typing import Callable

import numpy as np

from .. import tensors
from ..protocol import Node, Trait
from .common import (
    SWITCH,
    BadOption,
    Bound,
    Feeds,
    Hooks,
    Refused,
    Run,
    Unavailable,
    bind,
    bound_runner,
    check_options,
    is_native,
    median_nodes,
    pack,
    profiled_calls,
    runner,
    unknown_option,
    unpack,
)

# The model converter is optional to openvino and unused here. It is slow to import, and holds the telemetry.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

VERSION = ov.__version__.split("-")[0]
CONCURRENT = True

_CORE = ov.Core()
# Unless it is 0, activations are rounded to int8 before they are multiplied by quantized weights.
_GROUP_SIZE = "DYNAMIC_QUANTIZATION_GROUP_SIZE"
_ASKS_FOR_INT8 = b"\n\x0eaccuracy_level\x18\x04"  # that attribute of a MatMulNBits, with the value 4
_PROPERTY = "property."
_SET_BY = {
    "INFERENCE_NUM_THREADS": "threads=",
    "INFERENCE_PRECISION_HINT": "precision=",
    "PERFORMANCE_HINT": "hint=",
    _GROUP_SIZE: "dynamic_quantization=",
}
_RAW_TYPES = {
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e8m0": "float8_e8m0fnu",
    "f4e2m1": "float4_e2m1fn",
    "i4": "int4",
    "u4": "uint4",
}


def _properties(options: dict[str, str]) -> dict[str, str]:
    return {
        key.removeprefix(_PROPERTY).upper(): value
        for key, value in options.items()
        if key.startswith(_PROPERTY)
    }


def validate(options: dict[str, str]) -> None:
    choices = {"precision": ("f32", "bf16", "f16"), "hint": ("latency", "throughput"), "prebuilt": SWITCH}
    if _can_quantize():
        choices["dynamic_quantization"] = ("0", "32", "64", "128")
    check_options({key: value for key, value in options.items() if not key.startswith(_PROPERTY)}, choices)
    writable = [
        name for name, access in _CORE.get_property("CPU", "SUPPORTED_PROPERTIES").items() if access == "RW"
    ]
    for name, value in _properties(options).items():
        if name not in writable:
            raise unknown_option(_PROPERTY + name, [_PROPERTY + known for known in writable])
        if name in _SET_BY:
            raise BadOption(f"property {name} is set by {_SET_BY[name]}. Use that")
        try:
            ov.Core().set_property("CPU", {name: value})
        except RuntimeError:
            raise BadOption(
                f"property {name} cannot be '{value}'. OpenVINO's manual lists its values"
            ) from None
    precision = options.get("precision", "f32").lower()
    capability = {"f32": "FP32", "bf16": "BF16", "f16": "FP16"}[precision]
    if capability not in _CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        raise Unavailable(
            f"this CPU has no {precision}, and OpenVINO would take another type. Remove precision"
        )


@functools.cache
def _can_quantize() -> bool:
    return _GROUP_SIZE in _CORE.get_property("CPU", "SUPPORTED_PROPERTIES")


def preload(model: bytes) -> None:
    """Open the ONNX reader and the CPU plugin. Compiling a model would start threads."""
    _CORE.read_model(model)
    _CORE.get_versions("CPU")


def _compile(model: bytes, path: str | None, config: dict[str, str]) -> ov.CompiledModel:
    try:
        external = path is not None and (b"\n\x08location\x12" in model or path.lower().endswith(".xml"))
        return _CORE.compile_model(_CORE.read_model(path if external else model), "CPU", config)
    except Exception as error:
        text = str(error)
        sign = r"No conversion rule found[^\n]*|[^\n]*(?:[Uu]nsupported|[Nn]ot support|n't support)[^\n]*"
        for pattern in (sign, r"Conversion is failed for: [^\n]*"):  # it has the operator, but not this form
            if match := re.search(pattern, text):
                raise Refused(match[0].strip("- ")) from None
        raise


def _tensor(array: np.ndarray, port: ov.ConstOutput) -> ov.Tensor:
    if array.dtype == object:
        return ov.Tensor(array.astype(str))
    if is_native(array.dtype):
        return ov.Tensor(array, shared_memory=array.ndim > 0)
    # Handed over as an array, bfloat16 would be cast to float16 without a word.
    tensor = ov.Tensor(port.get_element_type(), ov.Shape(array.shape))
    tensor.data.reshape(-1).view(np.uint8)[:] = pack(array)
    return tensor


def _array(tensor: ov.Tensor) -> np.ndarray:
    kind = tensor.element_type.get_type_name()
    if kind == "string":
        return tensor.str_data
    if kind not in _RAW_TYPES:
        return tensor.data
    data = tensor.data.reshape(-1).view(np.uint8)
    return unpack(data, tensors.dtype_of(_RAW_TYPES[kind]), tuple(tensor.shape))


def _outputs(request: ov.InferRequest, count: int) -> list[np.ndarray]:
    return [_array(request.get_output_tensor(index)) for index in range(count)]


def _ports(compiled: ov.CompiledModel, feeds: Feeds) -> dict[str, ov.ConstOutput]:
    """Map input names to the compiled model's ports.

    An IR's only input may have another name than the ONNX model's.
    """
    if len(feeds) == len(compiled.inputs) == 1:
        return dict(zip(feeds, compiled.inputs))
    return {name: port for port in compiled.inputs for name in port.get_names()}


def _hooks(compiled: ov.CompiledModel) -> tuple[ov.InferRequest, Run, Hooks]:
    """Create an inference request, and return it with the timed call and its hooks."""
    request = compiled.create_infer_request()

    def prepare(feeds: Feeds) -> dict[str | int, object]:
        ports = _ports(compiled, feeds)
        return {
            name if name in ports[name].get_names() else 0: array
            if is_native(array.dtype) and array.dtype != object
            else _tensor(array, ports[name])
            for name, array in feeds.items()
            if name in ports
        }

    # By default `infer` copies both ways, which would be timed in place of the kernel.
    call = functools.partial(request.infer, share_inputs=True, share_outputs=True)
    return request, call, {"prepare": prepare, "collect": lambda _: _outputs(request, len(compiled.outputs))}


def _bound(compiled: ov.CompiledModel, request: ov.InferRequest, feeds: Feeds) -> Bound:
    """Bind a request's tensors once, as OpenVINO's own benchmark_app does."""
    ports = _ports(compiled, feeds)
    for name in feeds.keys() & ports.keys():
        request.set_tensor(ports[name], _tensor(feeds[name], ports[name]))
    infer = functools.partial(request.infer, share_outputs=True)
    return bind(infer, outputs=lambda: _outputs(request, len(compiled.outputs)), keep=feeds)


def _shapes(compiled: ov.CompiledModel) -> dict[str, str]:
    """Return the types and shapes of each node's inputs, in the graph that really runs."""
    return {
        node.get_friendly_name(): " ".join(
            f"{port.get_element_type().get_type_name()}{port.get_partial_shape()}" for port in node.inputs()
        )
        for node in compiled.get_runtime_model().get_ops()
    }


def _node(info: ov.ProfilingInfo, shapes: dict[str, str]) -> Node:
    name, seconds = info.node_name, info.real_time.total_seconds()
    return Node(
        name=name, op=info.node_type, seconds=seconds, kernel=info.exec_type, shapes=shapes.get(name, "")
    )


def load(
    model: bytes,
    threads: int,
    model_path: str | None = None,
    precision: str = "f32",  # left to itself, it computes float32 models in bfloat16 where it can
    hint: str = "latency",
    prebuilt: str = "off",
    dynamic_quantization: str | None = None,
    callers: int = 1,
    cpus: int = 1,
    **others: str,
) -> Run:
    # With one caller, a second stream would only take threads from the first.
    has_streams = hint.lower() == "throughput" and callers > 1
    config = {
        "INFERENCE_NUM_THREADS": str(cpus if has_streams else threads),
        "INFERENCE_PRECISION_HINT": precision.lower(),
        "PERFORMANCE_HINT": hint.upper(),
        **({"PERFORMANCE_HINT_NUM_REQUESTS": str(callers)} if has_streams else {"NUM_STREAMS": "1"}),
        # Or the latency hint would pass over some of the CPUs that it was given.
        "ENABLE_HYPER_THREADING": "YES",
        "SCHEDULING_CORE_TYPE": "ANY_CORE",
        **_properties(others),
    }
    asks_for_int8 = _ASKS_FOR_INT8 in model
    group_size = int(dynamic_quantization or (32 if asks_for_int8 else 0))
    if _can_quantize():
        config[_GROUP_SIZE] = str(group_size)
    compiled = _compile(model, model_path, config)

    def shortcuts() -> list[Trait]:
        found = [Trait.FLOAT64, Trait.WIDE_INTEGERS, Trait.DENORMAL_WEIGHTS]
        if precision.lower() != "f32":
            found.append(Trait.FLOAT32)
        return [*found, Trait.QUANTIZED_WEIGHTS] if group_size and not asks_for_int8 else found

    def profile(feeds: Feeds) -> list[Node]:
        counting = _compile(model, model_path, {**config, "PERF_COUNT": "YES"})
        if SWITCH[prebuilt.lower()]:
            request = counting.create_infer_request()
            call: Callable[[], object] = _bound(counting, request, feeds)
        else:
            request, infer, hooks = _hooks(counting)
            call = functools.partial(infer, hooks["prepare"](feeds))
        shapes, seen, calls_s = _shapes(counting), [], []
        for seconds in profiled_calls(call):
            calls_s.append(seconds)
            seen += [
                _node(info, shapes) for info in request.profiling_info if info.status == info.Status.EXECUTED
            ]
        return median_nodes(seen, calls_s)

    settings = {
        "threads": int(compiled.get_property("INFERENCE_NUM_THREADS")),
        "precision": compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name(),
        "hint": str(compiled.get_property("PERFORMANCE_HINT")).split(".")[-1].lower(),
        "prebuilt": SWITCH[prebuilt.lower()],
        **{_PROPERTY + name: value for name, value in _properties(others).items()},
    }
    if _can_quantize():
        settings["dynamic_quantization"] = int(compiled.get_property(_GROUP_SIZE))
    if hint.lower() == "throughput" and not has_streams:
        settings["no_effect"] = "hint=throughput has no effect with one caller, who gets one stream"
    if callers > 1:
        settings["streams"] = int(compiled.get_property("NUM_STREAMS"))
    if settings["prebuilt"]:
        return bound_runner(
            lambda feeds: _bound(compiled, compiled.create_infer_request(), feeds),
            settings,
            profile=profile,
            shortcuts=shortcuts,
        )

    def with_a_request() -> Run:
        _, call, hooks = _hooks(compiled)
        return runner(call, settings, profile=profile, shortcuts=shortcuts, caller=with_a_request, **hooks)

    return with_a_request()
