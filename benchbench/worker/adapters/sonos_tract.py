"""tract. It has no thread setting, loads only from a path, and copies its inputs and outputs."""

from __future__ import annotations

import numpy as np
import tract

from .common import Feeds, Run, is_native, runner

VERSION = tract.version()


def load(model: bytes, threads: int, model_path: str) -> Run:
    try:
        typed = tract.onnx().load(model_path).into_model()
        names = [typed.input_name(index) for index in range(typed.input_count())]
        runnable = typed.into_runnable()
    except tract.TractError as error:
        raise NotImplementedError(" ".join(str(error).split("Stack backtrace")[0].split())[:300]) from None

    def prepare(feeds: Feeds) -> list[np.ndarray]:
        for array in feeds.values():
            if not is_native(array.dtype) or array.dtype.kind in "Oc":
                raise NotImplementedError(f"tract's Python package takes no {array.dtype.name}")
        return [feeds[name] for name in names]

    def collect(outputs: list[tract.Tensor]) -> list[np.ndarray]:
        return [output.to_numpy() for output in outputs]

    return runner(runnable.run, {"threads": 1}, prepare=prepare, collect=collect)
