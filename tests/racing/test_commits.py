"""--against git:REV, bisect and history, on kernels that sleep."""

import json
import os
from pathlib import Path

import pytest
import synthetic
from repository import SCENARIO, commit, git, start, write
from support import ABS, run, said

import benchbench
from benchbench import BenchbenchError
from benchbench.analysis.history import in_order

pytestmark = pytest.mark.slow

FAST, SLOW = 200, 5000
BRIEFLY = {"repeat": 3, "threshold": "100%", "runtimes": "mine"}


@pytest.fixture
def scenario(tmp_path, monkeypatch, exact_clock):
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir("repo")
    return start()


def state():
    files = {path: path.read_bytes() for path in Path(".git").rglob("*") if path.is_file()}
    return files, git("--no-optional-locks", "status", "--porcelain")


def test_the_working_tree_is_built_and_raced_against_the_merge_base(scenario, caplog, tmp_path):
    caplog.set_level("INFO")
    git("init", "--quiet", "../pause")
    commit(pause=FAST, folder="../pause")
    git("submodule", "--quiet", "add", "../pause")
    base = commit()
    git("checkout", "--quiet", "-b", "branch")
    git("branch", "--force", "main", commit("main has moved on"))
    git("reset", "--quiet", "--hard", base)
    write("pause/pause.h", f"#define PAUSE {SLOW}")
    write(scenario, f'threshold = "300%"\n{Path(scenario).read_text()}')
    before = state()
    results = run(scenario, against="git:main...", repeat=3)
    (change,) = results.comparison.changes
    assert (change.runtime, change.verdict, change.threshold, results.exit_status()) == (
        "mine",
        "slower",
        3,
        1,
    )
    assert [row["commit"] for row in json.loads(results.render("json"))] == [None, f"{base}-dirty"]
    assert state() == before and str(tmp_path) not in results.footer.model_dump_json()
    assert run(scenario, "mine", against="git:main...", threshold="9000%", repeat=3).exit_status() == 0
    assert (
        caplog.text.count(f"Building {base[:8]}") == 1 and caplog.text.count("Building the working tree") == 2
    )


def test_what_goes_wrong_is_said_with_what_helps(scenario):
    commit(pause="oops"), commit(pause=FAST)
    with pytest.raises(
        BenchbenchError, match=r"(?s)failed with status 1 \(see \S+\.log\). Its log ends:\nbuilding\n.*oops"
    ):
        run(scenario, against="git:HEAD~1")
    with pytest.raises(BenchbenchError, match=r"no revision 'mian'\. Run 'git fetch'"):
        run(scenario, against="git:mian")
    with pytest.raises(BenchbenchError, match="no runtime's code is in the repository"):
        run(scenario, "numpy", against="git:HEAD")
    git("clone", "--quiet", "--depth=1", Path.cwd().as_uri(), "../shallow")
    with pytest.raises(BenchbenchError, match="git fetch --unshallow"):
        run(f"../shallow/{scenario}", against="git:HEAD~1")


WRAPPER = """
    import ctypes, numpy as np
    library = ctypes.CDLL({!r})
    def load(model, threads):
        return lambda feeds: [np.abs(feeds["X"])]
"""


def test_source_files_and_runtime_files_of_any_age_and_never_the_working_tree_s_code(scenario):
    commit(pause=FAST)
    (
        write("new.py", WRAPPER.format("./libk.so")),
        write("fixed.py", WRAPPER.format(os.path.abspath("libk.so"))),
    )
    write("added.c", Path("k.c").read_text())
    results = run(scenario, ["k.c", "new.py", "fixed.py", "added.c"], against="git:HEAD")
    assert [change.verdict for change in results.comparison.changes] == [
        "same",
        "same",
        "not compared",
        "added",
    ]
    assert (
        "loaded the working tree's libk.so" in said(results.comparison.render())
        and results.exit_status() == 3
    )


