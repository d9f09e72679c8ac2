"""However a command ends, it says so in one line, and exit 1 is only ever a verdict."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from support import DATA, saved

pytestmark = pytest.mark.slow


def with_fault(place, fault, *arguments, **options):
    """The command, with an exception raised where that module is imported."""
    code = f"""
import sys
class Trap:
    def find_spec(self, name, *_):
        if name == {place!r}:
            raise {fault}
sys.meta_path.insert(0, Trap())
from benchbench.cli import main
main()
"""
    return subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, **options
    )


@pytest.mark.parametrize("fault", ["KeyError('x')", "EOFError", "BrokenPipeError"])
def test_an_unexpected_error_gets_one_line_and_exit_3(fault):
    done = with_fault("benchbench.commands.load", fault, "show", DATA / "after.parquet")
    assert done.returncode == 3 and done.stderr.count("\n") == 1 and "BENCHBENCH_TRACEBACK=1" in done.stderr
    done = with_fault(
        "benchbench.commands.load", fault, "show", "x", env=os.environ | {"BENCHBENCH_TRACEBACK": "1"}
    )
    assert done.returncode == 3 and "Traceback" in done.stderr


@pytest.mark.parametrize("place", ["typer", "numpy"])
def test_ctrl_c_at_start_up(place):
    done = with_fault(place, "KeyboardInterrupt", "run", "abs")
    assert done.returncode == 130 and not done.stderr.strip()


@pytest.mark.parametrize(("new", "status"), [("before.parquet", 0), ("after.parquet", 1)])
def test_a_closed_pipe_changes_no_verdict(new, status):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "benchbench", "compare", DATA / "before.parquet", DATA / new]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")


def test_a_limit_on_memory_gets_one_message(real_cli):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))

    assert "ulimit -v" in real_cli("run", saved(), status=3, preexec_fn=limit).stderr


def test_a_name_that_is_not_utf_8_gets_one_message(real_cli):
    name = saved(name=os.fsdecode(b"gr\xf6\xdfe.toml"))
    assert "not UTF-8" in real_cli("run", name, status=2).stderr
    Path(os.fsdecode(b"\xe9t\xe9")).mkdir()
    Path(name).rename(os.fsdecode(b"\xe9t\xe9/a.toml"))
    real_cli("run", "a.toml", "-r", 1, "-o", os.fsdecode(b"\xe9.parquet"), cwd=os.fsdecode(b"\xe9t\xe9"))
