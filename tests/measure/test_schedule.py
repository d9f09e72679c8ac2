"""The schedule, with real workers: who is loaded and awake when."""

import collections
import itertools
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from support import ABS, run, runtime, saved

import benchbench
from benchbench.machine import processes
from benchbench.measure import schedule, session

SIX = ABS.replace("[4, 8]", "[1, 2, 3, 4, 5, 6]")
NOTE_WAKES = """
    if time.monotonic() - last[0] > 0.003 or len(calls) == 1:
        print(x.size, os.getpid(), file=open("wakes", "a"))
    last[0] = time.monotonic()
"""
NOTE_IMPORTS = "print(os.getpid(), file=open('imports', 'a'))\nlast = [0]\n"

pytestmark = pytest.mark.slow


def lines(name):
    return [line.split() for line in Path(name).read_text().splitlines()]


def test_rounds_go_over_all_cases_each_in_a_process_of_its_own():
    results = run(saved(SIX), runtime(NOTE_WAKES, top=NOTE_IMPORTS), repeat=20, warmup=None)
    samples = results.samples()
    assert samples.process.nunique() == 30 and set(samples.groupby(["pass", "round"]).case.nunique()) == {6}
    turns = [size for size, _ in itertools.groupby(size for size, _ in lines("wakes"))]
    assert min(collections.Counter(turns).values()) >= 15  # and not one stretch in each of the five passes
    assert len(lines("imports")) == (5 if processes.CAN_FORK else 30)


@pytest.mark.parametrize(
    "start",
    [
        "import concurrent.futures as f\nhelper = f.ThreadPoolExecutor(1)\nhelper.submit(int).result()\n"
        "ask = lambda: helper.submit(int).result()",
        "helper = subprocess.Popen([sys.executable, '-c', 'input()'], stdin=subprocess.PIPE)\n"
        "ask = lambda: os.waitpid(helper.pid, os.WNOHANG)",
    ],
    ids=["thread", "process"],
)
def test_a_runtime_that_starts_something_at_import_is_not_forked(start):
    results = run(saved(), runtime("ask()", top=NOTE_IMPORTS + start), repeat=2, timeout=10)
    assert [(e.status, e.samples) for e in results.estimates] == [("ok", 2)] * 2
    assert len(lines("imports")) == 4


def test_a_system_that_cannot_fork_measures_the_same(monkeypatch):
    monkeypatch.setattr(processes, "CAN_FORK", False)
    results = run(saved(), ["onnxruntime", runtime("time.sleep(0.002)")], repeat=3)
    assert [(e.status, e.processes) for e in results.estimates] == [("ok", 3)] * 4
    assert results.estimates[1].speedup < 0.5


@pytest.mark.parametrize("short_of", ["workers", "memory"])
def test_a_sweep_that_does_not_fit_is_dealt_into_blocks_anew_in_every_pass(monkeypatch, short_of):
    if short_of == "workers":
        monkeypatch.setattr(session, "_MOST_WORKERS", 2)
    else:
        monkeypatch.setattr(schedule, "_KEPT_FREE", 2)
        monkeypatch.setattr(session, "_STAGED_SHARE", 0)
    random.seed(0)
    body = """
        if len(calls) == 1:
            workers = [p for p in psutil.Process().parent().children() if "boot.py" in str(p.cmdline())]
            print(x.size, sum(os.path.exists(f"loaded-{p.pid}") for p in workers), file=open("loads", "a"))
            open(f"loaded-{os.getpid()}", "w").close()
    """
    results = run(saved(SIX), runtime(body, top="import psutil"), repeat=3, select="size=1,2,3,4")
    assert [(e.status, e.processes) for e in results.estimates] == [("ok", 3)] * 4
    loads = lines("loads")
    assert max(int(beside) for _, beside in loads) == (1 if short_of == "workers" else 0)
    orders = {tuple(size for size, _ in loads[at : at + 4]) for at in range(0, 12, 4)}
    assert len(orders) > 1 and all(len(set(order)) == 4 for order in orders)


def test_a_runtime_that_is_slow_after_a_wake_is_timed_once_it_has_settled():
    """The calls tell time by a clock of their own making, so no real speed is involved."""
    top = """
import signal
timing = next(module for name, module in sys.modules.items() if name.endswith("worker.timing"))
now, woken = [0.0], [0.0]
timing.perf_counter = lambda: now[0]
signal.signal(signal.SIGCONT, lambda *_: woken.__setitem__(0, now[0]))
"""
    body = "now[0] += 3e-4 if now[0] - woken[0] < (0.02 if x.size == 8 else 0.002) else 1e-4"
    quick, slow = run(saved(), runtime(body, top=top), repeat=5, warmup=None).estimates
    assert (quick.median_s, slow.median_s) == pytest.approx((1e-4, 1e-4))
    assert quick.settle_s == 0.004 and 0.02 <= slow.settle_s < 0.05


def test_an_output_that_goes_wrong_in_a_later_process_is_caught():
    body = "if len(calls) == 1: open('loads', 'a').write('x')\ny += os.path.getsize('loads') > 1"
    (e,) = run(saved(), runtime(body), select="size=3e6", repeat=3).estimates
    assert (e.status, e.median_s) == ("mismatch", None) and "3,000,000 of 3,000,000 values" in e.reason


def test_a_forest_is_converted_once(monkeypatch):
    converted = set()

    def look(*_):
        converted.update(
            (path.name, path.stat().st_mtime_ns) for path in Path().glob("benchbench-*/**/forest-*")
        )

    monkeypatch.setenv("TMPDIR", os.getcwd())
    monkeypatch.setattr("tempfile.tempdir", os.getcwd())
    select = ["trees=10", "features=4", "batch=1,8"]
    results = run("tree_ensemble", "treelite", select=select, repeat=2, progress=look)
    # No file is written twice. The two cases and the empty call have one each, and so have their two forests.
    assert results.exit_status() == 0 and len(converted) == len(dict(converted)) == 5


def test_samples_are_saved_while_a_block_loads_and_while_its_rounds_go_on(monkeypatch):
    """Each call notes how many samples a kill would have left at that moment."""
    monkeypatch.setattr(schedule, "_SAVE_EVERY_S", 0)
    seen = []

    def look(*_):
        if Path("r.parquet").exists():
            seen.append((len(lines("loads")), len(benchbench.load("r.parquet").samples())))

    body = "if len(calls) == 1: print(x.size, file=open('loads', 'a'))"
    run(saved(), runtime(body), repeat=15, output="r.parquet", progress=look)
    assert seen[0] == (1, 1)
    assert {samples for loads, samples in seen if loads == 2} >= set(range(2, 7))


def test_cpus_that_another_program_takes_are_noticed():
    cpu = max(os.sched_getaffinity(0))
    spin = f"import os\nos.sched_setaffinity(0, [{cpu}])\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", spin]) as other:
        try:
            body = "end = time.process_time() + 0.02\nwhile time.process_time() < end: pass"
            results = run(saved(), runtime(body), repeat=6, threads=1, cpus=str(cpu), select="size=4")
        finally:
            other.kill()
    assert "Other programs took the CPUs" in results.render()
