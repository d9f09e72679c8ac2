"""A runtime file whose call is `times` calls of a built-in runtime, one straight after the other."""

import importlib
from typing import Any

MODULES = {"onnxruntime": "ort", "openvino": "ov", "numpy": "array_ops"}


def load(model: bytes, threads: int, runtime: str, times: str) -> Any:
    run = importlib.import_module(f"benchbench.worker.adapters.{MODULES[runtime]}").load(model, threads)
    others = range(int(times) - 1)

    def loop(feeds: Any) -> Any:
        for _ in others:
            run(feeds)
        return run(feeds)

    vars(loop).update(vars(run))  # its hooks
    return loop
