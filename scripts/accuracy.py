"""Measure what the checks of accuracy find, and what they cost.

    python scripts/accuracy.py bugs [FILE.c]     # planted bugs; by default tests/data/planted_bugs.c
    python scripts/accuracy.py library LIB.so    # onnx-light-cpu's ExpFloat32, built as docs/kernels.md shows
    python scripts/accuracy.py domain            # --accuracy against --exhaustive, on onnxruntime
    python scripts/accuracy.py cost              # the checks' share of the wall time of two sweeps

scripts/operators.py and scripts/real_models.py show whether right outputs still pass.
"""

import functools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import psutil

import benchbench
from benchbench.common import units
from benchbench.measure import case_runner
from benchbench.reporting.tables.document import Table

PLANTED = Path(__file__).resolve().parent.parent / "tests" / "data" / "planted_bugs.c"
RIGHT = ["exp_ok", "tanh_ok", "sig_ok"]
INEXACT = ["exp_poly", "exp_clamp20", "tanh_cancel", "sig_clamp"]
WRONG = [
    *("exp_over", "exp_nanlane", "exp_nanbody", "exp_tail5", "exp_tail32", "exp_overread"),
    *("tanh_above1", "sig_nan"),
]
OPERATORS = {"exp": "Exp", "tanh": "Tanh", "sig": "Sigmoid"}


def scenario(op: str, folder: Path) -> Path:
    path = folder / f"{op}.toml"
    name = "X" if op == "Sigmoid" else "input"
    path.write_text(f'model.op = "{op}"\ninputs.{name} = {{ dtype = "float32", shape = [4096] }}\n')
    return path


def bugs(folder: Path, source: str = str(PLANTED)) -> bool:
    rows, is_met = [], True
    for name in (*RIGHT, *WRONG, *INEXACT):
        path = scenario(OPERATORS[name.split("_")[0]], folder)
        checked = benchbench.check(path, runtimes=f"k={source},function={name}", edges=True, accuracy=True)
        edge = next((finding.case for finding in checked.failures if finding.is_edge), "")
        domain = next(finding for finding in checked.findings if finding.is_of_domain)
        faults = ", ".join(dict.fromkeys(fault.kind for fault in domain.faults))
        rows.append([name, edge, units.ulp(domain.max_ulp or 0), faults])
        is_met &= not checked.failures if name in RIGHT else bool(edge) or name in INEXACT
    print(Table(["kernel", "first edge that fails", ">largest error", "faults"], rows).markdown())
    return is_met


def library(folder: Path, path: str) -> bool:
    checked = benchbench.check(
        scenario("Exp", folder), runtimes=f"light={path},function=ExpFloat32", accuracy=True
    )
    print(checked.render())
    return any(fault.kind == "inf" for finding in checked.findings for fault in finding.faults)


def _watched(*words: str) -> tuple[float, float, int]:
    """Run `check`. Returns the error over the domain, the seconds, and the peak
    memory of all its processes.
    """
    command = [sys.executable, "-m", "benchbench", "check", *words, "--runtime=onnxruntime", "--format=json"]
    start, peak = time.monotonic(), 0
    process = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(member.memory_info().rss for member in (process, *process.children(True))))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    return json.load(process.stdout)[-1]["max_ulp"], time.monotonic() - start, peak


def domain(folder: Path) -> bool:
    rows, is_met = [], True
    for op in ("Exp", "Erf"):
        path = str(scenario(op, folder))
        sampled, sampled_s, _ = _watched(path, "--accuracy")
        whole, whole_s, peak = _watched(path, "--accuracy", "--exhaustive")
        rows.append(
            [op, f"{sampled:.3f} in {sampled_s:.1f} s", f"{whole:.3f} in {whole_s:.0f} s", units.size(peak)]
        )
        is_met &= sampled > 0.8 * whole and sampled_s < 3 and whole_s < 300 and peak < 1 << 30
    print(Table(["operator", "--accuracy, in ULP", "--exhaustive", ">its memory"], rows).markdown())
    return is_met


def cost(folder: Path) -> bool:
    """Time every check of outputs within a run, those of shapes and types too."""
    spent_s, is_met, verify = [0.0], True, case_runner.verify

    @functools.wraps(verify)
    def timed(*arguments: object) -> object:
        start = time.monotonic()
        try:
            return verify(*arguments)  # type: ignore[arg-type]
        finally:
            spent_s[0] += time.monotonic() - start

    for name in ("abs", "tree_ensemble"):
        spent_s[0], start = 0.0, time.monotonic()
        with mock.patch.object(case_runner, "verify", timed):
            benchbench.run(name, output=folder / f"{name}.parquet")
        wall_s = time.monotonic() - start
        print(f"{name}: checks take {spent_s[0]:.1f} s of {wall_s:.1f} s, or {spent_s[0] / wall_s:.1%}")
        is_met &= spent_s[0] < 0.1 * (wall_s - spent_s[0])
    return is_met


if __name__ == "__main__":
    parts: dict[str, Callable[..., bool]] = {"bugs": bugs, "library": library, "domain": domain, "cost": cost}
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not parts[sys.argv[1]](Path(scratch), *sys.argv[2:]))
