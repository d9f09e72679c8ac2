"""Runs that are cut short, and resumed."""

import resource
import signal
from pathlib import Path

import pandas as pd
import psutil
import pytest
from support import ABS, DATA, gone, run, runtime, samples_in, saved, started, until

import benchbench
from benchbench import BenchbenchError
from benchbench.results import store

SLOW = "time.sleep(0.005)"
LONG = ["run", "small.toml", "--runtime", "mine.py", "-r", 40, "--no-plots", "-o", "r.parquet"]

pytestmark = pytest.mark.slow


def interrupt(*_):
    raise KeyboardInterrupt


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


def test_a_full_disk_keeps_what_was_measured(cli, real_cli):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    saved(), runtime()
    arguments = [*(600 if word == 40 else word for word in LONG), "-w", 0]
    assert "--resume" in real_cli(*arguments, status=3, preexec_fn=little_room).stderr
    assert 0 < samples_in("r.parquet") < 1200
    cli(*arguments, "--resume")
    assert samples_in("r.parquet") == 1200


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


def test_a_run_of_the_first_format_is_not_finished_by_another_method():
    old = benchbench.load(DATA / "format-1.parquet").recording
    old.metadata.partial = True
    store.write(old, Path("r.parquet"))
    with pytest.raises(BenchbenchError, match="measured by another method"):
        run("abs", output="r.parquet", resume=True)
