"""How well `run --against last` tells a rebuild that changed the speed from one that did not.

    python scripts/edit_loop.py [--tries 20]    # about 15 minutes, on a machine that does nothing else

A C kernel is rebuilt in place between runs, and onnxruntime is upgraded in place. The builds alternate, so
each run is one try: it should find its build slower or faster than the last. Every try counts, however busy
the machine was. The settings are the defaults, with the threshold at half the change.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import uv

import benchbench
from benchbench.analysis.verdicts import Change
from benchbench.common import units
from benchbench.common.enums import Method, Verdict
from benchbench.reporting.tables.document import Table
from benchbench.runtimes.index import uv_environment

EXAMPLES = Path(__file__).resolve().parent.parent / "docs" / "examples"

# It goes over its input SWEEPS times, where the last sweep may be a part of one. BUILD only changes its hash.
KERNEL = """
#include <math.h>
#include <stddef.h>

const int build = BUILD;

static void __attribute__((noinline, aligned(64))) sweep(const float *x, float *y, size_t size) {
    for (size_t at = 0; at < size; at++) y[at] = fabsf(x[at]);
}

void abs_f32(const float *x, float *y, size_t size, int threads) {
    #pragma omp parallel for num_threads(threads)
    for (int part = 0; part < threads; part++) {
        size_t share = size / threads;
        for (double left = SWEEPS; left > 0; left--) {
            sweep(x + part * share, y + part * share, left < 1 ? left * share : share);
        }
    }
}
"""
RUNTIME = """
import ctypes
import numpy as np

library = ctypes.CDLL("./libkernel.so")
library.abs_f32.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]

def load(model, threads):
    def prepare(feeds):
        x = feeds["X"]
        y = np.empty_like(x)
        return [y], (x.ctypes.data, y.ctypes.data, x.size, threads)

    def run(prepared):
        library.abs_f32(*prepared[1])
        return prepared[0]

    run.prepare = prepare
    return run
"""
# A chain of STEPS dependent multiplications, which the compiler can neither shorten nor run side by side.
SMALL_KERNEL = """
#include <math.h>
#include <stddef.h>

const int build = {build};
static double carried = 1;

