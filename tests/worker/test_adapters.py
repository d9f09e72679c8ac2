"""The contract that every installed runtime keeps."""

import sys

import onnx
import pytest
from support import ABS, built, plans, run, saved

import benchbench
from benchbench.machine.placement import Placement
from benchbench.runtimes import registry
from benchbench.worker.adapters import BUILT_IN

INSTALLED = [name for name in registry.for_onnx() if not registry.why_missing(name)]
FOR_FORESTS = [name for name in ("treelite", "tl2cgen", "onnx-extended") if name in INSTALLED]
SPECS = [
    *INSTALLED,
    *(f"{name},prebuilt=on" for name in INSTALLED if name in BUILT_IN and name != "reference"),
]
EDGES = {
    "float32": [1e30, -1e-30, 0.1],
    "float16": [60000, -0.001, 0.1],
    "bfloat16": [1e30, -1e-30, 0.1],
    "int32": [2**31 - 1, -(2**31), 1],
    "int8": [127, -128, 1],
    "uint8": [255, 0, 1],
    "bool": [1, 0, 1],
}
FOREST = '[model]\ngenerator = "tree_ensemble"\ntrees = 20\nfeatures = 4\nbatch = 8\n'

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", SPECS)
def test_contract(name):
    """Types come back exactly and inputs unchanged (or it is a mismatch), on the threads that were asked."""
    text = '[model]\nop = "Identity"\n[inputs.X]\ndtype = "$dtype"\nvalues = "$values"\n'
    text += "[check]\nrtol = 0\natol = 0\n"
    text += "".join(f'[[cases]]\ndtype = "{dtype}"\nvalues = {values}\n' for dtype, values in EDGES.items())
    unknown = ABS.replace('"Abs"', '"Nonsense"\ndomain = "test"') + '[outputs.Y]\ndtype = "float32"'
    files = [saved(text, "types.toml"), saved(FOREST, "forest.toml"), saved(unknown, "unknown.toml")]
    results = run(files, name, threads=1)
    assert {e.status for e in results.estimates if e.scenario == "unknown"} == {"unsupported"}
    assert [e.reason for e in results.estimates if e.status not in ("ok", "unsupported")] == []
    timed = [e for e in results.estimates if e.status == "ok"]
    assert timed and all(e.checked_against for e in timed)

    assert not any("more threads" in e.flags for e in timed)

    runs = {1: results}
    if "prebuilt" not in name:
        runs[2] = run(f"{timed[0].scenario}.toml", name, threads=2)
    for threads, process_runs in ((threads, one.recording.process_runs) for threads, one in runs.items()):
        for settings in (
            process_run.setup.settings for process_run in process_runs if process_run.status == "ok"
        ):
            assert sys.platform != "linux" or 1 <= len(settings["cpus"]) <= threads
            if name.startswith(("onnxruntime", "treelite", "tl2cgen")):
                assert settings["threads"] == Placement.find().threads(threads)


@pytest.mark.parametrize("name", FOR_FORESTS)
@pytest.mark.parametrize("keys", ["targets = 3", 'dtype = "float64"', "seed = 1\ndepth = 8"])
def test_forests_are_converted_faithfully(name, keys):
    (finding,) = benchbench.check(saved(FOREST + keys), runtimes=name).findings
    assert finding.verdict == ("unsupported" if (name, keys) == ("onnx-extended", "targets = 3") else "PASS")


def test_a_forest_that_cannot_be_converted_is_unsupported():
    model, _ = built(plans(FOREST)[0])
    next(a for a in model.graph.node[0].attribute if a.name == "aggregate_function").i = 3  # MAX
    onnx.save(model, "max.onnx")
    assert {e.status for e in run("max.onnx", FOR_FORESTS).estimates} == {"unsupported"}


def test_a_runtime_races_itself_with_options():
    options = "optimize=off,spinning=off,provider=cpu,session.disable_prepacking=1"
    results = run(saved(), ["onnxruntime", f"plain=onnxruntime,{options}"], select="size=4")
    settings = next(iter(results.footer.machines.values())).runtimes["small"]["plain"]["settings"]
    assert settings["optimize"] == "off" and settings["session.intra_op.allow_spinning"] == "0"
    assert settings["session.disable_prepacking"] == "1" and results.estimates[1].speedup


def test_the_optional_hooks_of_a_runtime_file(write):
    write(
        "hooks.py",
        """
        class Runner:
            def __init__(self, flavour): self.flavour = flavour
            def prepare(self, feeds): return feeds["X"]
            def __call__(self, x): return {"native": abs(x)}
            def collect(self, outputs): return [outputs["native"]]
            def describe(self): return {"version": "3.1", "flavour": self.flavour}
            def profile(self, feeds): return [{"op": "Fused", "seconds": 1e-6}]

        def load(model, threads, model_path, flavour="plain"):
            assert open(model_path, "rb").read() == model
            return Runner(flavour)
        """,
    )
    results = run(saved(), "mine=hooks.py,flavour=sour", profile=True)
    assert results.recording.process_runs[0].setup.settings["flavour"] == "sour"
    assert "mine 3.1" in results.render() and "mine ran: Fused" in results.render()
