"""The experiments. Each run leaves NAME.TURN.wall in the current folder, beside what it measured."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchbench import models
from benchbench.options.settings import SweepOptions
from benchbench.planning.job import plan_job

from .looped import MODULES

HERE = Path(__file__).resolve().parent
BENCHBENCH = [sys.executable, "-m", "benchbench"]
PEERS = [sys.executable, str(HERE / "peers.py")]
SMALL = ["dtype=float32", "size=100"]
LOOP = 50
KINDS = {"one-thread": 1, "two-threads": 2, "memory-bound": 2}  # with their threads


def timed(name: str, command: list[str], **variables: str) -> None:
    """Run a command, unless an earlier recording has."""
    if os.path.exists(f"{name}.wall"):
        return
    Path(f"{name}.json").unlink(missing_ok=True)
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode and not (done.returncode in (1, 3) and "--against" in command):
        sys.exit(f"{name} failed:\n{done.stdout}{done.stderr}")
    Path(f"{name}.wall").write_text(json.dumps(time.perf_counter() - start))


def ours(name: str, *arguments: object) -> None:
    timed(name, [*BENCHBENCH, "run", *map(str, arguments), "--no-plots", "--force", "-o", f"{name}.parquet"])


def theirs(name: str, tool: str, scenario: str, select: list[str]) -> None:
    """The peer gets the very models and inputs that benchbench builds."""
    Path(scenario).mkdir(exist_ok=True)
    for number, planned in enumerate(plan_job([scenario], [], SweepOptions(quick=True, select=select)).cases):
        plan = models.plan(planned.case)
        assert plan.build
        Path(scenario, f"{number}.onnx").write_bytes(plan.build({}).SerializeToString())
        np.savez(Path(scenario, f"{number}.npz"), X=plan.inputs[0].values())
    pytest = [sys.executable, "-m", "pytest", "-c", os.devnull, "-p", "no:cacheprovider", PEERS[1]]
    commands = {
        "pytest-benchmark": [*pytest, f"--benchmark-json={name}.json"],
        "pyperf": [*PEERS, "-o", f"{name}.json", "--copy-env"],
    }
    timed(name, commands.get(tool, [*PEERS, tool, f"{name}.json"]), PEER_FOLDER=scenario)


def twins(turn: int) -> None:
    for kind, threads in KINDS.items():
        scenario = "abs_twins.toml" if kind == "memory-bound" else "forest_twins.toml"
        ours(f"twins.{kind}.{turn}", HERE / scenario, f"--threads={threads}")


def loops(turn: int) -> None:
    """Each runtime races a loop of its own calls, in which it has all the time that it needs to settle."""
    specs = [f"--runtime={name}" for name in MODULES]
    specs += [f"--runtime=loop-{name}={HERE / 'looped.py'},runtime={name},times={LOOP}" for name in MODULES]
    for kind, threads in KINDS.items():
        if kind == "memory-bound":
            work = ["abs", "--select=size=1e6,3e6,1e7"]
        else:
            work = ["abs", str(HERE / "matmul.toml"), "--select=size=1e3,1e5"]
        ours(f"loops.{kind}.{turn}", *work, "--select=dtype=float32", f"--threads={threads}", *specs)


def peers(turn: int) -> None:
    ours(f"peers.benchbench.{turn}", "tree_ensemble", "--quick", "--threads=1", "--runtime=onnxruntime")
    theirs(f"peers.pytest-benchmark.{turn}", "pytest-benchmark", "tree_ensemble", [])


def pyperf(turn: int) -> None:
    theirs(f"peers.pyperf.{turn}", "pyperf", "tree_ensemble", [])


def costs(turn: int) -> None:
    small = ["abs", *(f"--select={choice}" for choice in SMALL), "--threads=1", "--runtime=onnxruntime"]
    theirs(f"costs.timeit.{turn}", "timeit", "abs", SMALL)
    ours(f"costs.benchbench.{turn}", *small)
    ours(f"costs.edit.{turn}", *small, "--runtime=openvino", "--against", "last")
    timed(f"costs.imports.{turn}", [sys.executable, "-c", "import pandas, onnxruntime"])


def wide(turn: int) -> None:
    ours(f"wide.twins.{turn}", HERE / "wide_twins.toml")


def forests(turn: int) -> None:
    """Two default runs of tree_ensemble, and one in which its baseline is a third slower."""
    for number in (0, 1):
        ours(f"forests.default.{number}", "tree_ensemble")
    specs = [f"onnxruntime={HERE / 'slowed.py'}", "onnx-extended", "treelite"]
    ours("forests.slowed.0", "tree_ensemble", *(f"--runtime={spec}" for spec in specs))


# Each experiment, and the turns in which it is run. The long ones sit out most.
EXPERIMENTS: dict[str, tuple[Callable[[int], None], range]] = {
    "twins": (twins, range(1000)),
    "peers": (peers, range(1000)),
    "costs": (costs, range(1000)),
    "pyperf": (pyperf, range(0, 1000, 4)),
    "loops": (loops, range(1, 1000, 4)),
    "wide": (wide, range(2, 3)),
    "forests": (forests, range(3, 4)),
}


def record(names: list[str], turns: int) -> None:
    os.environ["BENCHBENCH_CACHE"] = os.path.abspath("cache")
    for turn in range(turns):
        print(f"turn {turn + 1} of {turns}", file=sys.stderr)
        for experiment, its_turns in (EXPERIMENTS[name] for name in names):
            if turn in its_turns:
                experiment(turn)
