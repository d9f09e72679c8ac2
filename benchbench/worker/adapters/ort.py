"""Runs a model with onnxruntime."""

from __future__ import annotations

import ctypes
import functools
import json
import math
import os
import tempfile
from collections.abc import Sequence

import numpy as np
import onnxruntime as ort

from .. import host, tensors
from ..protocol import Node
from . import ort_options, ort_passes
from .common import (
    Bound,
    Feeds,
    Hooks,
    Run,
    bind,
    bits,
    bound_runner,
    is_native,
    median_nodes,
    pack,
    profiled_calls,
    runner,
    unpack,
)
from .ort_providers import CPU

VERSION = ort.__version__
READS_ORT_FILES = True
CONCURRENT = True

validate = ort_options.validate

_RANDOM = (b"RandomNormal", b"RandomUniform", b"Bernoulli", b"Multinomial", b"Dropout")
# Types that `run` cannot take or return: onnxruntime's name -> ml_dtypes' name, ONNX's number.
_RAW_TYPES = {
    "tensor(bfloat16)": ("bfloat16", 16),
    "tensor(float8e4m3fn)": ("float8_e4m3fn", 17),
    "tensor(float8e4m3fnuz)": ("float8_e4m3fnuz", 18),
    "tensor(float8e5m2)": ("float8_e5m2", 19),
    "tensor(float8e5m2fnuz)": ("float8_e5m2fnuz", 20),
    "tensor(uint4)": ("uint4", 21),
    "tensor(int4)": ("int4", 22),
    "tensor(float4e2m1)": ("float4_e2m1fn", 23),
    "tensor(float8e8m0)": ("float8_e8m0fnu", 24),
    "tensor(uint2)": ("uint2", 25),
    "tensor(int2)": ("int2", 26),
}
UNSUPPORTED = (
    "NOT_IMPLEMENTED",
    "is not a registered function/op",
    "No Op registered",
    "Unsupported model IR version",
    "ValidateOpsetForDomain",
    "Type Error: Type",
    "not supported",
    "only support",
    "Invalid tensor data type",
)


def _bind(session: ort.InferenceSession, feeds: Feeds) -> ort.IOBinding:
    binding = session.io_binding()
    binding.keep = []
    for name, array in feeds.items():
        if not isinstance(array, np.ndarray) or array.dtype == object:
            raise NotImplementedError("io_binding takes only tensors of numbers")
        if is_native(array.dtype):
            binding.bind_cpu_input(name, array)
        elif hasattr(ort.OrtValue, "ortvalue_from_numpy_with_onnx_type"):
            binding.keep.append(pack(array))
            number = dict(_RAW_TYPES.values())[array.dtype.name]
            binding.bind_input(name, "cpu", 0, number, array.shape, binding.keep[-1].ctypes.data)
        else:
            raise NotImplementedError(f"this release cannot be fed {array.dtype.name} from Python")
    for output in session.get_outputs():
        if not output.type.startswith("tensor") or "string" in output.type:
            raise NotImplementedError(f"io_binding cannot return {output.type}")
        binding.bind_output(output.name, "cpu")
    return binding


def _array(value: ort.OrtValue) -> np.ndarray:
    if value.data_type() not in _RAW_TYPES:
        return value.numpy()
    dtype, shape = tensors.dtype_of(_RAW_TYPES[value.data_type()][0]), tuple(value.shape())
    size = math.ceil(math.prod(shape) * bits(dtype) / 8)
    data = np.frombuffer(ctypes.string_at(value.data_ptr(), size) if size else b"", np.uint8)
    return unpack(data.copy(), dtype, shape)


def _bound(
    session: ort.InferenceSession, run_options: ort.RunOptions | None, is_random: bool, feeds: Feeds
) -> Bound:
    """Bind the inputs and outputs of a call.

    The first call allocates the outputs, and the later ones write into them. An output whose shape may differ
    from call to call is made anew each time.
    """
    binding = _bind(session, feeds)
    is_open = {
        output.name: not all(isinstance(size, int) for size in output.shape)
        for output in session.get_outputs()
    }
    varying = [name for name in is_open if is_open[name] and is_random]

    def with_new_outputs(*arguments: object) -> None:
        for name in varying:
            binding.bind_output(name, "cpu")
        session.run_with_iobinding(*arguments)

    call = with_new_outputs if varying else session.run_with_iobinding
    return bind(call, binding, run_options, outputs=lambda: list(map(_array, binding.get_outputs())))


