"""Measure a kernel with a set-up, and cold times, against hand-written loops.

    python scripts/cold_weights.py    # about three minutes, on a machine that does nothing else

The work is one row times a matrix of weights. The hand-written loops pack or load beforehand. For a cold time
they call so many copies in turn that together these are four times the cache. They run between benchbench's
rounds, on the same CPU, so both meet the same machine. Both times are 10th percentiles.
"""

import math
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx

import benchbench
from benchbench.common import units
from benchbench.machine import system
from benchbench.reporting.tables.document import Table

EXAMPLES = Path(__file__).resolve().parent.parent / "docs/examples"
DEPTH, COLUMNS = 512, [256, 1024, 8192]  # 0.5, 2 and 16 MiB
FLAGS = ["-O3", "-march=native"]
KERNEL = (
    f"mine=packed.c,flags={' '.join(FLAGS)},setup=pack,setup.arguments=B B.shape[0] B.shape[1],"
    "arguments=state A Y A.rows,teardown=release"
)
BETWEEN_S = 0.15  # of benchbench's, between two runs of a hand-written loop
LAPS = 3  # in such a run, after one that is not timed

# For each line that it reads, it prints the time of a call in each of a few laps of its copies.
BY_HAND = r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void *pack(const float *, size_t, size_t), multiply(const void *, const float *, float *, size_t);

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

static float *numbers(size_t count) {
    float *x = aligned_alloc(64, count * sizeof(float));
    for (size_t i = 0; i < count; i++) x[i] = rand() / (float)RAND_MAX - 0.5f;
    return x;
}

int main(int argc, char **argv) {
    size_t depth = atol(argv[1]), columns = atol(argv[2]), copies = atol(argv[3]), calls = atol(argv[4]);
    float *b = numbers(depth * columns), *a[copies], *y[copies];
    void *packed[copies];
    for (size_t i = 0; i < copies; i++)
        packed[i] = pack(b, depth, columns), a[i] = numbers(depth), y[i] = numbers(columns);
    while (getchar() != EOF) {
        for (int lap = 0; lap <= atoi(argv[5]); lap++) {
            double start = now();
            for (size_t i = 0; i < calls; i++) multiply(packed[i % copies], a[i % copies], y[i % copies], 1);
            if (lap) printf("%g ", (now() - start) / calls);
        }
        puts("");
        fflush(stdout);
    }
}
"""
Loop = Callable[[], list[float]]


def loop_in_c(columns: int, copies: int, calls: int) -> Loop:
    command = ["./by_hand", *map(str, (DEPTH, columns, copies, calls, LAPS))]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)

    def laps() -> list[float]:
        assert process.stdin and process.stdout
        process.stdin.write("\n")
        return list(map(float, process.stdout.readline().split()))

    return laps


def loop_of_sessions(columns: int, copies: int, calls: int) -> Loop:
    import onnxruntime  # after benchbench, which turns its telemetry off

    random, options = np.random.default_rng(0), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    text = f"product (float[1,{DEPTH}] A) => (float[1,{columns}] Y) {{ Y = MatMul(A, B) }}"
    model = onnx.parser.parse_model(f'<ir_version: 7, opset_import: ["": 13]> {text}')
    weights = random.standard_normal((DEPTH, columns), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "B"))
    sessions = [onnxruntime.InferenceSession(model.SerializeToString(), options) for _ in range(copies)]
    loaded = [(session.run, {"A": random.standard_normal((1, DEPTH), np.float32)}) for session in sessions]
    in_turn = [loaded[at % copies] for at in range(calls)]

    def lap() -> float:
        start = time.perf_counter()
        for run, feeds in in_turn:
            run(["Y"], feeds)
        return (time.perf_counter() - start) / calls

    return lambda: [lap() for _ in range(1 + LAPS)][1:]


def write_scenario(columns: int) -> None:
    text = (EXAMPLES / "packed.toml").read_text()
    Path("product.toml").write_text(text.replace("384", str(DEPTH)).replace("1536", str(columns)))


def row_of(spec: str, cache: str, columns: int, cpu: int) -> list[str]:
    size = 4 * DEPTH * columns
    copies = math.ceil(4 * system.cache_bytes([cpu]) / size) if cache == "cold" else 1
    calls = copies if cache == "cold" else max(4, 2**26 // size)
    loop = (loop_in_c if spec == KERNEL else loop_of_sessions)(columns, copies, calls)
    by_hand, last = loop(), time.monotonic()

    def run_by_hand(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > BETWEEN_S:
            by_hand.extend(loop())
            last = time.monotonic()

    write_scenario(columns)
    options: dict[str, Any] = {
        "cache": cache,
        "budget": 5,
        "precision": "0.1%",
        "plots": False,
        "progress": run_by_hand,
    }
    (row,) = benchbench.run("product.toml", runtimes=spec, cpus=[cpu], **options).estimates
    assert row.median_s, row.reason
    wanted = float(np.quantile(by_hand, 0.1))
    times = [units.seconds(wanted), units.seconds(row.median_s), f"{row.median_s / wanted:.2f}"]
    return [row.runtime, cache, units.size(size), *times]


def wall_s(cache: str) -> float:
    start = time.monotonic()
    benchbench.run("product.toml", runtimes=["onnxruntime", KERNEL], cache=cache, plots=False)
    return time.monotonic() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shutil.copy(EXAMPLES / "packed.c", ".")
        Path("by_hand.c").write_text(BY_HAND)
        subprocess.run(["cc", *FLAGS, "-shared", "-fPIC", "packed.c", "-o", "libpacked.so"], check=True)
        subprocess.run(["cc", "-O2", "by_hand.c", "./libpacked.so", "-o", "by_hand"], check=True)
        for columns in COLUMNS:
            write_scenario(columns)
            warm_s, cold_s = wall_s("warm"), wall_s("cold")
            size = units.size(4 * DEPTH * columns)
            print(
                f"With {size}, a cold run takes {cold_s / warm_s:.2f} times the {warm_s:.1f} s of a warm one."
            )
        cpu = system.allowed_cpus()[-1]
        system.pin([cpu])
        kinds = [(KERNEL, "warm"), (KERNEL, "cold"), ("onnxruntime", "cold")]
        rows = [row_of(spec, cache, columns, cpu) for spec, cache in kinds for columns in COLUMNS]
    print(Table(["runtime", "cache", ">weights", ">by hand", ">benchbench", ">ratio"], rows).markdown())


if __name__ == "__main__":
    main()
