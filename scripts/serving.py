"""Whether callers are measured as other tools measure them, and whether `tune` chooses well.

    python scripts/serving.py MINILM.onnx [throughput] [tune]    # export_models.py gives the file

The first part takes about four minutes, and the second about twenty.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import benchbench

SIZES = ["batch_size=1", "sequence_length=128"]
TURNS, TRIES = 5, 10
THREAD_POOL = """
import sys, time, numpy as np, onnxruntime
from concurrent.futures import ThreadPoolExecutor

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
feeds = {one.name: np.ones((1, 128), np.int64) for one in session.get_inputs()}
with ThreadPoolExecutor(2) as pool:
    for calls in (10, 250):
        start = time.perf_counter()
        list(pool.map(lambda _: session.run(None, feeds), range(calls)))
print(calls / (time.perf_counter() - start))
"""


def thread_pool(model: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", THREAD_POOL, model]))


def benchmark_app(model: str) -> float:
    command = [str(shutil.which("benchmark_app", path=Path(sys.executable).parent)), "-m", model, "-t", "5"]
    command += ["-hint", "throughput", "-nireq", "2", "-infer_precision", "f32", "-data_shape", "[1,128]"]
    inputs = ["input_ids", "attention_mask", "token_type_ids"]
    np.save("ones.npy", np.ones((1, 128), np.int64))
    command += ["-i", ",".join(f"{name}:ones.npy" for name in inputs)]
    found = re.search(r"Throughput: +([\d.]+)", subprocess.check_output(command, text=True))
    assert found
    return float(found[1])


def throughput(model: str) -> None:
    """With two callers, in turns with the other tool."""
    rivals: dict[str, Callable[[str], float]] = {
        "onnxruntime": thread_pool,
        "openvino,hint=throughput": benchmark_app,
    }
    for runtime, rival in rivals.items():
        ratios = []
        for _ in range(TURNS):
            (ours,) = benchbench.run(model, runtimes=runtime, select=SIZES, callers=2, plots=False).estimates
            assert ours.throughput.calls_per_s
            ratios.append(ours.throughput.calls_per_s / rival(model))
        spread = f"{min(ratios):.3f} to {max(ratios):.3f}"
        print(
            f"{runtime} over {rival.__name__}: median {statistics.median(ratios):.3f}, {spread}", flush=True
        )


def tune(model: str) -> None:
    """Each choice is looked up in a full sweep of its own, which gives every setting the same long time."""
    runtimes = [
        "onnxruntime",
        "onnxruntime,spinning=off",
        "openvino",
        "openvino,hint=throughput",
        "opencv",
        "tract",
    ]
    sweep = benchbench.run(model, runtimes=runtimes, select=SIZES, threads="1,2", callers="1,2", plots=False)
    rates = {
        (row.runtime, row.conditions.threads, row.conditions.callers): row.throughput.calls_per_s
        for row in sweep.estimates
        if row.throughput.calls_per_s
    }
    print(f"the best of {len(rates)} settings: {max(rates, key=rates.__getitem__)}", flush=True)
    for _ in range(TRIES):
        start = time.monotonic()
        best = benchbench.tune(model, select=SIZES, goal="throughput", plots=False).best
        assert best
        chosen = best.runtime, best.conditions.threads, best.conditions.callers
        share, seconds = rates[chosen] / max(rates.values()), time.monotonic() - start
        print(f"{chosen}: {share:.1%} of the best, in {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    path, parts = os.path.abspath(sys.argv[1]), {part.__name__: part for part in (throughput, tune)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in sys.argv[2:] if len(sys.argv) > 2 else parts:
            parts[name](path)