def _shapes(tensors: list[dict[str, list[int]]]) -> str:
    return " ".join(
        f"{kind}[{','.join(map(str, shape))}]" for tensor in tensors for kind, shape in tensor.items()
    )


def _nodes(path: str) -> list[Node]:
    """Read each run of a node from onnxruntime's trace.

    Nodes inside a Loop or an If count towards that node's time.
    """
    with open(path) as file:
        events = [
            event
            for event in json.load(file)
            if event["cat"] == "Node" and event["name"].endswith("_kernel_time")
        ]
    nodes, inside_until = [], -1
    for event in sorted(events, key=lambda event: (event["ts"], -event["dur"])):
        if event["ts"] < inside_until:
            continue
        if event["args"]["op_name"] in ("If", "Loop", "Scan", "SequenceMap"):
            inside_until = event["ts"] + event["dur"]
        shapes = " → ".join(
            _shapes(event["args"].get(f"{side}_type_shape", [])) for side in ("input", "output")
        )
        name = event["name"].removesuffix("_kernel_time")
        nodes.append(Node(name=name, op=event["args"]["op_name"], seconds=event["dur"] * 1e-6, shapes=shapes))
    return nodes


def load(
    model: bytes, threads: int, model_path: str | None = None, custom_ops: Sequence[str] = (), **given: str
) -> Run:
    options = ort_options.SessionSettings(given, dequantizes=b"DequantizeLinear" in model)
    config, run_options = options.session_options(threads), options.run_options()
    for library in custom_ops:
        config.register_custom_ops_library(library)
    # Bytes keep the disk out of the load time; only a path leads to external data.
    source = model_path if model_path and b"\n\x08location\x12" in model else model

    keywords = options.provider.attach(config, threads)
    if options.disabled_optimizers:
        keywords["disabled_optimizers"] = options.disabled_optimizers
    new_session = functools.partial(ort.InferenceSession, source, config, **keywords)
    before = set(host.threads())
    session = new_session()
    started = len(set(host.threads()) - before)
    session.disable_fallback()
    types = [value.type for value in session.get_inputs() + session.get_outputs()]
    is_bound = options.is_on("prebuilt") or any(name in _RAW_TYPES for name in types)

    def bound(target: ort.InferenceSession, feeds: Feeds) -> Bound:
        return _bound(target, run_options, any(name in model for name in _RANDOM), feeds)

    def profile(feeds: Feeds) -> list[Node]:
        with tempfile.TemporaryDirectory() as folder:
            config.enable_profiling, config.profile_file_prefix = True, os.path.join(folder, "trace")
            traced = new_session()
            call = (
                bound(traced, feeds) if is_bound else functools.partial(traced.run, None, feeds, run_options)
            )
            calls_s = list(profiled_calls(call))
            return median_nodes(_nodes(traced.end_profiling()), calls_s)

    def describe() -> dict[str, object]:
        """Return the session's settings.

        They include how many nodes a provider took, since it silently leaves the rest to the CPU's.
        """
        is_plain = options.provider.name == CPU
        settings = {
            # The options only echo what was asked. Another provider has a pool of its own beside these.
            "threads": started + 1 if before and is_plain else threads,
            "optimize": options.optimize,
            "provider": session.get_providers()[0],
            "io_binding": is_bound,
            **options.recorded(threads),
        }
        if not is_plain and (nodes := options.provider.nodes(session)):
            settings |= {"provider_nodes": nodes, "fell_back": nodes[0] < nodes[1]}
        elif not is_plain:
            config.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
            try:
                new_session()
            except Exception:
                settings["fell_back"] = True
            config.add_session_config_entry("session.disable_cpu_ep_fallback", "0")
        return settings

    def passes() -> dict[str, float]:
        config.log_severity_level = 1
        return ort_passes.seconds_by_pass(new_session)

    hooks: Hooks = {
        "passes": passes,
        "profile": profile,
        "describe": describe,
        "shortcuts": options.shortcuts,
    }
    if is_bound:
        return bound_runner(functools.partial(bound, session), {}, **hooks)
    of_a_run = {"run_options": run_options} if run_options else {}
    return runner(functools.partial(session.run, None, **of_a_run), {}, **hooks)
