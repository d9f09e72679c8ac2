"""Exit 0 means that the question was answered, and nothing on the command line is dropped."""

import pytest
import typer.main
from support import ABS, job, run, runtime, said, saved
from synthetic import calm
from typer.testing import CliRunner

import benchbench
from benchbench import BenchbenchError
from benchbench.cli.commands import app


def invoke(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


def test_every_pair_counts():
    calm({"a": 1e-5, "b": 2.1e-5, "c": 1e-5, "d": 1e-5}, path="r.parquet")
    done = invoke("compare r.parquet --old a --new b --old c --new d")
    assert done.exit_code == 1 and "Regression: 2 slower, 2 same." in done.stdout
    assert "b against a" in done.stdout and "b is 2.1× slower than a" in said(done.stdout)
    assert len(benchbench.compare("r.parquet", old="a", new=["b", "c", "d"]).changes) == 6
    with pytest.raises(BenchbenchError, match="a --new for each --old"):
        invoke("compare r.parquet --old a --old c --new d")


def options_with_one_value():
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            if option.opts[0].startswith("-") and not option.multiple and not option.is_flag:
                yield name, option.opts[-1]


def test_no_repeated_option_is_dropped():
    options = list(options_with_one_value())
    assert len(options) > 50
    for name, flag in [*options]:
        with pytest.raises(BenchbenchError, match=f"{flag} is given 2 times"):
            invoke(f"{name} x {flag} 1 {flag} 2")
    with pytest.raises(BenchbenchError, match="--big is given 2 times"):
        invoke("run abs --big --no-big")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run abs --threshold 2%", "Add --against"),
        ("compare r.parquet r.parquet --plot-format svg", "Add -o DIR"),
        ("compare r.parquet r.parquet --select size=1,7", "no case has size=7"),
        ("tune abs --precision 1%", "Remove it"),
        ("keep one onnxruntime,arena=on|off", "it takes one runtime"),
    ],
)
def test_an_option_that_would_be_passed_over_is_refused(command, words):
    calm({"a": 1e-5}, path="r.parquet")
    with pytest.raises(BenchbenchError, match=words):
        invoke(command)


def test_an_option_that_another_overrides_is_named(caplog):
    job("abs", quick=True, big=True, threads=1, select="threads=1")
    assert "--big has no effect" in caplog.text and "--threads has no effect" in caplog.text


def test_a_partial_file_gives_no_verdict():
    whole, partial = calm({"a": 1e-5}), calm({"a": 1e-5}, partial=True)
    for sides in ((whole, partial), (partial, whole)):
        comparison = benchbench.compare(*sides)
        assert comparison.exit_status() == 3 and comparison.headline().startswith("No verdict")
    assert benchbench.compare(whole, whole).exit_status() == 0


def test_a_comparison_of_no_row_is_no_answer():
    comparison = benchbench.compare(
        calm({"a": 1e-5, "b": "unsupported", "c": "unsupported"}), old="b", new="c"
    )
    assert (comparison.exit_status(), comparison.exit_status(strict=True)) == (3, 3)
    assert benchbench.compare(calm({"a": 1e-5}), calm({"a": 1e-5}), metric="p95").exit_status() == 3


@pytest.mark.slow
def test_strict_wants_a_time_and_an_earlier_run():
    assert run(saved(), runtime("raise NotImplementedError")).exit_status(strict=True) == 3
    assert run(saved(), "numpy", against="last").exit_status() == 3


@pytest.mark.slow
def test_shards_of_different_builds_are_not_merged(write):
    saved(ABS), runtime(top="import helper")
    for number in (1, 2):
        write("helper.py", f"VERSION = {number}")
        run("small.toml", "mine.py", shard=f"{number}/2", output=f"{number}.parquet")
    with pytest.raises(BenchbenchError, match=r"different builds of 'mine.py' \(helper.py\)"):
        benchbench.merge(["1.parquet", "2.parquet"], "all.parquet")
