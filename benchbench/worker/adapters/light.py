"""Runs a model with onnx-light, with its plain kernels or those of onnx-light-cpu.

Written from those projects' source and tested against a stand-in. It has not met the real ones.
"""

from __future__ import annotations

import functools
import inspect
import os
from importlib import metadata
from typing import Any

import numpy as np
import onnx_light
from onnx_light.onnx.reference import ReferenceEvaluator

from .. import tensors
from ..adapter import file_digest
from ..feeds import Value
from .common import PREBUILT, SWITCH, Feeds, Run, check_options, runner

VERSION = getattr(onnx_light, "__version__", None)
UNSUPPORTED = ("unsupported op_type",)  # raised by the first run, not by the load

_OPTIMISED = "onnx_light_cpu::"  # starts the name of each of its kernels
_RECORDED = 1024  # calls of kernels, at most


def validate(options: dict[str, str]) -> None:
    check_options(options, {"kernels": ("plain", "cpu"), **PREBUILT})


def start(options: dict[str, str]) -> dict[str, str | None]:
    """Register the chosen kernels for the whole process, which is no part of a load. Return the versions."""
    if options.get("kernels", "plain").lower() == "plain":
        return {}
    import onnx_light_cpu

    onnx_light_cpu.register_kernels()
    version = getattr(onnx_light_cpu, "__version__", None)
    return {"version": version or metadata.version("onnx-light-cpu"), "onnx_light": VERSION}


class _Recorder:
    """Records which kernels ran.

    Older releases record for the whole process, and do so unless told not to.
    """

    def __init__(self, session: ReferenceEvaluator) -> None:
        import onnx_light_cpu

        self._module: Any = onnx_light_cpu
        if not hasattr(onnx_light_cpu, "set_kernel_usage_recording"):
            from onnx_light_cpu.onnx_py import _cpuregister

            self._module = _cpuregister
        takes_session = bool(inspect.signature(onnx_light_cpu.used_kernel_names).parameters)
        self._session = (session,) if takes_session else ()
        self._module.set_kernel_usage_recording(*self._session, False)

    def kernels_of(self, call: Run, feeds: object) -> list[str]:
        if not self._session:
            self._module.clear_used_kernel_names()
        self._module.set_kernel_usage_recording(*self._session, True)
        try:
            call(feeds)
        finally:
            self._module.set_kernel_usage_recording(*self._session, False)
        return [str(name) for name in self._module.used_kernel_names(*self._session)]


def _prebuild(name: str, value: Value) -> object:
    """Convert an input to onnx-light's own tensor.

    A scalar is copied, since some kernels read one only from a tensor's own storage.
    """
    from onnx_light.onnx_py._onnxpykernels import runtime

    if isinstance(value, list):
        return [_prebuild(name, element) for element in value]
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.name not in tensors.ELEMENT_TYPES:
        raise NotImplementedError(f"no prebuilt tensor of {value.dtype.name}")
    number = tensors.ELEMENT_TYPES.index(value.dtype.name) + 1
    return runtime.tensor_from_numpy(name, number, list(value.shape), tensors.raw(value), copy=not value.ndim)


def _tuning_cache() -> str | None:
    """Return a hash of the file of tuned thresholds that onnx-light reads as it
    is imported, if there is one.
    """
    from onnx_light.onnx_py._onnxpykernels import runtime

    if not hasattr(runtime, "default_kernel_tuning_cache_path"):  # a release from before tuning
        return None
    path = str(runtime.default_kernel_tuning_cache_path())
    return file_digest(path) if os.path.isfile(path) else None


def load(model: bytes, threads: int, prebuilt: str = "off", kernels: str = "plain") -> Run:
    # The worker is pinned already; a policy of onnx-light's own could leave that mask.
    evaluator = ReferenceEvaluator(model, cpu_execution={"num_threads": threads, "affinity_policy": "none"})
    recorder = _Recorder(evaluator) if kernels.lower() == "cpu" else None
    call, prepared = functools.partial(evaluator.run, None), []

    def prepare(feeds: Feeds) -> object:
        built = (
            {name: _prebuild(name, array) for name, array in feeds.items()}
            if SWITCH[prebuilt.lower()]
            else feeds
        )
        prepared.append(built)
        return prepared[-1]

    def describe() -> dict[str, object]:
        """Return the settings and the kernels that ran.

        `used_kernels` alone cannot tell a plain kernel from an optimised one.
        """
        nodes = [str(kernel) for kernel in evaluator.used_kernels()]
        settings = {
            "threads": evaluator.cpu_execution_resolution.effective_threads,
            "prebuilt": SWITCH[prebuilt.lower()],
            "kernel_tuning_cache": _tuning_cache(),
        }
        if recorder is None:
            return {**settings, "kernels": list(dict.fromkeys(nodes))}
        ran = recorder.kernels_of(call, prepared[0])
        optimised = sum(name.startswith(_OPTIMISED) for name in ran)
        fell_back = optimised < min(len(nodes), _RECORDED)
        return {**settings, "kernels": list(dict.fromkeys(ran or nodes)), "fell_back": fell_back}

    return runner(call, {}, prepare=prepare, describe=describe)
