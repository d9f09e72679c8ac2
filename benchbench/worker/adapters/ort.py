"""onnxruntime."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import json
import math
import mmap
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import onnxruntime as ort

from .. import host, tensors
from ..protocol import Node
from .common import (
    SWITCH,
    BadOption,
    Feeds,
    Hooks,
    Run,
    bits,
    check_options,
    is_native,
    median_nodes,
    pack,
    runner,
    unpack,
)

VERSION = ort.__version__
READS_ORT_FILES = True

_LEVELS = {
    "off": ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": ort.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": ort.GraphOptimizationLevel.ORT_ENABLE_ALL,
}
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
_UNSUPPORTED = (
    "NOT_IMPLEMENTED",
    "is not a registered function/op",
    "No Op registered",
    "Unsupported model IR version",
    "ValidateOpsetForDomain",
    "Type Error: Type",
    "is not supported",
    "are not supported",
    "Invalid tensor data type",
)


def _providers() -> dict[str, str]:
    """The available execution providers, by full and by short name."""
    full = ort.get_available_providers()
    return {name.lower(): p for p in full for name in (p.replace("ExecutionProvider", ""), p)}


def validate(options: dict[str, str]) -> None:
    named = {name: value for name, value in options.items() if "." not in name}
    choices: dict[str, Collection[str]] = {
        "optimize": _LEVELS,
        "spinning": SWITCH,
        "prebuilt": SWITCH,
        "provider": _providers(),
    }
    check_options(named, choices)
    for key in sorted(options.keys() - named.keys()):
        # onnxruntime accepts a misspelled entry in silence. One that it reads is spelled out in its binary.
        path = ort.capi.onnxruntime_pybind11_state.__file__
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as binary:
            if not key.startswith("ep.") and binary.find(key.encode() + b"\0") < 0:
                raise BadOption(
                    f"onnxruntime {VERSION} has no session config entry '{key}'. Check its spelling"
                )


@contextlib.contextmanager
def _unsupported() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if any(sign in str(error) for sign in _UNSUPPORTED):
            raise NotImplementedError(str(error).split(" : ", 3)[-1]) from None
        raise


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


def _hooks(session: ort.InferenceSession, bound: bool) -> tuple[Run, Hooks]:
    """The timed call, and the hooks that go with it."""
    if not bound:
        return functools.partial(session.run, None), {}

    def call(binding: ort.IOBinding) -> ort.IOBinding:
        session.run_with_iobinding(binding)
        return binding

    def collect(binding: ort.IOBinding) -> list[np.ndarray]:
        return [_array(value) for value in binding.get_outputs()]

    return call, {"prepare": functools.partial(_bind, session), "collect": collect}


def _nodes(path: str) -> list[Node]:
    """The median time of each node, from onnxruntime's trace."""
    with open(path) as file:
        events = [e for e in json.load(file) if e["cat"] == "Node" and e["name"].endswith("_kernel_time")]
    times: dict[tuple[str, str], list[float]] = {}
    for event in events:
        node = event["name"].removesuffix("_kernel_time"), event["args"]["op_name"]
        times.setdefault(node, []).append(event["dur"] * 1e-6)
    return median_nodes(times)


def load(
    model: bytes,
    threads: int,
    model_path: str | None = None,
    custom_ops: Sequence[str] = (),
    optimize: str = "all",
    spinning: str = "on",
    provider: str = "cpu",
    prebuilt: str = "off",
    **entries: str,
) -> Run:
    config = ort.SessionOptions()
    config.intra_op_num_threads = threads  # the default, 0, escapes the affinity mask
    config.inter_op_num_threads = 1
    config.log_severity_level = 4  # its errors are raised, and need not be printed too
    config.graph_optimization_level = _LEVELS[optimize.lower()]
    entries = {"session.intra_op.allow_spinning": str(int(SWITCH[spinning.lower()])), **entries}
    for key, value in entries.items():
        config.add_session_config_entry(key, value)
    for library in custom_ops:
        config.register_custom_ops_library(library)
    # Bytes keep the disk out of the load time; only a path leads to external data.
    source = model_path if model_path and b"\n\x08location\x12" in model else model
    providers = [_providers()[provider.lower()]]

    before = set(host.threads())
    with _unsupported():
        session = ort.InferenceSession(source, config, providers=providers)
    started = len(set(host.threads()) - before)
    session.disable_fallback()
    types = [value.type for value in session.get_inputs() + session.get_outputs()]
    bound = SWITCH[prebuilt.lower()] or any(name in _RAW_TYPES for name in types)

    def profile(feeds: Feeds) -> list[Node]:
        with tempfile.TemporaryDirectory() as folder:
            config.enable_profiling, config.profile_file_prefix = True, os.path.join(folder, "trace")
            traced = ort.InferenceSession(source, config, providers=providers)
            call, hooks = _hooks(traced, bound)
            prepared = hooks["prepare"](feeds) if bound else feeds
            for _ in range(7):
                call(prepared)
            return _nodes(traced.end_profiling())

    settings = {
        "threads": started + 1 if before else threads,  # the options only echo what was asked
        "optimize": optimize.lower(),
        "provider": session.get_providers()[0],
        "io_binding": bound,
        **entries,
    }
    call, hooks = _hooks(session, bound)
    return runner(call, settings, profile=profile, **hooks)
