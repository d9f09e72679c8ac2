"""A real Dask scheduler and workers, on loopback."""

import contextlib
import json
import os
import socket
import subprocess
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import psutil
import pytest
from support import ABS, run, runtime, samples_in, saved, started, until

import benchbench

SIX = ABS.replace("[4, 8]", "[1, 2, 3, 4, 5, 6]")
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def cluster(*hosts):
    """Yields the address, and the workers by process id. Workers of one name share a host's lock."""
    with contextlib.ExitStack() as stack:
        options = [*LOOPBACK, "--port", 0, "--scheduler-file", "scheduler.json"]
        stack.enter_context(started("scheduler", *options, module="dask", **QUIET))
        text = until(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text())
        address, workers = json.loads(text)["address"], {}
        for number, host in enumerate(hosts):
            Path(f"worker{number}").mkdir()
            env = os.environ | {"BENCHBENCH_HOST": host, "BENCHBENCH_LOCK": os.path.abspath(f"{host}.lock")}
            options = [*LOOPBACK, "--no-nanny", "--nthreads", 1, "--local-directory", "."]
            worker = started(
                "worker", address, *options, module="dask", env=env, cwd=f"worker{number}", **QUIET
            )
            process = stack.enter_context(worker)
            workers[process.pid] = process
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(len(hosts), timeout=120)
        yield address, workers


def arguments(address):
    options = ["-r", 2, "-w", 0, "--no-plots", "-o", "r.parquet", "--scheduler", address]
    return ["run", "small.toml", "--runtime", "mine.py", "--runtime", "numpy", *options]


def assert_each_case_once():
    samples = pd.read_parquet("r.parquet")
    assert set(samples.status) == {"ok"} and list(samples.groupby(["case", "runtime"]).size()) == [2] * 12
    assert set(samples.groupby("case").machine.nunique()) == {1}
    assert not benchbench.load("r.parquet").partial


def test_a_worker_that_is_killed_costs_no_case(tmp_path):
    victim = tmp_path / "victim"
    body = f"""
        if x.size == 3 and not os.path.exists({str(victim)!r}):
            open({str(victim)!r}, "w").write(str(os.getppid()))
            time.sleep(600)
    """
    saved(SIX), runtime(body)
    with cluster("one", "two") as (address, workers), started(*arguments(address)) as client:
        workers[int(until(lambda: victim.exists() and victim.read_text()))].kill()
        assert client.wait(200) == 0, client.stderr.read()
    assert_each_case_once()


def test_a_lost_client_resumes_and_one_host_measures_one_thing_at_a_time(cli, tmp_path):
    body = f"print(os.getppid(), x.size, file=open({str(tmp_path / 'calls')!r}, 'a')); time.sleep(0.005)"
    saved(SIX), runtime(body)
    with cluster("one", "one") as (address, _):
        with started(*arguments(address)):
            until(lambda: samples_in("r.parquet"))
        before = benchbench.load("r.parquet")
        assert before.partial
        cli(*arguments(address), "--resume")
    assert_each_case_once()
    assert set(before.samples().seconds) < set(pd.read_parquet("r.parquet").seconds)
    calls = Path("calls").read_text().splitlines()
    turns = [call for call, previous in zip(calls, ["", *calls], strict=False) if call != previous]
    assert len({turn.split()[0] for turn in turns}) == 2 and len(turns) <= 9  # 6 cases, and the lost ones


def test_a_lost_scheduler_gets_one_message_and_exit_3():
    saved(SIX), runtime("time.sleep(0.02)")
    with cluster("a") as (address, _), started(*arguments(address)) as process:
        until(lambda: samples_in("r.parquet"))
        next(child for child in psutil.Process().children() if "scheduler" in child.cmdline()).kill()
        errors = process.communicate(timeout=100)[1]
    assert process.returncode == 3 and "was lost" in errors and "Traceback" not in errors
    assert benchbench.load("r.parquet").partial


def test_each_host_gets_every_case_and_its_own_copy_of_the_files(write, monkeypatch):
    """Dask's nanny sets the allocator's variable, which must not reach a runtime."""
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    np.save("x.npy", np.ones(8, np.float32))
    saved(ABS.replace("[axes]", 'file = "x.npy"\n[axes]'))
    is_copy = "assert 'worker' in os.path.relpath(__file__, '..')"
    runtime(top=f"{is_copy}\nassert 'MALLOC_TRIM_THRESHOLD_' not in os.environ")
    write("include/abs.h", "#define ABS __builtin_fabsf")
    write("k.c", '#include "abs.h"\nvoid k(float *x, float *y, long n) { while (n--) y[n] = ABS(x[n]); }')
    with cluster("one", "two") as (address, _):
        results = run("small.toml", ["mine.py", "k.c,flags=-Iinclude"], scheduler=address, each_host=True)
    names = [(e.case, results.footer.machines[e.machine].name, e.status) for e in results.estimates]
    assert names == [(f"size={size}", host, "ok") for size in (4, 8) for host in ("one", "one", "two", "two")]
    titles = {axes.get_title("left").partition(":")[0] for axes in results.figures()["small.lines"].axes}
    assert titles >= {"machine = one", "machine = two"}


@pytest.mark.parametrize("listening", [False, True])
def test_a_scheduler_that_does_not_answer(cli, listening, monkeypatch):
    monkeypatch.setattr("benchbench.cluster.connection._CONNECT_S", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        done = cli("run", saved(), "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}", status=2)
    assert "no Dask scheduler answered" in done.stderr and done.stderr.count("\n") == 1
