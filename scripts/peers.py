"""The other ways to time something, each at its defaults, for calibrate.py.

Each times the runtime in repeated.py on every model of a folder, and writes what it found as JSON.
"""

import json
import os
import runpy
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(os.environ["PEER_FOLDER"])
MODELS = sorted(FOLDER.glob("*.onnx"))


def work(model: Path) -> tuple[Callable[[Any], Any], dict[str, Any]]:
    load = runpy.run_path(str(Path(__file__).with_name("repeated.py")))["load"]
    run = load(model.read_bytes(), int(os.environ["PEER_THREADS"]), os.environ["PEER_TIMES"])
    return run, dict(np.load(model.with_suffix(".npz")))


def plain_loop(model: Path) -> float:
    run, feeds = work(model)
    times = []
    for _ in range(5 + 50):
        start = time.perf_counter()
        run(feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times[5:])


def bare_timeit(model: Path) -> float:
    """What `python -m timeit` prints for one call of onnxruntime: the best of five loops."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    names = {
        "run": onnxruntime.InferenceSession(model, options).run,
        "feeds": dict(np.load(model.with_suffix(".npz"))),
    }
    timer = timeit.Timer("run(None, feeds)", globals=names)
    calls = timer.autorange()[0]
    return min(timer.repeat(5, calls)) / calls


def with_pyperf() -> None:
    import pyperf

    def loops(count: int, model: Path) -> float:
        run, feeds = loaded[model] = loaded.get(model) or work(model)
        start = time.perf_counter()
        for _ in range(count):
            run(feeds)
        return time.perf_counter() - start

    loaded: dict[Path, Any] = {}
    runner = pyperf.Runner()
    for model in MODELS:
        runner.bench_time_func(model.stem, loops, model)


def pytest_generate_tests(metafunc: Any) -> None:
    metafunc.parametrize("model", MODELS)


def test_with_pytest_benchmark(benchmark: Any, model: Path) -> None:
    benchmark(*work(model))


if __name__ == "__main__":
    if method := {"loop": plain_loop, "timeit": bare_timeit}.get(sys.argv[1]):
        Path(sys.argv[2]).write_text(json.dumps([method(model) for model in MODELS]))
    else:
        with_pyperf()
