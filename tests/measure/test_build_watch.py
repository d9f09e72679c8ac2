"""The samples of two builds are never pooled."""

import shutil
from pathlib import Path

import pytest
from kernels import build, one_case, runtime_file, tags
from support import run, saved

import benchbench
from benchbench import BenchbenchError

pytestmark = pytest.mark.slow

AT_IMPORT, IN_LOAD = {}, {"top": "", "loading": "library = ctypes.CDLL('./libk.so')"}


def once_it_has_samples(action):
    """A progress callback."""
    done = []

    def progress(*_):
        if not done and Path("r.parquet").exists() and benchbench.load("r.parquet").recording.process_runs:
            done.append(action())

    return progress


@pytest.mark.parametrize("file", [AT_IMPORT, IN_LOAD], ids=["at import", "in load"])
def test_a_rebuild_stops_the_run_and_only_the_old_build_can_finish_it(file):
    build(1), shutil.copy("libk.so", "first.so"), runtime_file(**file)
    options = {"output": "r.parquet", "repeat": 4}
    with pytest.raises(BenchbenchError, match=r"build of 'mine' changed \(libk.so\) during") as stopped:
        one_case(**options, progress=once_it_has_samples(lambda: build(2)))
    assert stopped.value.exit_status == 3 and tags(benchbench.load("r.parquet")) == ({1}, set())
    with pytest.raises(BenchbenchError, match=r"--resume: the build of 'mine' changed") as refused:
        one_case(**options, resume=True)
    assert refused.value.exit_status == 2
    Path("first.so").replace("libk.so")
    assert one_case(**options, resume=True).estimates[0].samples == 4


def test_a_library_that_is_written_over_while_it_runs_loses_its_samples():
    """The kernel's code is the same, so the worker lives on."""
    build(1), runtime_file()

    def append():
        with open("libk.so", "ab") as file:
            file.write(b"more")

    with pytest.raises(BenchbenchError, match="changed"):
        one_case(output="r.parquet", repeat=2, progress=once_it_has_samples(append))
    assert benchbench.load("r.parquet").estimates[0].samples == 1


@pytest.mark.parametrize(
    "path", ["f'./libk{os.getpid()}.so'", "'./libk.so'"], ids=["anywhere", "in one place"]
)
def test_a_runtime_may_compile_a_library_for_each_case(path):
    loading = f"""source = f"int tag(void) {{{{ return {{sum(model)}}; }}}}"
subprocess.run(["cc", "-shared", "-x", "c", "-", "-o", {path}], input=source, text=True, check=True)
library = ctypes.CDLL({path})"""
    results = run(saved(), runtime_file("", loading), repeat=2)
    assert [e.samples for e in results.estimates] == [2, 2] and len({e.build for e in results.estimates}) == 2
