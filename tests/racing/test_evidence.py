"""A slower build never passes, whatever ordinary thing has happened to its repository."""

import json
import os
import random
import re
import subprocess
from pathlib import Path

import filelock
import psutil
import pytest
from repository import commit, git, write
from support import gone, run, runtime, said, saved, started, until

import benchbench

pytestmark = pytest.mark.slow

FAST, SLOW = 1000, 3000
HEAD = 'model.op = "Abs"\ninputs.X = { dtype = "float32", shape = [4] }\n'
SOURCE = """
#include <math.h>
#include <unistd.h>
#include {header}
void {name}(const float *x, float *y, long n) {{ usleep(PAUSE); while (n--) y[n] = fabsf(x[n]); }}
"""
MAKE = 'build.command = "make -s"'


@pytest.fixture(autouse=True)
def _in_a_repository(tmp_path, monkeypatch, exact_clock):
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir("repo")
    git("init", "--quiet")
    write(".gitignore", "*.so\n*.a\n*.o\nresults\n")


def kernel(path="k.c", name="k", header='"pause.h"'):
    write(path, SOURCE.format(name=name, header=header))


def pause(microseconds, path="pause.h"):
    write(path, f"#define PAUSE {microseconds}\n")


def scenario(*specs, more=""):
    write("s.toml", f"runtimes = {json.dumps(specs)}\n{HEAD}{more}\n")


def against(*specs):
    results = run("s.toml", list(specs), against="git:HEAD", repeat=3)
    return [str(change.verdict) for change in results.comparison.changes], results.exit_status()


def fast_commit(*specs, more="", header='"pause.h"'):
    kernel(header=header), pause(FAST), scenario(*specs, more=more)
    return commit()


def test_a_label_keeps_its_old_side_when_its_file_and_its_function_are_renamed():
    fast_commit("mine=k.c,function=k")
    os.remove("k.c"), kernel("abs.c", "absolute"), pause(SLOW), scenario("mine=abs.c,function=absolute")
    assert against() == (["slower"], 1)
    assert against("other=abs.c") == (["not compared"], 3)


def test_git_s_renames_are_followed_and_only_a_new_kernel_is_added():
    kernel("second.c"), fast_commit("k.c", "second.c")
    kernel("third.c", "third"), scenario("k.c", "second.c", "third.c")
    assert against() == (["same", "same", "added"], 0)
    git("mv", "k.c", "abs.c"), pause(SLOW), scenario("abs.c")
    assert against() == (["slower"], 1)


def test_a_renamed_runtime_file_does_not_stand_in_for_its_own_past():
    runtime("time.sleep(0.001)", "old.py"), scenario("numpy"), commit()
    os.remove("old.py"), runtime("time.sleep(0.003)", "new.py")
    assert against("new.py") == (["not compared"], 3)


def test_a_library_that_nothing_builds_and_an_old_side_that_is_wrong_give_no_verdict():
    kernel(), pause(FAST), scenario("mine=libk.so")
    write("k.c", Path("k.c").read_text().replace("fabsf(", "-fabsf(")), commit()
    kernel(), subprocess.run("cc -shared -fPIC k.c -o libk.so", shell=True, check=True)
    results = run("s.toml", ["mine", "k.c"], against="git:HEAD", repeat=3)
    of_library, of_source = results.comparison.changes
    assert "[build]" in of_library.reason and "mismatch" in of_source.reason and results.exit_status() == 3
    assert said(results.comparison.render()).count("was not compared") == 2
    assert json.loads(results.render("json"))[0]["conclusion"]["outcome"] == "no verdict"


def test_a_label_that_changed_between_two_runs_is_not_new():
    kernel(), pause(FAST), scenario("numpy", "k.c"), run("s.toml")
    kernel("abs.c"), scenario("numpy", "abs.c")
    assert run("s.toml", against="last").comparison.counts()["not compared"] == 1


