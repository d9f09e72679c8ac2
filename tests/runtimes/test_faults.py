"""Runtimes that misbehave."""

from pathlib import Path

import psutil
import pytest
from support import ABS, gone, run, runtime, saved, started, statuses, until

LONG = ["run", "small.toml", "--runtime", "mine.py", "-r", 40, "--no-plots", "-o", "r.parquet"]

pytestmark = pytest.mark.slow


FAULTS = [
    ("os.kill(os.getpid(), signal.SIGFPE)", "error", "SIGFPE"),
    ("os.kill(os.getpid(), signal.SIGKILL)", "error", "memory runs out"),
    ("os._exit(7)", "error", "status 7"),
    ("sys.exit(0)", "error", "SystemExit"),
    ("np.ones(2**55)", "error", "out of memory"),
    ("raise ValueError('no')", "error", "ValueError: no"),
    ("time.sleep(600)", "timeout", "--timeout"),
    ("while True: print('x' * 10**5)", "timeout", "xxx"),
]


def test_a_fault_costs_one_case_of_one_runtime():
    """Each size has a fault of its own, but for the last."""
    body = "".join(
        f"if x.size == {size}:\n    print('last words')\n    {fault}\n"
        for size, (fault, *_) in enumerate(FAULTS, 1)
    )
    sizes = list(range(1, len(FAULTS) + 2))
    results = run(saved(ABS.replace("[4, 8]", str(sizes))), ["numpy", runtime(body)], timeout=2, repeat=2)
    rivals, (*failed, sound) = results.estimates[::2], results.estimates[1::2]
    for e, (_, status, words) in zip(failed, FAULTS, strict=True):
        assert e.status == status and words in e.in_full.reason
        assert "last words" in e.in_full.reason or words == "xxx"
    assert {(e.status, e.samples) for e in [*rivals, sound]} == {("ok", 2)} and results.exit_status() == 3


def test_what_a_runtime_prints_is_not_taken_for_results(real_cli):
    mine = runtime("os.write(1, b'{\\xff' * 10**5); sys.stderr.write('e' * 10**5)", top="print('{', end='')")
    done = real_cli("run", saved(), "--runtime", mine, "-r", 3, "--no-plots")
    assert len(done.stdout + done.stderr) < 2000 and "size=8" in done.stdout


def test_a_wrong_output_wins_over_a_crash():
    assert run(saved(), runtime("y += 1\nassert x.size == 4")).exit_status() == 1


def test_a_listed_runtime_that_fails_to_import_is_an_error():
    results = run(saved(ABS.replace('"onnxruntime"', f'"numpy", "{runtime(top="import absent")}"')))
    assert list(statuses(results).values()) == ["ok", "error"] * 2 and results.exit_status() == 3


def test_an_index_out_of_range_points_at_the_input():
    text = """
        [model]
        op = "Gather"
        [inputs]
        data = { dtype = "float32", shape = [5] }
        indices = { dtype = "int64", values = [7] }
    """
    e = run(saved(text), "onnxruntime").estimates[0]
    assert e.status == "error" and "[inputs.indices]" in e.reason


def test_idle_workers_are_paused_with_their_threads():
    top = "import psutil\nfrom pathlib import Path"
    body = """
        others = [p for p in psutil.Process().parent().children() if "boot.py" in str(p.cmdline())]
        assert len(others) > 1 and [p.pid for p in others if p.status() != "stopped"] == [os.getpid()]
    """
    results = run(saved(), ["onnxruntime", runtime(body, top=top)], repeat=2, threads=2)
    assert [e.reason for e in results.estimates] == [""] * 4


@pytest.mark.parametrize("kill_the_parent", [False, True])
def test_no_process_is_left(kill_the_parent):
    body = """
        sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
        subprocess.Popen(sleeper), subprocess.Popen(sleeper, start_new_session=True)
        open("hanging", "w").close()
        time.sleep(600)
    """
    saved(), runtime(body)
    limit = 600 if kill_the_parent else 2
    with started(*LONG, "--runtime", "numpy", "--select", "size=4", "--timeout", limit) as process:
        until(Path("hanging").exists)
        family = psutil.Process(process.pid).children(recursive=True)
        assert len(family) >= 5 and "stopped" in [member.status() for member in family]
        if kill_the_parent:
            process.kill()
        assert process.wait() == (-9 if kill_the_parent else 3)
    until(lambda: all(map(gone, family)), 10)
