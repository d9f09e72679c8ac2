"""A runtime file that is onnxruntime made a third slower: each call then waits a third of its own time."""

from time import perf_counter
from typing import Any

from benchbench.worker.adapters import ort


def load(model: bytes, threads: int) -> Any:
    run = ort.load(model, threads)

    def slowed(feeds: Any) -> Any:
        start = perf_counter()
        outputs = run(feeds)
        end = perf_counter()
        end += (end - start) / 3
        while perf_counter() < end:
            pass
        return outputs

    return slowed