@pytest.mark.parametrize("is_built", [False, True])
@pytest.mark.parametrize("way", ["flag", "variable", "link"])
def test_the_old_side_never_gets_today_s_header(way, is_built, monkeypatch):
    pause(FAST, "include/pause.h")
    flag = f"-I{os.path.abspath('include')}" if way == "flag" else "-I."
    if way == "variable":
        monkeypatch.setenv("CPATH", os.path.abspath("include"))
    if way == "link":
        os.symlink(os.path.abspath("include/pause.h"), "pause.h")
    kernel(header="<pause.h>")
    if is_built:
        scenario("mine=libk.so", more=f'build.command = "cc -shared -fPIC {flag} k.c -o libk.so"')
    else:
        scenario(f"mine=k.c,flags={flag}")
    commit(), pause(SLOW, "include/pause.h")
    can_be_redirected = way == "variable" or (way == "flag" and not is_built)
    assert against() == ((["slower"], 1) if can_be_redirected else (["not compared"], 3))


def test_a_stale_library_in_the_working_tree_is_not_what_is_raced():
    write("Makefile", "libk.so: k.c\n\tcc -shared -fPIC k.c -o libk.so\n")
    fast_commit("mine=libk.so", more=MAKE), subprocess.run("make", check=True, capture_output=True)
    pause(SLOW)
    assert against() == (["slower"], 1)


@pytest.mark.parametrize("flags", ["-L. -l:libimpl.a", "-limpl"])
def test_a_kernel_is_linked_again_when_a_static_library_has_changed(flags, monkeypatch):
    monkeypatch.setenv("LIBRARY_PATH", os.getcwd())
    write(
        "k.c",
        "float impl(float); void k(const float *x, float *y, long n) { while (n--) y[n] = impl(x[n]); }",
    )
    scenario(f"mine=k.c,function=k,flags={flags}")
    for body, verdict in (("x < 0 ? -x : x", "PASS"), ("-1", "REVIEW")):
        write("impl.c", f"float impl(float x) {{ return {body}; }}")
        subprocess.run("cc -fPIC -c impl.c && ar rcs libimpl.a impl.o", shell=True, check=True)
        assert [finding.verdict for finding in benchbench.check("s.toml").findings] == [verdict]


def test_a_commit_is_built_again_after_the_compiler_has_changed(monkeypatch, caplog):
    caplog.set_level("INFO")
    compiler = Path("../compile").resolve()
    base = fast_commit("mine=libk.so", more=f'build.command = "{compiler} -shared -fPIC k.c -o libk.so"')
    for version, builds in ((1, 1), (1, 1), (22, 2)):
        text = f'#!/bin/sh\n# version {version}\nexec cc "$@"\n'
        if not compiler.exists() or compiler.read_text() != text:
            compiler.write_text(text), compiler.chmod(0o755)
        assert against()[1] == 0 and caplog.text.count(f"Building {base[:8]}") == builds


def test_bisect_measures_the_merge_base_where_good_is_no_ancestor_of_bad():
    kernel(), pause(SLOW), scenario("mine=k.c"), commit()
    git("checkout", "--quiet", "-b", "fixed")
    pause(FAST)
    fix = commit()
    commit(), git("checkout", "--quiet", "main"), commit("innocent"), commit()
    found = benchbench.bisect("s.toml", good="git:fixed", bad="git:main", repeat=3)
    assert (found.first_bad, found.fixed_in) == (None, fix)


def history(first, **options):
    return benchbench.history("s.toml", commits=f"{first}..", output="../out", **({"repeat": 3} | options))


def test_history_names_a_step_that_it_cannot_decide_and_measures_it_again():
    first = fast_commit("mine=k.c")
    pause(SLOW)
    step = commit()
    found = history(first, repeat=2)  # two processes give no interval
    assert found.exit_status() == 3 and "No commit makes" not in found.render()
    assert [row["commit"] for row in json.loads(found.render("json"))["undecided"]] == [step]
    again = history(first)
    assert again.exit_status() == 0 and [row["commit"] for row in again.steps] == [step]