def test_a_package_gets_an_environment_for_each_commit(scenario):
    backend = """
        import zipfile
        def build_wheel(folder, *_, **__):
            with zipfile.ZipFile(f"{folder}/mine-1-py3-none-any.whl", "w") as wheel:
                wheel.write("src/mine.py", "mine.py")
                info = "mine-1.dist-info/"
                wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\\nName: mine\\nVersion: 1\\n")
                wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
                wheel.writestr(info + "entry_points.txt", "[benchbench.runtimes]\\nof_a_commit = mine")
                wheel.writestr(info + "RECORD", "")
            return "mine-1-py3-none-any.whl"
    """
    write("backend.py", backend)
    write("pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]')
    write("src/mine.py", "def load(model, threads): return lambda feeds: [abs(feeds['X'])]")
    write(scenario, 'build.install = "."\n' + ABS.replace("onnxruntime", "of_a_commit"))
    commit()
    write("src/mine.py", "def load(model, threads): return lambda feeds: [-abs(feeds['X'])]")
    try:
        assert {one.verdict for one in run(scenario, against="git:HEAD").comparison.changes} == {"broken"}
    finally:
        benchbench.runtimes.registry.plugins.cache_clear()


def test_bisect_goes_into_a_merged_branch_and_says_what_it_could_not_build(scenario):
    good = commit(pause=FAST)
    git("checkout", "--quiet", "-b", "branch")
    broken, culprit = commit("broken", pause="oops"), commit("<b>slow</b>", pause=SLOW)
    git("checkout", "--quiet", "main")
    git("merge", "--quiet", "--no-ff", "-m", "merge", "branch")
    found = benchbench.bisect(scenario, good=f"git:{good}", bad="git:HEAD", repeat=3, threshold="100%")
    assert (found.last_good, found.first_bad, found.unresolved, found.exit_status()) == (
        good,
        culprit,
        [broken],
        1,
    )
    assert f"{broken[:8]} (broken) could not be judged" in found.render() and "<b>" not in found.render()
    assert not Path("libk.so").exists()


def test_history_narrows_a_step_down_and_then_measures_only_what_is_new(scenario, monkeypatch):
    monkeypatch.setattr("benchbench.commands.history.search._SPREAD", 3)
    commits = [commit(f"<i>{at}", pause=pause) for at, pause in enumerate([FAST] * 4 + ["oops", SLOW, SLOW])]
    found = benchbench.history(scenario, commits=f"{commits[0]}..", output="../out", **BRIEFLY)
    (step,) = json.loads(found.render("json"))["steps"]
    assert (found.commits, step["commit"], step["runtime"]) == (commits, commits[5], "mine")
    assert 2 < step["low"] <= step["ratio"] <= step["high"] and step["ratio"] == pytest.approx(25, rel=0.05)
    assert f"may have come with {commits[4][:8]}" in found.render()
    assert "&lt;i&gt;5" in found.page.read_text() and "<i>5" not in found.page.read_text()
    races, new = set(Path("../out").rglob("*.parquet")), commit(pause=SLOW)
    again = benchbench.history(scenario, commits=f"{commits[0]}..", output="../out", **BRIEFLY)
    (race,) = set(Path("../out").rglob("*.parquet")) - races
    assert [e.commit for e in benchbench.load(race).estimates] == [
        commits[0],
        new,
    ] and again.steps == found.steps


def test_runs_stand_in_git_s_order(scenario):
    old = commit(pause=FAST)
    commit()
    later = run(scenario, "mine")
    git("checkout", "--quiet", old)
    assert in_order([later.footer, run(scenario, "mine").footer]) == [1, 0]


def test_a_results_file_builds_nothing(scenario):
    write(scenario, SCENARIO.replace("echo building", "echo built | tee -a ran"))
    commit(pause=FAST)
    first = run(scenario, "mine")
    commit(pause=SLOW)
    assert benchbench.compare(first, run(scenario, "mine"), rerun=True).changes[0].method == "paired"
    assert Path("ran").read_text().split() == ["built"] * 2


def test_thresholds_for_some_cases_and_exports_for_trackers():
    write("s.toml", 'threshold = 0.1\nthresholds = [{ where.size = 4, threshold = "50%" }]\n' + ABS)
    results = synthetic.calm({"a": 1e-4, "b": 1.3e-4}, synthetic.grid(size=[4, 8]))
    results.footer.scenarios["s"].thresholds = run("s.toml").footer.scenarios["s"].thresholds
    for given, verdicts in ((None, ["same", "slower"]), ("5%", ["slower", "slower"])):
        assert [
            one.verdict for one in benchbench.compare(results, old="a", new="b", threshold=given).changes
        ] == verdicts
    e = results.estimates[0]
    latency = {"value": e.median_s * 1e9, "lower_value": e.low_s * 1e9, "upper_value": e.high_s * 1e9}
    measures = {"latency": pytest.approx(latency)}
    assert json.loads(results.render("bencher"))["s/size=4/a"] == [{"measures": measures}]
    assert json.loads(results.render("bencher-v0"))["s/size=4/a"] == measures
    first = json.loads(results.render("github-action-benchmark"))[0]
    assert (first["name"], first["unit"], first["value"]) == (
        "s/size=4/a",
        "ns",
        pytest.approx(latency["value"]),
    )
