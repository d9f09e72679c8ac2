"""The other ways to time something, each at its defaults.

Each times one call of onnxruntime on every model of a folder, and writes what it found as JSON.
"""

import json
import os
import sys
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

MODELS = sorted(Path(os.environ["PEER_FOLDER"]).glob("*.onnx"))


def work(model: Path) -> tuple[Any, dict[str, Any]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options).run, dict(np.load(model.with_suffix(".npz")))


def bare_timeit(model: Path) -> list[float]:
    """The five loops of which `python -m timeit` prints the best."""
    run, feeds = work(model)
    timer = timeit.Timer("run(None, feeds)", globals={"run": run, "feeds": feeds})
    calls = timer.autorange()[0]
    return [seconds / calls for seconds in timer.repeat(5, calls)]


def with_pyperf() -> None:
    import pyperf

    def loops(count: int, model: Path) -> float:
        if model not in loaded:
            loaded[model] = work(model)
        run, feeds = loaded[model]
        start = time.perf_counter()
        for _ in range(count):
            run(None, feeds)
        return time.perf_counter() - start

    loaded: dict[Path, Any] = {}
    runner = pyperf.Runner()
    for model in MODELS:
        runner.bench_time_func(model.stem, loops, model)


def pytest_generate_tests(metafunc: Any) -> None:
    metafunc.parametrize("model", MODELS)


def test_with_pytest_benchmark(benchmark: Any, model: Path) -> None:
    run, feeds = work(model)
    benchmark(run, None, feeds)


if __name__ == "__main__":
    if sys.argv[1] == "timeit":
        Path(sys.argv[2]).write_text(json.dumps([bare_timeit(model) for model in MODELS]))
    else:
        with_pyperf()
