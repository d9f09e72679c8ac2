"""What `--against last` finds, and what `compare --rerun` runs."""

import json
from pathlib import Path

import pytest
import synthetic
from kernels import build, one_case, runtime_file, tags
from support import run, said, saved

import benchbench
from benchbench import BenchbenchError
from benchbench.planning.earlier_builds import runtime_for
from benchbench.results.metadata import CodeRecord

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("exact_clock")]

SLEEPS = "time.sleep(library.tag() / 2000)"


def test_last_passes_over_a_run_with_no_time_and_is_found_for_each_case():
    build(1), runtime_file(calling=SLEEPS), one_case()
    build(2), one_case(select="size=8")
    runtime_file(calling="return [feeds['X'] + 9]")
    assert run(saved(), "mine=mine.py").exit_status() == 1
    build(48), runtime_file(calling=SLEEPS)
    results = run(saved(), "mine=mine.py", against="last", repeat=3, output="new.parquet")
    assert [(c.verdict, c.method) for c in results.comparison.changes] == [("slower", "paired")] * 2
    raced = {
        (process_run.case, process_run.setup.settings["tag"])
        for process_run in results.recording.process_runs
        if process_run.setup.earlier_build_of
    }
    assert raced == {("size=4", 1), ("size=8", 2)} and results.exit_status() == 1
    assert len(json.loads(benchbench.show("new.parquet", format="json"))) == 2


def test_an_unchanged_build_is_a_note_and_is_not_raced(exact_clock):
    build(1), runtime_file(calling="time.sleep(0.001)"), one_case()
    results = one_case(against="last")
    assert tags(results) == ({1}, set())
    text = said(results.comparison.render())
    assert "Unchanged: mine." in text and "build it, and run again" in text and "quieter" not in text


def test_a_resumed_run_is_not_compared_with_its_own_start():
    def interrupt(*_):
        if benchbench.load("r.parquet").recording.process_runs:
            raise KeyboardInterrupt

    build(1), runtime_file(), one_case(tag="before")
    build(2)
    options = {"against": "last", "repeat": 3, "output": "r.parquet"}
    with pytest.raises(KeyboardInterrupt):
        one_case(**options, progress=interrupt)
    results = one_case(**options, resume=True)
    assert results.comparison.old == "before" and tags(results) == ({2}, {1})
    assert len(results.recording.process_runs) == 6


def test_relative_to(cli):
    runtimes = ["numpy", f"mine={runtime_file()}"]
    build(1), one_case(runtimes)
    build(2)
    results = one_case(runtimes, against="last", relative_to="numpy")
    assert {change.method for change in results.comparison.changes} == {"relative"}
    with pytest.raises(BenchbenchError, match="--relative-to: unknown value 'nunpy'"):
        one_case(runtimes, against="last", relative_to="nunpy")


def test_rerun_races_what_the_cache_holds_and_nothing_that_a_file_names(cli):
    runtime_file(calling=SLEEPS)
    for name, tag in (("old", 1), ("new", 24)):
        build(tag), one_case(output=f"{name}.parquet")
    Path("libk.so").unlink(), Path("mine.py").write_text("open('ran', 'w')")
    assert "--rerun" in benchbench.compare("old.parquet", "new.parquet").render()
    done = cli("compare", "old.parquet", "new.parquet", "--rerun", "--format", "json", status=1)
    assert [(row["method"], row["verdict"]) for row in json.loads(done.stdout)] == [("paired", "slower")]

    benchbench.cache("clear")
    comparison = benchbench.compare("old.parquet", "new.parquet", rerun=True)
    assert comparison.changes[0].method == "separate" and "could not be raced" in comparison.render()
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("spec", "is_run"),
    [
        ("old=onnxruntime", True),
        ("onnxruntime==1.20.1,optimize=off", True),
        ("onnxruntime@python", False),
        ("onnxruntime,custom_ops=evil", False),
        ("onnxruntime,package=evil", False),
        ("onnxruntime,session.optimized_model_filepath=x", False),
        ("evil.py==1.0,package=onnxruntime", False),
    ],
)
def test_without_the_cache_only_a_plain_release_of_a_built_in_runtime_is_run(spec, is_run):
    recording = synthetic.calm({"a": 1e-5}).recording
    recording.metadata.scenarios["s"].runtimes["a"] = spec
    recording.metadata.machines["m"].code = {"s": {"a": CodeRecord(releases={"onnxruntime": "1.20.1"})}}
    runtime = runtime_for(recording.process_runs[0], recording.metadata, "old")
    assert (runtime.what, runtime.version) == (("onnxruntime", "1.20.1") if is_run else ("", None))


READS = "library = type('Tuning', (), {{'tag': staticmethod(lambda: TAG)}})\nTAG = int({})"


@pytest.mark.parametrize(
    "reading", ["Path(__file__).with_name('tuning.json').read_text()", "open('tun' + 'ing.json').read()"]
)
def test_the_earlier_build_gets_its_earlier_data(reading, write):
    runtime_file(READS.format(reading), calling=SLEEPS), write("tuning.json", "1"), one_case()
    runtime_file(READS.format(reading) + " # touched up", calling=SLEEPS), write("tuning.json", "9")
    results = one_case(against="last", repeat=3)
    assert tags(results) == ({9}, {1})
    assert [(c.verdict, c.method) for c in results.comparison.changes] == [("slower", "paired")]


def test_data_that_native_code_reads_is_part_of_a_build_that_is_then_not_raced(write):
    reading = 'int tag(void) { int n; fscanf(fopen("tuning.txt", "r"), "%d", &n); return n; }'
    build(0, source=f"#include <stdio.h>\n{reading}"), runtime_file(calling=SLEEPS)
    write("tuning.txt", "1"), one_case(repeat=3), write("tuning.txt", "20")
    results = one_case(against="last", repeat=3)
    (change,) = results.comparison.changes
    assert tags(results) == ({20}, set()) and change.method == "separate" and change.ratio > 3
    assert any("could not be raced" in note and "tuning.txt" in note for note in results.comparison.notes)


def test_a_log_that_a_runtime_writes_is_no_part_of_its_build():
    build(1), runtime_file(calling="open('calls.log', 'a').write(str(len(open('calls.log').read())))")
    assert len({one_case(repeat=2).estimates[0].build for _ in range(2)}) == 1


def test_last_goes_by_a_run_s_own_date():
    build(1), runtime_file(), one_case(tag="older", output="old.parquet"), one_case(tag="newer")
    Path("old.parquet").touch()
    assert one_case(against="last").comparison.old == "newer"
