"""No command replaces or removes a file that benchbench did not write."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from support import ABS, ROOT, model_file, run, runtime, samples_in, saved, started, until
from synthetic import calm

import benchbench
from benchbench import BenchbenchError
from benchbench.common.writing import Folder

ONE = ABS.replace("[4, 8]", "[4]")
MINE = "written by the user"
TUNE = ["tune", "small.toml", "--runtime", "mine.py", "--threads", 1, "--no-plots", "-o", "r.parquet"]


@pytest.mark.slow
def test_tune_leaves_the_model_that_it_was_given(write):
    model = Path(model_file("g (float[4] X, float[4] B) => (float[4] Y) { Y = Add(X, B) }", "net/model.onnx"))
    before = model.read_bytes()
    write("net.toml", 'model.file = "net/model.onnx"\ninputs.B.constant = true')
    found = benchbench.tune(
        "net.toml", runtimes="onnxruntime", threads=1, repeat=1, output="net.parquet", plots=False, force=True
    )
    assert model.read_bytes() == before and "net/model-2.onnx" in found.python


@pytest.mark.slow
def test_tune_saves_on_ctrl_c_and_one_that_waited_does_not_replace_it():
    saved(ONE), runtime("time.sleep(0.01)")
    with started(*TUNE) as first:
        until(Path("r.parquet").exists)
        os.rename("r.parquet", "aside.parquet")  # as it is when both start at one moment
        first.send_signal(signal.SIGSTOP)
        with started(*TUNE) as second:
            assert "Waiting" in second.stderr.readline()
            first.send_signal(signal.SIGCONT)
            until(lambda: samples_in("r.parquet"))
            first.send_signal(signal.SIGINT)
            assert (first.wait(), second.wait()) == (130, 2)
            assert "r.parquet exists" in second.stderr.read()
    assert samples_in("r.parquet") and benchbench.load("r.parquet").partial


@pytest.mark.slow
@pytest.mark.parametrize("name", ["index.html", "s.lines.png"])
def test_report_redraws_its_own_files_and_no_others(name):
    calm({"a": 1e-5}, path="r.parquet")
    benchbench.report("r.parquet")
    calm({"a": 2e-5}, path="r.parquet")
    benchbench.report("r.parquet")
    Path("r", name).write_text(MINE)
    with pytest.raises(BenchbenchError, match=f"{name} exists.*--force"):
        benchbench.report("r.parquet")
    assert Path("r", name).read_text() == MINE
    assert Path("r", name) in benchbench.report("r.parquet", force=True).files


def test_the_plots_in_a_clone_are_known_as_benchbench_s():
    shutil.copytree(ROOT / "results", "results")
    plots = list(Path("results").glob("*/*.png"))
    assert plots and all(Folder(plot.parent).is_own(plot.name) for plot in plots)


@pytest.mark.slow
def test_check_compare_and_run_leave_the_user_s_files(write, caplog):
    options = {"runtimes": "numpy", "output": "out"}
    benchbench.check(saved(ONE), **options)
    (output,) = Path("out").glob("*.npy")
    output.write_text(MINE)
    with pytest.raises(BenchbenchError, match="--force"):
        benchbench.check("small.toml", **options)
    plot = write("out/s.change-in-time.png", MINE)
    with pytest.raises(BenchbenchError, match="--force"):
        benchbench.compare(calm({"a": 1e-5}), calm({"a": 2e-5})).save_plots("out")
    drawn = write("r/small.dots.png", MINE)
    run("small.toml", "numpy", output="r.parquet", plots=True)
    assert "No plots were written" in caplog.text
    assert [Path(one).read_text() for one in (output, plot, drawn)] == [MINE] * 3


def test_a_run_takes_neither_the_user_s_journal_nor_its_own_model(write):
    write("r.parquet.journal", MINE)
    with pytest.raises(BenchbenchError, match="journal exists"):
        run(saved(), output="r.parquet")
    with pytest.raises(BenchbenchError, match="reads that file"):
        run(model_file("g (float[4] X) => (float[4] Y) { Y = Abs(X) }"), output="m.onnx", force=True)


def test_bisect_refuses_the_user_s_report_before_it_starts(cli, write):
    write("report.md", MINE)
    done = cli("bisect", saved(), "--good", "1.0", "--bad", "2.0", "-o", "report.md", status=2)
    assert "report.md exists" in done.stderr and Path("report.md").read_text() == MINE


@pytest.mark.slow
def test_clearing_the_cache_leaves_named_builds_and_the_user_s_files(write, monkeypatch):
    monkeypatch.setenv("BENCHBENCH_CACHE", ".")
    names = ["builds/notes.json", "builds/files/a.so", "compiled/a.so", "environments/my-old-env/python"]
    others = [write(name, MINE) for name in names]
    benchbench.keep("best", runtime())
    os.remove("mine.py")
    assert "Named builds stay" in benchbench.cache("clear").render()
    assert all(map(os.path.exists, others))
    assert run(saved(ONE), "kept:best").estimates[0].status == "ok"