def test_history_tries_a_failed_build_again_and_has_no_verdict_until_then(caplog):
    caplog.set_level("INFO")
    fails = Path("../fails").resolve()
    command = f"! {{ [ -e {fails} ] && [ -e late ]; }} && cc -shared -fPIC k.c -o libk.so"
    first = fast_commit("mine=libk.so", more=f'build.command = "{command}"')
    write("late", ""), pause(SLOW), fails.touch()
    step = commit()
    found = history(first)
    assert (
        found.exit_status() == 3
        and "No verdict" in found.render()
        and "No commit makes" not in found.render()
    )
    assert (
        Path(re.search(r"see (\S+\.log)", caplog.text)[1]).exists() and ".log" not in found.page.read_text()
    )
    fails.unlink()
    assert [row["commit"] for row in history(first).steps] == [step]


def test_history_finds_wrong_outputs():
    first = fast_commit("mine=k.c")
    commit()
    write("k.c", Path("k.c").read_text().replace("fabsf(", "-fabsf("))
    wrong = [commit(), commit()]
    found = history(first)
    assert [row["commit"] for row in json.loads(found.render("json"))["wrong_outputs"]] == wrong
    assert found.exit_status() == 1 and f"first at {wrong[0][:8]}" in said(found.render())


def test_a_build_holds_no_lock_and_ends_with_the_command():
    pid_file = Path("../pid").resolve()
    first = fast_commit("mine=libk.so", more=f'build.command = "echo $$ > {pid_file}; sleep 600"')
    commit()
    with started("history", "s.toml", "--commits", f"{first}..", "-o", "../out") as command:
        build = psutil.Process(int(until(lambda: pid_file.exists() and pid_file.read_text())))
        with filelock.FileLock(os.environ["BENCHBENCH_LOCK"], timeout=0):
            assert benchbench.check(saved(), runtimes="numpy").exit_status() == 0
        command.kill()
        until(lambda: gone(build), seconds=10)


class Project:
    """A repository whose kernel has just become slower. Each method does one ordinary thing to it."""

    def __init__(self, draw):
        self.file, self.function, self.header = "k.c", "k", '"pause.h"'
        self.is_built, self.has_label, self.is_committed = (draw.random() < 0.5 for _ in range(3))
        kernel("steady.c", "steady", "<stddef.h>\n#define PAUSE 500"), pause(FAST), self.save()
        self.base = commit()
        pause(SLOW)

    def save(self):
        kernel(self.file, self.function, self.header)
        library = f"lib{Path(self.file).stem}.so"
        spec = f"{'mine=' * self.has_label}{library if self.is_built else self.file},function={self.function}"
        build = f'build.command = "cc -shared -fPIC {self.file} -o {library}"' * self.is_built
        scenario("steady.c", spec, more=build)

    def rename_the_file(self):
        git("mv", self.file, "abs.c")
        self.file = "abs.c"

    def rename_the_function(self):
        self.function = "absolute"

    def move(self):
        os.remove(self.file), os.remove("pause.h"), pause(SLOW, "src/pause.h")
        self.file = "src/k.c"

    def revert(self):
        commit(), pause(FAST), commit("a fix"), git("revert", "--no-edit", "HEAD")

    def add_a_header(self):
        pause(FAST), pause(SLOW, "tuning.h")
        self.header = json.dumps(os.path.abspath("tuning.h"))

    def fail_a_build(self):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(benchbench.BenchbenchError):
            patch.setenv("CPATH", os.path.abspath("../broken"))
            write("../broken/math.h", "#error")
            run("s.toml", against=f"git:{self.base}")


CHANGES = ["rename_the_file", "rename_the_function", "move", "revert", "add_a_header", "fail_a_build"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXAMPLES", 12))))
def test_a_slower_build_never_passes(seed):
    project = Project(random.Random(seed))
    getattr(project, CHANGES[seed % len(CHANGES)])()
    project.save()
    if project.is_committed:
        commit()
    results = run("s.toml", against=f"git:{project.base}", repeat=3)
    assert results.exit_status() in (1, 3), results.comparison.render()
    assert results.comparison.changes[0].verdict == "same"
