"""A native kernel's time in benchbench, over its time in a hand-written C loop.

    python scripts/native_loop.py    # about two minutes, on a machine that does nothing else

Both call the same library on the same CPU. The hand-written loop runs between benchbench's rounds, while its
workers are paused, so both meet the same machine. Both times are 10th percentiles.
"""

import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import benchbench
from benchbench.common import units
from benchbench.reporting.tables.document import Table

KERNELS = """
#include <math.h>
#include <stddef.h>

void abs_f32(const float *x, float *y, size_t n) {
    for (size_t i = 0; i < n; i++) y[i] = fabsf(x[i]);
}

void sum_f32(const float *x, float *y, size_t n) {
    float lanes[16] = {0}, sum = 0;
    size_t i = 0;
    for (; i + 16 <= n; i += 16)
        for (int lane = 0; lane < 16; lane++) lanes[lane] += x[i + lane];
    for (; i < n; i++) sum += x[i];
    for (int lane = 0; lane < 16; lane++) sum += lanes[lane];
    *y = sum;
}

void gemm_f32(const float *restrict a, const float *restrict b, float *restrict y, size_t n) {
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) y[i * n + j] = 0;
        for (size_t k = 0; k < n; k++)
            for (size_t j = 0; j < n; j++) y[i * n + j] += a[i * n + k] * b[k * n + j];
    }
}
"""
BY_HAND = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void abs_f32(const float *, float *, size_t), sum_f32(const float *, float *, size_t);
void gemm_f32(const float *, const float *, float *, size_t);

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + 1e-9 * t.tv_nsec;
}

static float *numbers(size_t count) {
    float *x = aligned_alloc(64, (count * sizeof(float) + 63) / 64 * 64);
    for (size_t i = 0; i < count; i++) x[i] = rand() / (float)RAND_MAX - 0.5f;
    return x;
}

int main(int argc, char **argv) {
    size_t n = atol(argv[1]);
    float *a = numbers(COUNT), *b = numbers(COUNT), *y = numbers(COUNT);
    long calls = 0;
    for (double end = now() + 0.01; now() < end; calls += 4) { CALL; CALL; CALL; CALL; }
    calls = calls / 10 + 1;
    for (int batch = 0; batch < 5; batch++) {
        double start = now();
        for (long call = 0; call < calls; call++) CALL;
        printf("%g\\n", (now() - start) / calls);
    }
}
"""
VECTOR = 'inputs.X = { dtype = "float32", shape = ["$n"] }'
SQUARE = '{ dtype = "float32", shape = ["$n", "$n"] }'
LENGTHS = [100, 1_000, 10_000, 100_000, 1_000_000]
BETWEEN_S = 0.1  # of benchbench's, between two runs of the hand-written loop


class Kernel(NamedTuple):
    op: str
    inputs: str
    options: str
    call: str
    elements: str  # of a tensor
    sizes: list[int]


ALL = [
    Kernel("Abs", VECTOR, "function=abs_f32", "abs_f32(a,y,n)", "n", LENGTHS),
    Kernel("ReduceSum", VECTOR, "function=sum_f32", "sum_f32(a,y,n)", "n", LENGTHS),
    Kernel(
        "MatMul",
        f"inputs.A = {SQUARE}\ninputs.B = {SQUARE}",
        "function=gemm_f32,arguments=A B Y A.shape[0]",
        "gemm_f32(a,b,y,n)",
        "n*n",
        [10, 32, 100],
    ),
]


def rows_of(kernel: Kernel, cpu: int) -> list[list[str]]:
    macros = [f"-DCALL={kernel.call}", f"-DCOUNT={kernel.elements}"]
    subprocess.run(["cc", "-O2", *macros, "by_hand.c", "./libkernels.so", "-o", "by_hand"], check=True)
    Path("kernel.toml").write_text(f'model.op = "{kernel.op}"\n{kernel.inputs}\naxes.n = {kernel.sizes}')
    by_hand: dict[int, list[float]] = {size: [] for size in kernel.sizes}
    sizes, last = itertools.cycle(kernel.sizes), time.monotonic()

    def run_by_hand(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > BETWEEN_S:
            size = next(sizes)
            output = subprocess.check_output(["taskset", "-c", str(cpu), "./by_hand", str(size)])
            by_hand[size].append(float(np.median([float(line) for line in output.split()])))
            last = time.monotonic()

    results = benchbench.run(
        "kernel.toml",
        runtimes=f"libkernels.so,{kernel.options}",
        cpus=str(cpu),
        budget=6,
        precision="0.1%",
        plots=False,
        progress=run_by_hand,
    )
    rows = []
    for size, estimate in zip(kernel.sizes, results.estimates, strict=True):
        ours, theirs = estimate.median_s or 0, float(np.quantile(np.array(by_hand[size]), 0.1))
        is_within = abs(ours - theirs) <= max(0.1 * theirs, 2e-9)
        figures = [units.seconds(ours), units.seconds(theirs), f"{ours / theirs:.2f}"]
        rows.append([kernel.op, estimate.case, *figures, "yes" if is_within else "no"])
    return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("kernels.c").write_text(KERNELS)
        Path("by_hand.c").write_text(BY_HAND)
        flags = ["-O3", "-march=native", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, "kernels.c", "-o", "libkernels.so"], check=True)
        rows = [row for kernel in ALL for row in rows_of(kernel, max(os.sched_getaffinity(0)))]
    headers = ["kernel", "case", ">benchbench", ">by hand", ">ratio", "within 10% or 2 ns"]
    print(Table(headers, rows).markdown())


if __name__ == "__main__":
    main()
