"""Nothing is lost, and no message claims a save that did not happen."""

import os
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest
from support import ABS, gone, model_file, run, runtime, saved, started, statuses, until
from synthetic import calm

import benchbench
from benchbench import BenchbenchError

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("fault", "status"), [("raise ValueError", 3), ("raise NotImplementedError", 0)])
def test_force_keeps_the_old_file_if_nothing_was_timed(cli, fault, status):
    kept = run(saved(), output="r.parquet").path.read_bytes()
    done = cli("run", "small.toml", "--runtime", runtime(fault), "-o", "r.parquet", "--force", status=status)
    assert Path("r.parquet").read_bytes() == kept
    assert "r.parquet was left as it was" in done.stderr and "Results:" not in done.stderr


def test_an_output_folder_that_is_removed_is_made_again():
    results = run(saved(), repeat=3, output="out/r.parquet", progress=lambda *_: shutil.rmtree("out", True))
    assert results.is_saved and [e.samples for e in benchbench.load("out/r.parquet").estimates] == [3, 3]


def test_a_worker_that_fails_to_start_once_costs_one_process_run():
    top = "with open('starts', 'a') as file: print(file=file)\nassert os.path.getsize('starts') != 3"
    results = run(saved(), runtime(top=top), repeat=5)
    assert [(e.status, e.samples) for e in results.estimates] == [("ok", 5)] * 2
    assert os.path.getsize("starts") > 3


def test_a_runtime_that_never_starts_again_fails():
    top = "with open('starts', 'a') as file: print(file=file)\nassert os.path.getsize('starts') < 3"
    assert set(statuses(run(saved(), runtime(top=top), repeat=5)).values()) == {"error"}


def test_a_model_that_is_written_again_stops_the_run():
    graph = "g (float[4] X) => (float[4] Y) {{ Y = {}(X) }}"

    def rewrite(*_):
        if Path("r.parquet.journal").stat().st_size > 100:
            model_file(graph.format("Exp"))

    with pytest.raises(BenchbenchError, match=r"m\.onnx changed during the run") as stop:
        run(model_file(graph.format("Abs")), "onnxruntime", repeat=5, output="r.parquet", progress=rewrite)
    assert stop.value.exit_status == 3 and len(benchbench.load("r.parquet").recording.process_runs) == 1


def test_a_model_that_is_written_again_unchanged_does_not():
    graph = "g (float[4] X) => (float[4] Y) { Y = Abs(X) }"
    assert (
        run(model_file(graph), "onnxruntime", repeat=2, progress=lambda *_: model_file(graph)).exit_status()
        == 0
    )


def test_the_home_folder_is_in_no_part_of_the_results(tmp_path, monkeypatch, write):
    monkeypatch.setenv("HOME", str(tmp_path))
    model = Path(model_file("g (float[4] X) => (float[4] Y) { Y = Abs(X) }")).absolute()
    write(
        "mine.py",
        """
        import pathlib
        def load(model, threads):
            run = lambda feeds: [abs(feeds["X"])]
            run.describe = lambda: {"paths": {"all": [pathlib.Path.home() / "lib"]}}
            return run
        """,
    )
    results = run(saved("model.file = '$m'\naxes.m = ['x']"), "mine.py", select=f"m={model}", tag=str(model))
    assert results.estimates[0].case == "m=~/m.onnx" and results.estimates[0].status == "ok"
    table = pq.read_table(results.path)
    assert str(tmp_path) not in f"{table.to_pydict()}{table.schema.metadata}"


def test_outputs_go_where_a_shell_user_means(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    cli("run", saved(), "-r", 1, "--no-plots", "-o", "fresh/")
    (first,) = Path("fresh").glob("small-*.parquet")
    cli("run", "small.toml", "-r", 1, "--no-plots", "--output=~/x.parquet")
    cli("report", first, "--output=~/page")
    cli("new", "--copy", "abs", "-o", "scenarios/")
    assert all(map(os.path.isfile, ("home/x.parquet", "home/page/index.html", "scenarios/abs.toml")))
    assert not Path("~").exists()


def test_the_next_run_clears_up_after_one_that_was_killed_with_its_watchdog(tmp_path, monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    saved(), runtime("open('called', 'w').close(); time.sleep(600)")
    with started("run", "small.toml", "--runtime", "mine.py") as process:
        until(Path("called").exists)
        family = psutil.Process(process.pid).children()
        next(child for child in family if "watchdog.py" in str(child.cmdline())).kill()
    assert list(Path("scratch").glob("benchbench-*"))
    run("small.toml")
    assert not list(Path("scratch").glob("benchbench-*"))
    until(lambda: all(map(gone, family)), 10)


def test_the_order_of_rows_means_nothing():
    before = calm({"a": 1e-5, "b": 2e-5}, path="r.parquet").estimates
    pq.write_table(pq.read_table("r.parquet").sort_by("seconds"), "sorted.parquet", row_group_size=50)
    after = benchbench.load("sorted.parquet").estimates
    assert [(e.processes, e.median_s, e.high_s) for e in after] == [
        (e.processes, pytest.approx(e.median_s), pytest.approx(e.high_s)) for e in before
    ]
    pd.read_parquet("r.parquet").query("runtime == 'a'").to_parquet("filtered.parquet")
    with pytest.raises(BenchbenchError, match="not its metadata, which pandas drops"):
        benchbench.load("filtered.parquet")


def test_a_runtime_may_fork_or_spawn(write):
    write(
        "forks.py", "import os\ndef load(model, threads):\n    os.fork()\n    return lambda f: [abs(f['X'])]"
    )
    write(
        "spawns.py",
        """
        import multiprocessing
        def kernel(x):
            return abs(x)
        def load(model, threads):
            pool = multiprocessing.get_context("spawn").Pool(1)
            return lambda feeds: [pool.apply(kernel, (feeds["X"],))]
        """,
    )
    results = run(saved(ABS), ["forks.py", "spawns.py"], select="size=4", timeout=20, repeat=2)
    # The pool's own threads take enough of a call to be flagged, if its turn is long enough to tell.
    assert [(e.status, set(e.flags) - {"more threads"}) for e in results.estimates] == [("ok", set())] * 2
