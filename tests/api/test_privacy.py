"""The cache is its owner's alone, and nothing that is shared holds a secret or lets one be guessed."""

import hashlib
import json
import os
import shlex
from pathlib import Path

import pyarrow
import pytest
from support import DATA, run, runtime, said, saved

import benchbench
from benchbench.common.writing import Folder

TEXT = 'runtimes = ["onnxruntime"]\nmodel.op = "Identity"\ninputs.X = { dtype = "string", shape = [1] }\n'
WEIGHTS = [31337.25 + number for number in range(9)]


@pytest.fixture
def new_cache(monkeypatch, tmp_path):
    def new_cache(name):
        monkeypatch.setenv("BENCHBENCH_CACHE", str(tmp_path / name))
        return tmp_path / name

    return new_cache


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="it reads permission bits")
def test_a_private_file_stays_private(new_cache):
    cache = new_cache("cache")
    (cache / "builds").mkdir(0o755, parents=True)  # as an earlier release left it
    Path("password").write_text("1234"), Path("password").chmod(0o600)
    runtime(top="open('password').read()")
    first = run(saved(), "mine.py", select="size=4")
    assert not any(folder.stat().st_mode & 0o077 for folder in (cache, *cache.iterdir()))
    assert hashlib.sha256(b"1234").hexdigest()[:8] not in first.footer.model_dump_json()
    Path("password").write_text("4321")
    assert run(saved(), "mine.py", select="size=4", against="last").comparison.changes[0].method == "paired"


@pytest.mark.slow
def test_commands_tokens_and_weights_are_left_out(write):
    write("mine.py", "def load(model, threads, **_): return lambda feeds: [feeds['X']]")
    graph = f"g (float[9] X) => (float[9] Y) <float[9] W = {{{str(WEIGHTS)[1:-1]}}}> {{ Y = Min(X, W) }}"
    text = f'model.text = "{graph}"\ninputs.X.values = {WEIGHTS}\nbuild.command = "TOKEN=sesame true"'
    results = run(saved(text), "mine.py,tokenId=123456789,max_tokens=128")
    shared = (
        results.footer.model_dump_json()
        + results.render("markdown")
        + benchbench.report(results).page.read_text()
    )
    assert results.exit_status() == 0 and "max_tokens=128" in shared
    assert not any(secret in shared for secret in ("sesame", "123456789", "31337"))


@pytest.mark.slow
def test_a_hidden_value_cannot_be_guessed_and_equal_work_on_two_machines_compares(new_cache):
    def with_text(cache, text):
        new_cache(cache)
        return run(saved(TEXT), input=f"X={text}")

    here, other_here, there = with_text("a", "1234"), with_text("a", "4321"), with_text("b", "1234")
    works = [results.recording.process_runs[0].work for results in (here, other_here, there)]
    assert len({work.fingerprint for work in works}) == 1  # so a guess cannot be tested against it
    assert len({results.footer.command for results in (here, other_here, there)}) == 3
    assert benchbench.compare(here, other_here).counts() == {"incomparable": 1}
    across = benchbench.compare(here, there)
    assert across.changes[0].ratio and "only by its lengths" in said(across.render())
    with pytest.raises(benchbench.BenchbenchError, match="Put the value back"):
        run(saved(TEXT), input=shlex.split(here.footer.command)[4])


@pytest.mark.slow
def test_the_command_after_exit_3_runs_and_repeats_the_work(exact_clock, monkeypatch, write, cli):
    write(
        "in/mine.py",
        """
        import os, time
        def load(model, threads):
            return lambda feeds: [time.sleep(0.001 * len(os.environ.get("OMP_SCHEDULE", "a"))) or feeds["X"]]
    """,
    )
    given = {"runtimes": os.path.abspath("in/mine.py"), "input": "X=a secret"}
    old = run(saved(TEXT), **given)
    monkeypatch.setenv("OMP_SCHEDULE", "static")
    new = run(saved(TEXT), **given)
    monkeypatch.delenv("OMP_SCHEDULE")
    env, setting, name, *words = shlex.split(
        cli("compare", old.path, new.path, status=3).stdout.splitlines()[-1]
    )
    assert (env, setting, name) == ("env", "OMP_SCHEDULE=static", "benchbench")
    monkeypatch.setenv(*setting.split("="))
    (row,) = json.loads(cli(*words, "-r", "1", "--no-plots", "--format", "json", status=3).stdout)
    assert row["median_s"] == pytest.approx(0.006, rel=0.01)
    assert "incomparable" not in str(row["conclusion"]) and not row["conclusion"]["failures"]
    assert "secret" not in benchbench.compare(old, new).render("markdown")


def test_a_lack_of_memory_is_not_blamed_on_the_file(monkeypatch):
    def refuse(*_):
        raise pyarrow.ArrowMemoryError("malloc of size 64 failed")

    monkeypatch.setattr("benchbench.results.parquet.read", refuse)
    with pytest.raises(MemoryError):
        benchbench.load(DATA / "after.parquet")


def test_a_stray_byte_in_the_list_of_own_files_is_named():
    Folder("out").write("a.png", b"a")
    listed = Path("out/.benchbench-files")
    listed.write_bytes(b"\xff" + listed.read_bytes())
    with pytest.raises(benchbench.BenchbenchError, match=r"\.benchbench-files is damaged"):
        Folder("out").write("a.png", b"b")
    assert Folder("out", force=True).write("a.png", b"b").read_bytes() == b"b"
