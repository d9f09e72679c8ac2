"""The contract that every installed runtime keeps, and the ways to name one."""

import json
import os
import sysconfig
import venv
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import ABS, built, plans, run, runtime, saved

import benchbench
from benchbench import BenchbenchError
from benchbench.machine.placement import Placement
from benchbench.runtimes import spec
from benchbench.worker.adapters import BUILT_IN

INSTALLED = [name for name in [*BUILT_IN, *spec.plugins()] if not spec.Contender(name, name).missing()]
SPECS = [*INSTALLED, "onnxruntime,prebuilt=on", "openvino,prebuilt=on"]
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

    wider = run([*files[:2]], name, threads=2, select="dtype=float32")
    for threads, visits in ((1, results.recording.visits), (2, wider.recording.visits)):
        for settings in (json.loads(visit.runtime_settings) for visit in visits if visit.status == "ok"):
            cpus = settings.get("cpus", [])
            assert settings.get("threads", 1) <= threads and len(cpus) <= threads
            if name.startswith(("onnxruntime", "treelite")):
                assert settings["threads"] == Placement.find().threads(threads)


@pytest.mark.parametrize("name", [name for name in ("treelite", "onnx-extended") if name in INSTALLED])
@pytest.mark.parametrize("keys", ["targets = 3", 'dtype = "float64"', "seed = 1\ndepth = 8"])
def test_forests_are_converted_faithfully(name, keys):
    (finding,) = benchbench.check(saved(FOREST + keys), runtimes=name).findings
    assert finding.verdict == ("unsupported" if (name, keys) == ("onnx-extended", "targets = 3") else "PASS")


def test_a_forest_that_cannot_be_converted_is_unsupported():
    model, _ = built(plans(FOREST)[0])
    next(a for a in model.graph.node[0].attribute if a.name == "aggregate_function").i = 3  # MAX
    onnx.save(model, "max.onnx")
    names = [name for name in ("treelite", "onnx-extended") if name in INSTALLED]
    assert {e.status for e in run("max.onnx", names).estimates} == {"unsupported"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("onnxruntime,optimise=off", "Did you mean 'optimize'"),
        ("onnxruntime,optimize=of", "Did you mean 'off'"),
        ("onnxruntime,session.disable_prepaking=1", "no session config entry"),
        ("openvino,precision=f8", "precision cannot be"),
        ("numpy,fast=1", "takes no options"),
        ("onnxruntime=1.28.0", "two equals signs"),
        ("onnxruntime@no/python", "cannot be run"),
        ("none.py", "there is no file"),
    ],
)
def test_a_bad_spec_stops_the_run(text, words):
    with pytest.raises(BenchbenchError, match=words):
        run(saved(), text)
    assert not list(Path().rglob("*.parquet"))


def test_a_runtime_races_itself_with_options():
    options = "optimize=off,spinning=off,provider=cpu,session.disable_prepacking=1"
    results = run(saved(), ["onnxruntime", f"plain=onnxruntime,{options}"], select="size=4")
    settings = next(iter(results.footer.machines.values())).runtimes["small"]["plain"]["settings"]
    assert settings["optimize"] == "off" and settings["session.intra_op.allow_spinning"] == "0"
    assert settings["session.disable_prepacking"] == "1" and results.estimates[1].speedup


def test_another_interpreter_sees_its_own_packages_and_no_others(write):
    venv.create("other/.venv", symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": os.path.abspath("other/.venv")}))
    for folder in Path(np.__file__).parent.parent.glob("numpy*"):
        (site / folder.name).symlink_to(folder)
    write(site / "only_here.py", "VERSION = '7.7'")
    top = "from only_here import VERSION\n"
    top += "import importlib.util\nassert not importlib.util.find_spec('benchbench')"
    results = run(saved(), ["onnxruntime", f"{runtime(top=top)}@other/.venv/bin/python"])
    assert [(e.runtime, e.status) for e in results.estimates[:2]] == [
        ("onnxruntime", "ok"),
        ("mine.py@other", "ok"),
    ]
    assert "mine.py@other 7.7" in results.render()
    with pytest.raises(BenchbenchError, match="onnxruntime is not installed"):
        run("small.toml", "onnxruntime@other/.venv/bin/python")


def test_a_third_party_runtime_comes_through_an_entry_point(cli, write):
    write("site/plug-1.5.dist-info/METADATA", "Metadata-Version: 2.1\nName: plug\nVersion: 1.5")
    write("site/plug-1.5.dist-info/entry_points.txt", "[benchbench.runtimes]\nplugged = plug:load")
    runtime(name="site/plug.py")
    env = os.environ | {"PYTHONPATH": os.path.abspath("site")}
    assert "plugged" in cli("list", env=env).stdout
    assert "plugged 1.5" in cli("run", saved(), "--runtime", "plugged", "-r", 1, "--no-plots", env=env).stdout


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
    assert json.loads(results.recording.visits[0].runtime_settings)["flavour"] == "sour"
    assert "mine 3.1" in results.render() and "mine ran: Fused" in results.render()