void abs_f32(const float *x, float *y, size_t size) {{
    double chain = carried;
    for (int step = 0; step < {steps}; step++) chain *= 1.0000000001;
    carried = chain;
    for (size_t at = 0; at < size; at++) y[at] = fabsf(x[at]);
}}
"""
SMALL_STEPS = 120, 126


@dataclass(frozen=True)
class Work:
    name: str
    size: int
    threads: int
    sweeps: int
    change: float


WORKS = [
    Work("C kernel, one thread, in the cache", 32_768, 1, 20, 0.05),
    Work("C kernel, two threads", 65_536, 2, 20, 0.10),
    Work("C kernel, Abs of 1e7", 10_000_000, 1, 1, 0.10),
]


def compile_kernel(sweeps: float, build: int) -> None:
    options = ["-O3", "-fopenmp", "-shared", "-fPIC", f"-DSWEEPS={sweeps}", f"-DBUILD={build}"]
    subprocess.run(["cc", *options, "kernel.c", "-o", "libkernel.so"], check=True)


def uv_run(*arguments: str) -> None:
    subprocess.run([uv.find_uv_bin(), "--quiet", *arguments], check=True, env=uv_environment())


def changes(
    tries: int, rebuild: Callable[[int], None], run: Callable[[], benchbench.Results]
) -> list[Change]:
    """`rebuild` is given the number of the build."""
    shutil.rmtree("results", ignore_errors=True)
    found = []
    for number in range(tries + 1):
        rebuild(number)
        if comparison := run().comparison:
            found += comparison.changes
    return found


def row(name: str, changed: list[Change], equal: list[Change]) -> list[str]:
    """The odd builds of `changed` are the slow ones."""
    right = [Verdict.FASTER if at % 2 else Verdict.SLOWER for at in range(len(changed))]
    ratios = [max(change.ratio, 1 / change.ratio) for change in changed if change.ratio]
    found = sum(change.verdict == verdict for change, verdict in zip(changed, right, strict=True))
    alarms = sum(change.verdict == Verdict.SLOWER for change in equal)
    paired = sum(change.method == Method.PAIRED for change in changed + equal)
    return [
        name,
        f"{statistics.median(ratios) - 1:.1%}",
        f"{found} of {len(changed)}",
        f"{alarms} of {len(equal)}",
        f"{paired} of {len(changed) + len(equal)}",
    ]


def of_kernel(work: Work, tries: int) -> list[str]:
    def run() -> benchbench.Results:
        return benchbench.run(
            "abs",
            runtimes="mine=kernel.py",
            select={"dtype": "float32", "size": work.size},
            threads=work.threads,
            against="last",
            threshold=work.change / 2,
            plots=False,
        )

    sweeps = work.sweeps, work.sweeps * (1 + work.change)
    changed = changes(tries, lambda number: compile_kernel(sweeps[number % 2], number), run)
    equal = changes(tries, lambda number: compile_kernel(work.sweeps, number), run)
    return row(f"{work.name}: {work.change:.0%}", changed, equal)


def of_source_file(tries: int) -> list[str]:
    def edit(steps: int, build: int) -> None:
        Path("small.c").write_text(SMALL_KERNEL.format(steps=steps, build=build))

    def run() -> benchbench.Results:
        select = {"dtype": "float32", "size": 8}
        return benchbench.run(
            "abs", runtimes="small.c", select=select, threads=1, against="last", threshold=0.025, plots=False
        )

    changed = changes(tries, lambda number: edit(SMALL_STEPS[number % 2], number), run)
    equal = changes(tries, lambda number: edit(SMALL_STEPS[0], number), run)
    return row(f"a source file, {units.seconds(equal[0].new_s or 0)} a call: 5%", changed, equal)


def of_onnxruntime(tries: int) -> list[str]:
    """From 1.20.1 to 1.21.0, LRN became much slower and MatMul did not change."""
    uv_run("venv", "--no-project", "--python", sys.executable, "env")

    def upgrade(number: int) -> None:
        version = ("1.20.1", "1.21.0")[number % 2]
        uv_run("pip", "install", "--compile-bytecode", "--python", "env", f"onnxruntime=={version}")

    def of_scenario(name: str) -> list[Change]:
        path, spec = EXAMPLES / f"{name}.toml", "onnxruntime@env"
        return changes(
            tries, upgrade, lambda: benchbench.run(path, runtimes=spec, against="last", plots=False)
        )

    return row("onnxruntime 1.20.1 and 1.21.0: LRN; MatMul", of_scenario("lrn"), of_scenario("matmul"))


def wall_s(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], capture_output=True)
    return time.perf_counter() - start


def cost(tries: int, *options: str) -> str:
    """Time the walk-through's edit, which doubles a kernel's speed, in imports of pandas and onnxruntime."""
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True)
    shutil.rmtree("results", ignore_errors=True)
    source, ratios = Path("abs.c").read_text(), []
    for number in range(tries + 1):
        pragma = '#pragma GCC optimize("O3")\n' * (number % 2)
        Path("abs.c").write_text(f"{pragma}{source}const int build = {number};\n")
        before = wall_s("-c", "import pandas, onnxruntime")
        ours = wall_s("-m", "benchbench", "run", "my_abs.toml", "--against", "last", *options)
        ratios.append(2 * ours / (before + wall_s("-c", "import pandas, onnxruntime")))
    return (
        f"{statistics.median(ratios[1:]):.1f} imports (from {min(ratios[1:]):.1f} to {max(ratios[1:]):.1f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tries", type=int, default=20)
    parser.add_argument("--only-native", action="store_true", help="only the source file of about 100 ns")
    parser.add_argument("--only-cost", action="store_true", help="only the time that an edit's verdict takes")
    arguments = parser.parse_args()
    tries = arguments.tries
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["BENCHBENCH_CACHE"] = os.path.abspath("cache")
        Path("kernel.c").write_text(KERNEL)
        Path("kernel.py").write_text(RUNTIME)
        if not arguments.only_native:
            print(f"The walk-through's edit takes {cost(tries // 2)}.")
            print(
                f"Without its rival and its plots: {cost(tries // 2, '--runtime', 'mine', '--no-plots')}.\n"
            )
        if arguments.only_cost:
            return
        rows = [of_source_file(tries)]
        if not arguments.only_native:
            rows += [*(of_kernel(work, tries) for work in WORKS), of_onnxruntime(tries // 2)]
        print(
            Table(["change", ">measured", ">found", ">equal work called slower", ">raced"], rows).markdown()
        )


if __name__ == "__main__":
    main()
