"""Small scenarios and runtimes, and short ways to run them."""

import contextlib
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import onnx
import psutil

import benchbench
from benchbench import models
from benchbench.options.settings import SweepOptions
from benchbench.planning.job import plan_job
from benchbench.scenario import scenario
from benchbench.scenario.cases import expand

ROOT = Path(__file__).parent.parent
DATA = Path(__file__).parent / "data"
ABS = """\
runtimes = ["onnxruntime"]

[model]
op = "Abs"

[inputs.X]
dtype = "float32"
shape = ["$size"]

[axes]
size = [4, 8]
"""


def runtime(body="pass", name="mine.py", top=""):
    """A runtime file for Abs. `body` runs in each call, with the input `x`, the output `y` and `calls`."""
    Path(name).write_text(
        f"import os, signal, subprocess, sys, time\nimport numpy as np\n{top}\n"
        "def load(model, threads):\n"
        "    calls = []\n"
        "    def run(feeds):\n"
        "        x = feeds['X']\n"
        "        y = np.abs(x)\n"
        "        calls.append(1)\n"
        f"{textwrap.indent(textwrap.dedent(body), ' ' * 8)}\n"
        "        return [y]\n"
        "    return run\n"
    )
    return name


def saved(text=ABS, name="small.toml"):
    Path(name).write_text(textwrap.dedent(text), "utf-8")
    return name


def model_file(graph, name="m.onnx", opset=18, external=False, **weights):
    """From a graph in ONNX's textual syntax."""
    head = f'<ir_version: 8, opset_import: ["": {opset}, "ai.onnx.ml": 2, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{head} {graph}")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, key) for key, v in weights.items())
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, name, save_as_external_data=external, location="weights")
    return name


def planned(*scenarios, **options):
    """The plans of a command's cases."""
    return [models.plan(one.case) for one in job(*scenarios, **options).cases]


def fed(*scenarios, **options):
    """What a runtime is given in the first case."""
    return {tensor.name: tensor.feed(0) for tensor in planned(*scenarios, **options)[0].inputs}


def run(scenarios, runtimes=None, **options):
    """One process, one sample and no warm-up, unless the test needs more."""
    least = {"repeat": 1, "warmup": 0, "plots": False}
    return benchbench.run(scenarios, runtimes=runtimes, **(least | options))


def job(*scenarios, **options):
    return plan_job(scenarios, [], SweepOptions(**options))


def said(text):
    """On one line, however it was wrapped."""
    return " ".join(text.split())


def statuses(results):
    return {(e.case, e.runtime): e.status for e in results.estimates}


def cases(text, tier=None, select=None):
    return expand(scenario.parse(textwrap.dedent(text), "s", "s.toml", Path.cwd()), tier, select)


def plans(text, **options):
    return [models.plan(case) for case in cases(text, **options)]


def built(plan):
    """The model and its feeds."""
    model = plan.build({t.name: t.values() for t in plan.inputs if t.constant})
    return model, {t.name: t.values() for t in plan.inputs if not t.constant}


def until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, "it did not happen in time"
        time.sleep(0.05)
    return found


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def samples_in(path):
    try:
        return sum(len(process_run.samples) for process_run in benchbench.load(path).recording.process_runs)
    except benchbench.BenchbenchError:
        return 0


@contextlib.contextmanager
def started(*arguments, module="benchbench", **options):
    """A command in the background."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()
