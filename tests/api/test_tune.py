import json

import numpy as np
import pytest
from figures import assert_legible, title
from support import ABS, runtime, said, saved

import benchbench
from benchbench import BenchbenchError

ONE = ABS.replace("[4, 8]", "[4]")
FEEDS = {"X": np.array([-1, 2, -3, 4], np.float32)}


def answer_of(python):
    names = {}
    exec(python, names)
    return list(next(names["answer"]([FEEDS]))[0])


@pytest.mark.slow
def test_the_winner_is_right_and_its_python_runs():
    slow, wrong = runtime("time.sleep(0.01)", "slow.py"), runtime("y = -y", "wrong.py")
    runtimes = [slow, wrong, "onnxruntime,optimize=off"]
    found = benchbench.tune(saved(ONE), runtimes=runtimes, threads=1, repeat=3, max_p95="1s")
    report = json.loads(found.render("json"))
    assert report["best"]["runtime"].startswith("onnxruntime") and found.exit_status() == 0
    assert report["default"]["runtime"] == "onnxruntime"
    assert {"threads", "callers", "p95_s", "calls_per_s", "cpu_s"} <= report["best"].keys()
    left = {
        one["runtime"].rpartition("/")[2]: one["status"] for one in report["tried"] if not one["finalist"]
    }
    assert left["slow.py"] == "ok" and left["wrong.py"] == "mismatch"
    assert found.python in found.render() and answer_of(found.python) == [1, 2, 3, 4]
    assert list(benchbench.load(found.results.path).figures()) == ["small.serving"]
    answer = said(found.render().split("\n\n")[-1])
    assert answer in said(benchbench.load(found.results.path).render())
    written = benchbench.report(found.results.path, "out")
    assert answer == " ".join(written.findings) and "session.run(None, feeds)" in written.page.read_text()
    (figure,) = written.figures().values()
    assert title(figure).startswith("Best for latency: onnxruntime")
    assert_legible(figure)


@pytest.mark.slow
def test_a_bound_that_nothing_meets_gives_the_nearest():
    options = {
        "runtimes": "openvino",
        "goal": "throughput",
        "threads": 1,
        "callers": 2,
        "repeat": 3,
        "plots": False,
    }
    found = benchbench.tune(saved(ONE), max_p95="1ns", **options)
    assert json.loads(found.render("json"))["best"] is None and found.exit_status() == 1
    assert "The nearest is" in said(found.render()) and answer_of(found.python) == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("options", "message"), [({}, "--select size=4"), ({"max_p95": "20"}, "Give a unit")]
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(BenchbenchError, match=message):
        benchbench.tune(saved(), **options)
