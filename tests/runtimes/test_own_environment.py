"""env.NAME=VALUE in a runtime's spec."""

import os
from pathlib import Path

import pytest
from support import ABS, run, said, saved

import benchbench
from benchbench import BenchbenchError

pytestmark = pytest.mark.slow

ONE = ABS.replace("[4, 8]", "[8]")
# It reads the variable as it is imported, as libraries do.
RUNTIME = """
import os, time, numpy as np
SLOW = float(os.environ.get("SLOW", 0))
def load(model, threads):
    def run(feeds):
        time.sleep(0.001 + SLOW / 1000)
        return [np.abs(feeds["X"])]
    run.describe = lambda: {"slow": SLOW}
    return run
"""


def seen(results):
    return {run.runtime: run.setup.settings["slow"] for run in results.recording.process_runs}


def test_a_variable_is_for_one_runtime_alone_and_can_be_swept(write):
    write("mine.py", RUNTIME)
    results = run(saved(ONE), ["plain=mine.py", "mine.py,env.SLOW=1|2", "own=mine.py,env.SLOW=3"])
    assert seen(results) == {"plain": 0, "mine.py,env.SLOW=1": 1, "mine.py,env.SLOW=2": 2, "own": 3}
    assert "SLOW" not in os.environ and said(results.render()).count("ran with") == 1
    assert "own ran with SLOW=3." in said(results.render())


def test_a_changed_variable_is_raced_by_against_and_by_rerun(write, exact_clock):
    write("mine.py", RUNTIME)
    old = run(saved(ONE), "mine=mine.py", repeat=3)
    new = run(saved(ONE), "mine=mine.py,env.SLOW=2", repeat=3, against=old.path)
    assert sorted(seen(new).values()) == [0, 2]
    assert [(row.method, row.verdict) for row in new.comparison.changes] == [("paired", "slower")]
    assert "SLOW was unset, and is 2" in said(new.comparison.render())
    apart = run(saved(ONE), "mine=mine.py,env.SLOW=4", repeat=3)
    (row,) = benchbench.compare(old, apart, rerun=True).changes
    assert row.method == "paired" and row.ratio == pytest.approx(5, rel=0.1)


def test_only_known_settings_are_shared():
    spec = "onnxruntime,env.ONEDNN_MAX_CPU_ISA=AVX512_CORE,env.OWNER=marmalade,env.API_KEY=86753"
    results = run(saved(ONE), [spec, "numpy,env.OWNER=quince|damson"])
    shared = [Path(results.path).read_bytes().decode("latin-1"), *map(results.render, ("markdown", "json"))]
    shared.append(benchbench.load(results.path).footer.model_dump_json())
    assert not [word for word in ("marmalade", "86753", "quince") for text in shared if word in text]
    assert "AVX512_CORE" in shared[1] and all(row.status == "ok" for row in results.estimates)


def test_a_name_that_no_variable_has_is_refused():
    with pytest.raises(BenchbenchError, match="names no variable"):
        run(saved(ONE), "numpy,env.=1")
