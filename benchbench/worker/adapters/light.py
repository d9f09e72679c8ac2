"""onnx-light, with its plain kernels or those of onnx-light-cpu.

Written from that project's source. It is on no package index, so this has not been run against it.
"""

from __future__ import annotations

import functools

import onnx_light
from onnx_light.onnx.reference import ReferenceEvaluator

from .. import tensors
from .common import SWITCH, Feeds, Hooks, Run, check_options, runner

VERSION = getattr(onnx_light, "__version__", None)

# ONNX's element types, in the order of their numbers from 1.
_ELEMENT_TYPES = (
    *("float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16"),
    *("float64", "uint32", "uint64", "complex64", "complex128", "bfloat16"),
)


def validate(options: dict[str, str]) -> None:
    check_options(options, {"prebuilt": SWITCH, "kernels": ("plain", "cpu")})


@functools.cache
def _register_kernels() -> None:
    import onnx_light_cpu

    onnx_light_cpu.register_kernels()  # for the whole process


def _prebuild(feeds: Feeds) -> dict[str, object]:
    from onnx_light.onnx_py._onnxpykernels import runtime

    built = {}
    for name, array in feeds.items():
        if array.dtype.name not in _ELEMENT_TYPES:
            raise NotImplementedError(f"no prebuilt tensor of {array.dtype.name}")
        number = _ELEMENT_TYPES.index(array.dtype.name) + 1
        built[name] = runtime.tensor_from_numpy(
            name, number, list(array.shape), tensors.raw(array), copy=False
        )
    return built


def load(model: bytes, threads: int, prebuilt: str = "off", kernels: str = "plain") -> Run:
    if kernels.lower() == "cpu":
        _register_kernels()
    # The worker is pinned already; a policy of onnx-light's own could leave that mask.
    evaluator = ReferenceEvaluator(model, cpu_execution={"num_threads": threads, "affinity_policy": "none"})
    hooks: Hooks = {"prepare": _prebuild} if SWITCH[prebuilt.lower()] else {}

    def describe() -> dict[str, object]:
        """It is asked after the first call, when the kernels are known."""
        return {
            "threads": evaluator.cpu_execution_resolution.effective_threads,
            "kernels": [str(kernel) for kernel in evaluator.used_kernels()],
            "prebuilt": bool(hooks),
        }

    return runner(functools.partial(evaluator.run, None), {}, describe=describe, **hooks)
