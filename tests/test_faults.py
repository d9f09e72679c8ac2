"""Runtimes that misbehave, and runs that are cut short."""

import os
import resource
import signal
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from support import ABS, gone, run, runtime, samples_in, saved, started, statuses, until

import benchbench
from benchbench import BenchbenchError

SLOW = "time.sleep(0.005)"
LONG = ["run", "small.toml", "--runtime", "mine.py", "-r", 40, "--no-plots", "-o", "r.parquet"]


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("os.kill(os.getpid(), signal.SIGFPE)", "error", "SIGFPE"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "error", "memory runs out"),
        ("os._exit(7)", "error", "status 7"),
        ("sys.exit(0)", "error", "SystemExit"),
        ("np.ones(2**55)", "error", "out of memory"),
        ("raise ValueError('no')", "error", "ValueError: no"),
        ("time.sleep(600)", "timeout", "--timeout"),
        ("while True: print('x' * 10**5)", "timeout", "xxx"),
    ],
)
def test_a_fault_costs_one_case_of_one_runtime(fault, status, words):
    mine = runtime(f"if x.size == 4:\n    print('last words')\n    {fault}")
    results = run(saved(), ["numpy", mine], timeout=2, repeat=2)
    failed = results.estimates[1]
    assert list(statuses(results).values()) == ["ok", status, "ok", "ok"]
    assert words in failed.reason and ("last words" in failed.reason or words == "xxx")
    assert results.exit_status() == 3 and results.estimates[3].samples == 2


def test_what_a_runtime_prints_is_not_taken_for_results(cli):
    mine = runtime("os.write(1, b'{\\xff' * 10**5); sys.stderr.write('e' * 10**5)", top="print('{', end='')")
    done = cli("run", saved(), "--runtime", mine, "-r", 20, "--no-plots")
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
    results = run(saved(), ["onnxruntime", runtime(body, top=top)], repeat=5, threads=2)
    assert [e.reason for e in results.estimates] == [""] * 4


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_that_is_cut_short_opens_and_resumes(cli, sent):
    saved(), runtime(SLOW)
    with started(*LONG) as process:
        until(lambda: samples_in("r.parquet"))
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(sent)
        assert process.wait() == (-9 if sent == signal.SIGKILL else 130)
        assert "Traceback" not in process.stderr.read()
    until(lambda: all(map(gone, children)))
    before = benchbench.load("r.parquet").samples()
    assert 0 < len(before) < 80 and "partial" in cli("show", "r.parquet").stdout

    cli(*LONG, "--resume")
    after = pd.read_parquet("r.parquet")
    assert list(after.groupby("case").size()) == [40, 40] and set(before.seconds) <= set(after.seconds)
    assert not after.duplicated(["case", "process", "round"]).any()
    assert not benchbench.load("r.parquet").partial and not list(Path().glob("*.journal"))


def interrupt(*_):
    raise KeyboardInterrupt


def test_resume_refuses_another_sweep(monkeypatch):
    options = {"scenarios": saved(), "runtimes": runtime(), "repeat": 5, "output": "r.parquet"}
    with pytest.raises(KeyboardInterrupt):
        run(**options, progress=interrupt)
    kept = Path("r.parquet").read_bytes()

    def refused(words, **changes):
        with pytest.raises(BenchbenchError, match=words):
            run(**options | changes, resume=True)
        assert Path("r.parquet").read_bytes() == kept

    refused("runtimes changed", runtimes="numpy")
    refused("cases", select="size=4")
    with monkeypatch.context() as patch:
        patch.setenv("BENCHBENCH_HOST", "another")
        refused("machine")
    runtime(SLOW)
    refused("a runtime, model or input file, changed")
    saved(ABS.replace("float32", "float64"))
    refused("scenario 'small' changed")


def test_force_keeps_the_old_file_until_there_is_data():
    kept = run(saved(), output="r.parquet").path.read_bytes()
    runtime("open('called', 'w').close(); time.sleep(600)")
    with started(*LONG, "--force"):
        until(Path("called").exists)
    assert Path("r.parquet").read_bytes() == kept


def test_a_full_disk_keeps_what_was_measured(cli):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    saved(), runtime()
    arguments = [*LONG, "-r", 600]
    assert "--resume" in cli(*arguments, status=3, preexec_fn=little_room).stderr
    assert 0 < samples_in("r.parquet") < 1200
    cli(*arguments, "--resume")
    assert samples_in("r.parquet") == 1200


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


def test_a_suspension_gives_no_timeout_and_no_sample():
    """The runtime stops the command in the middle of a timed call, which then takes three seconds."""
    body = """
        if len(calls) == 3 and not os.path.exists("stopped"):
            open("stopped", "w").close()
            os.kill(os.getppid(), signal.SIGSTOP)
            time.sleep(3)
            os.kill(os.getppid(), signal.SIGCONT)
        time.sleep(0.001)
    """
    saved(), runtime(body)
    with started(*LONG, "--timeout", 2, "-w", 0) as process:
        assert process.wait() == 0
    samples = pd.read_parquet("r.parquet")
    assert Path("stopped").exists() and len(samples) == 80 and (samples.seconds * samples.calls).max() < 3


def test_a_second_run_waits_and_says_for_whom():
    saved(), runtime("open('called', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.01)")
    with started(*LONG, "-r", 1) as first:
        until(Path("called").exists)
        with started("run", "small.toml", "-r", 1, "--no-plots", "-o", "second.parquet") as second:
            assert f"process {first.pid}, running small" in second.stderr.readline()
            time.sleep(0.5)
            assert not os.path.exists("second.parquet")
            Path("go").touch()
            assert (first.wait(), second.wait()) == (0, 0)
