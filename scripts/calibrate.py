"""Give the same work to benchbench, pyperf, pytest-benchmark and a plain loop, in turns, and score them.

The work is repeated.py, which calls onnxruntime 20, 21 or 22 times a call, so every true ratio is known.
The defaults take about an hour, on a machine that does nothing else. Files are kept in FOLDER; a second
call with the same FOLDER goes on where the first stopped.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scoring import CONDITIONS, Condition, tables

from benchbench import models
from benchbench.api.planning import prepare
from benchbench.machine.placement import Placement

HERE = Path(__file__).resolve().parent
BENCHBENCH = [sys.executable, "-m", "benchbench"]
PEERS = [sys.executable, str(HERE / "peers.py")]
SMALL = Condition("small", "abs", ("dtype=float32", "size=100"))
BURSTS = """
import os, random, sys, time
os.sched_setaffinity(0, [int(sys.argv[1])])
while os.getppid() == int(sys.argv[2]):
    end = time.monotonic() + random.uniform(0.3, 2)
    while time.monotonic() < end:
        pass
    time.sleep(random.uniform(0.3, 3))
"""


def timed(name: str, command: list[str], **variables: str) -> None:
    """Run a command, unless an earlier call has. Its wall time is kept as NAME.wall."""
    if not os.path.exists(f"{name}.wall"):
        Path(f"{name}.json").unlink(missing_ok=True)
        start = time.perf_counter()
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        if done.returncode and not (done.returncode == 1 and "--against" in command):
            sys.exit(f"{name} failed:\n{done.stdout}{done.stderr}")
        Path(f"{name}.wall").write_text(json.dumps({"wall": time.perf_counter() - start, "at": time.time()}))


def save_work(condition: Condition) -> None:
    """The very models and inputs that benchbench builds."""
    Path(condition.name).mkdir(exist_ok=True)
    for number, item in enumerate(prepare([condition.scenario], [], "quick", condition.select, 1).items):
        plan = models.plan(item.case)
        assert plan.build
        Path(condition.name, f"{number}.onnx").write_bytes(plan.build({}).SerializeToString())
        np.savez(Path(condition.name, f"{number}.npz"), X=plan.inputs[0].values())


def ours(name: str, condition: Condition, runtimes: list[str], *more: str) -> None:
    options = ["--quick", "--threads", str(condition.threads), "-o", f"{name}.parquet", "--force", *more]
    options += [f"--select={choice}" for choice in condition.select]
    timed(name, [*BENCHBENCH, "run", condition.scenario, *options, *(f"--runtime={r}" for r in runtimes)])


def theirs(name: str, condition: Condition, tool: str, times: int) -> None:
    pytest = [sys.executable, "-m", "pytest", "-c", os.devnull, "-p", "no:cacheprovider", PEERS[1]]
    command = {
        "pytest-benchmark": [*pytest, f"--benchmark-json={name}.json"],
        "pyperf": [*PEERS, "-o", f"{name}.json", "--copy-env"],
    }.get(tool, [*PEERS, tool, f"{name}.json"])
    timed(
        name, command, PEER_FOLDER=condition.name, PEER_THREADS=str(condition.threads), PEER_TIMES=str(times)
    )


@contextlib.contextmanager
def load(wanted: bool) -> Iterator[None]:
    """A process that takes the very CPU that benchbench measures on, about 40% of the time."""
    command = [sys.executable, "-c", BURSTS, str(Placement.find().order[0]), str(os.getpid())]
    with contextlib.ExitStack() as stack:
        if wanted:
            stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        yield


def accuracy(turn: int, condition: Condition) -> None:
    work = f"{HERE / 'repeated.py'},times="
    plots = [] if condition is CONDITIONS[0] else ["--no-plots"]
    with load(condition.loaded):
        for times in (20, 21):
            name = f"{condition.name}.paired.{times}.{turn}"
            ours(name, condition, [f"a={work}20", f"b={work}{times}"], "--no-plots")
        for times in (20, 22):
            ours(f"{condition.name}.benchbench.{times}.{turn}", condition, [f"a={work}{times}"], *plots)
            for tool in ("loop", "pytest-benchmark")[: 1 + (condition is CONDITIONS[0])]:
                theirs(f"{condition.name}.{tool}.{times}.{turn}", condition, tool, times)


def overheads(turn: int) -> None:
    theirs(f"small.timeit.1.{turn}", SMALL, "timeit", 1)
    ours(f"small.benchbench.1.{turn}", SMALL, ["onnxruntime"], "--no-plots")
    ours(f"small.edit.1.{turn}", SMALL, ["onnxruntime", "openvino"], "--no-plots", "--against", "last")
    timed(f"small.imports.1.{turn}", [sys.executable, "-c", "import pandas, onnxruntime"])
    timed(f"small.help.1.{turn}", [*BENCHBENCH, "--help"])
    timed(f"small.pandas.1.{turn}", [sys.executable, "-c", "import pandas"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("--turns", type=int, default=8)
    parser.add_argument("--pyperf-turns", type=int, default=5, help="pyperf is slow, and sits out the rest")
    parser.add_argument("--only", choices=[condition.name for condition in CONDITIONS])
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)
    os.environ["BENCHBENCH_CACHE"] = os.path.abspath("cache")  # it starts with no knowledge of the machine
    conditions = [condition for condition in CONDITIONS if options.only in (None, condition.name)]
    for condition in (*conditions, SMALL):
        save_work(condition)
    for turn in range(options.turns):
        print(f"turn {turn + 1} of {options.turns}", file=sys.stderr)
        for condition in conditions:
            accuracy(turn, condition)
        overheads(turn)
        if turn < options.pyperf_turns and CONDITIONS[0] in conditions:
            times = (20, 22)[turn % 2]
            theirs(f"{CONDITIONS[0].name}.pyperf.{times}.{turn}", CONDITIONS[0], "pyperf", times)
    print(tables())


if __name__ == "__main__":
    main()
