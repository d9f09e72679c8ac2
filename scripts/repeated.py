"""A runtime whose true speed is known: each of its calls is `times` calls of onnxruntime."""

from collections.abc import Callable
from typing import Any

import onnxruntime


def load(model: bytes, threads: int, times: str = "20") -> Callable[[dict[str, Any]], Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    calls = range(int(times))

    def run(feeds: dict[str, Any]) -> Any:
        for _ in calls:
            outputs = session.run(None, feeds)
        return outputs

    return run
