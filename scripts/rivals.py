"""Whether benchbench runs each runtime as fast as its makers would. It takes about six minutes.

python scripts/rivals.py [adapters] [benchmark_app] [dask]
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import onnx
from bare_calls.bare import CALLS

import benchbench
from benchbench import models
from benchbench.common import units
from benchbench.scenario import scenario
from benchbench.scenario.cases import expand

HERE = Path(__file__).resolve().parent / "bare_calls"
RACES = {
    "abs.toml": ("onnxruntime", "openvino", "numpy", "tract", "opencv"),
    "forest.toml": ("onnxruntime", "treelite", "tl2cgen", "onnx-extended"),
}


def estimates(name: str, runtimes: list[str], **options: Any) -> list[Any]:
    """On one thread."""
    results = benchbench.run(HERE / name, runtimes=runtimes, threads=1, plots=False, **options)
    assert all(row.status == "ok" for row in results.estimates), results.render()
    return results.estimates


def adapters() -> None:
    """Each adapter, raced in one run with a hand-written loop over the same API."""
    for name, apis in RACES.items():
        for api in apis:
            specs = [
                spec
                for switch in ("off", "on")
                for spec in (
                    f"bare-{switch}={HERE / 'bare.py'},api={api},prebuilt={switch}",
                    f"ours-{switch}={api},prebuilt={switch}",
                )
            ]
            found = estimates(name, specs, select="size=100,1000000" if name == "abs.toml" else None)
            for bare, ours in zip(found[::2], found[1::2], strict=True):
                bare_s, excess_s = bare.median_s / CALLS, ours.median_s - bare.median_s / CALLS
                verdict = "within" if excess_s <= max(0.05 * bare_s, 1e-6) else "OVER"
                print(
                    f"{name:12}{ours.case:14}{api:14}prebuilt={ours.runtime.removeprefix('ours-'):4}"
                    f"bare {units.seconds(bare_s):>9}  ours {units.seconds(ours.median_s):>9}  "
                    f"{excess_s / bare_s:+6.1%} {excess_s * 1e6:+7.2f} µs  {verdict}",
                    flush=True,
                )


def benchmark_app() -> None:
    """OpenVINO's own tool and benchbench, in turns."""
    (case,) = expand(scenario.parse((HERE / "matmul.toml").read_text(), "matmul", "matmul.toml", HERE))
    plan = models.plan(case)
    assert plan.build
    onnx.save(plan.build({t.name: t.values() for t in plan.inputs if t.constant}), "matmul.onnx")
    command = [str(shutil.which("benchmark_app", path=Path(sys.executable).parent)), "-m", "matmul.onnx"]
    command += ["-api", "sync", "-hint", "none", "-nthreads", "1", "-infer_precision", "f32", "-t", "3"]
    ratios = []
    for _ in range(7):
        found = re.search(r"Median: +([\d.]+) (ms|us)", subprocess.check_output(command, text=True))
        assert found
        theirs_s = float(found[1]) * (1e-3 if found[2] == "ms" else 1e-6)
        ours_s = estimates("matmul.toml", ["openvino,prebuilt=on"])[0].median_s
        ratios.append(ours_s / theirs_s)
        print(f"benchmark_app {units.seconds(theirs_s)}, ours {units.seconds(ours_s)}", flush=True)
    spread = f"{min(ratios):.3f} to {max(ratios):.3f}"
    print(f"ours over benchmark_app: median {statistics.median(ratios):.3f}, {spread}")


def dask() -> None:
    """numpy allocates in each call and onnxruntime does not, so an allocator's setting would show."""
    local_only = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common = [*local_only, "--scheduler-file", "scheduler.json"]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *words, *common], stderr=subprocess.DEVNULL)
        for words in (["scheduler", "--port", "0"], ["worker", "--nthreads", "1"])
    ]
    try:
        time.sleep(10)
        address = json.loads(Path("scheduler.json").read_text())["address"]
        for _ in range(3):
            for place, scheduler in (("local", None), ("dask", address)):
                found = estimates(
                    "abs.toml", ["onnxruntime", "numpy"], select="size=100000", scheduler=scheduler
                )[1]
                print(
                    f"{place:6}speedup {found.speedup:.3f} ({found.speedup_low:.3f} to "
                    f"{found.speedup_high:.3f})",
                    flush=True,
                )
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (adapters, benchmark_app, dask)}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for chosen in sys.argv[1:] if len(sys.argv) > 1 else parts:
            parts[chosen]()
