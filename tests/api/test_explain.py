"""explain, on runtimes whose slowness is made, and large."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from support import model_file, run, said

import benchbench
from benchbench import BenchbenchError
from benchbench.analysis.comparison import Criteria
from benchbench.analysis.verdicts import Change
from benchbench.commands.explain import candidates
from benchbench.commands.explain.racer import SubgraphRace
from benchbench.commands.explain.search import Candidate, Searched, SubgraphSearch
from benchbench.common.enums import Verdict
from benchbench.common.writing import Folder
from benchbench.machine.placement import Placement
from benchbench.models import stand_ins
from benchbench.models.subgraphs import Subgraphs, name_nodes

RUNTIME = """
    import time
    import numpy as np, onnx, onnxruntime

    def load(model, threads, slow="none"):
        graph = onnx.load_from_string(model).graph
        ops = "".join(node.op_type for node in graph.node)
        weights = [onnx.numpy_helper.to_array(one) for one in graph.initializer]
        tiny = sum((abs(one) < 1e-38).all() for one in weights)
        pause = 0.001 + 0.015 * (tiny if slow == "denormals" else ops.count(slow))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model, options)
        return lambda feeds: (time.sleep(pause), session.run(None, feeds))[1]
"""
GRAPH = """g (float[4,8] X) => (float[4,8] Y) {
    [first] A = Mul(X, W)  [second] B = Tanh(A)  [third] C = Mul(B, V)  [fourth] Y = Tanh(C)
}"""
SECRET = np.full(8, 1234.5, np.float32)


@pytest.fixture
def explain(write, exact_clock):
    def explain(slow, weights=SECRET, **options):
        model_file(GRAPH, W=weights, V=SECRET + 1)
        runtimes = [f"old={write('mine.py', RUNTIME)}", f"new=mine.py,slow={slow}"]
        return benchbench.explain(
            "m.onnx", runtimes=runtimes, output="out", repeat=3, threshold="100%", **options
        )

    return explain


@pytest.mark.slow
def test_a_slow_operator_is_named_and_reproduced_without_the_weights(explain, write):
    """The folder has an earlier run's reproducer with real values, which goes, and the user's notes."""
    Folder(Path("out")).write("1-Tanh/inputs.npz", b"earlier")
    notes = write("out/notes.txt", "mine")
    found = explain("Mul")
    assert [path.name for path in Path("out").glob("*/")] == ["1-Mul"] and Path(notes).exists()
    (culprit,) = json.loads(found.render("json"))["culprits"]
    assert (culprit["op"], culprit["nodes"], found.exit_status()) == ("Mul", ["first", "third"], 1)
    assert (
        1 < culprit["low"] <= culprit["ratio"] <= culprit["high"]
        and found.explained == culprit["share"] > 0.5
    )
    folder = Path(culprit["folder"])
    assert not any(SECRET[:1].tobytes() in path.read_bytes() for path in folder.iterdir())
    printed = subprocess.check_output([sys.executable, folder / "reproduce.py"], text=True)
    assert [line.split()[0] for line in printed.splitlines()] == ["old", "new"]
    assert [(e.runtime, e.status) for e in run(folder / "scenario.toml").estimates] == [
        ("old", "ok"),
        ("new", "ok"),
    ]
    assert Path("out/report.md").read_text("utf-8").startswith("### new is ")


@pytest.mark.slow
def test_a_difference_that_needs_a_neighbour_gives_a_piece_of_two(explain, write):
    write("out/report.md", "mine")
    found = explain("TanhMul", force=True)
    assert [(one.op, one.nodes) for one in found.culprits] == [("Tanh+Mul", ["second", "third"])]
    assert "\n  - X: float32" in found.render("markdown")


@pytest.mark.slow
def test_a_difference_that_depends_on_the_values_says_so_and_can_have_them(explain):
    found = explain("denormals", np.full(8, 1e-40, np.float32), real_values=True)
    (culprit,) = found.culprits
    assert culprit.nodes == ["first"] and "depends on the values. The real ones hold denormals" in said(
        found.render()
    )
    (weights,) = onnx.load(Path(culprit.folder, "model.onnx")).graph.initializer
    assert onnx.numpy_helper.to_array(weights).max() < 1e-38 and Path(culprit.folder, "inputs.npz").exists()


@pytest.mark.parametrize(
    ("verdict", "findings", "unconfirmed"), [("slower", 1, []), ("inconclusive", 0, [(1,)]), ("same", 0, [])]
)
def test_a_candidate_in_doubt_is_unconfirmed(monkeypatch, verdict, findings, unconfirmed):
    def change(verdict):
        return Change(
            "", "", "", old_s=1.0, ratio=1.0 if verdict == "same" else 10.0, verdict=Verdict(verdict)
        )

    def race(cuts, **_):
        return [SubgraphRace(change(verdict), None, None)] * len(cuts)

    monkeypatch.setattr(SubgraphSearch, "_candidates", lambda _: [Candidate([(1,)], None, 1.0)])
    subgraphs = split("g (float[4] X) => (float[4] Y) { A = Abs(X)  Y = Erf(A) }")
    found = SubgraphSearch(
        subgraphs, SimpleNamespace(race=race, criteria=Criteria(0.05)), change("slower"), 0.0
    ).run()
    assert (len(found.findings), found.unconfirmed) == (findings, unconfirmed)


@pytest.mark.slow
def test_a_candidate_that_stays_in_doubt_is_named_and_not_cleared(explain, monkeypatch):
    monkeypatch.setattr(SubgraphSearch, "run", lambda _: Searched([], [(1, 2)]))
    found = explain("TanhMul")
    assert json.loads(found.render("json"))["unconfirmed"] == ["Tanh+Mul"]
    assert "not confirmed: Tanh+Mul." in said(found.render()) and "No piece" not in found.render()


@pytest.mark.slow
def test_equal_runtimes_have_no_culprit(explain):
    found = explain("none")
    assert found.culprits == [] and found.exit_status() == 0 and "Nothing to explain" in found.render()


def test_explain_takes_two_runtimes():
    with pytest.raises(BenchbenchError, match="two runtimes, and has 1"):
        benchbench.explain("abs", runtimes=["numpy"], quick=True)


def split(graph, **weights):
    """Every tensor that is not a weight is four floats."""
    model = onnx.load(model_file(graph, **weights))
    name_nodes(model.graph)
    names = ["X", *(name for node in model.graph.node for name in node.output if not name.startswith("seq"))]
    return Subgraphs(model, {name: np.ones(4, np.float32) for name in names})


def test_a_piece_keeps_its_constants_its_sequences_and_what_its_branches_read():
    graph = """g (float[4] X) => (float[4] Y) <int64 at = {0}, bool go = {1}> {
        K = Neg(W)  A = Abs(X)  B = Add(A, K)  seq = SequenceConstruct(B)  C = SequenceAt(seq, at)
        Y = If<then_branch = t () => (float[4] T) { T = Add(A, C) },
            else_branch = e () => (float[4] E) { E = Neg(C) }>(go)
    }"""
    subgraphs = split(graph, W=SECRET[:4])
    cuts = [subgraphs.cut((at,)) for at in (2, 4, 5)]
    assert [[node.op_type for node in cut.model.graph.node] for cut in cuts] == [
        ["Neg", "Add"],
        ["SequenceConstruct", "SequenceAt"],
        ["If"],
    ]
    assert [set(cut.inputs) for cut in cuts] == [{"A"}, {"B"}, {"A", "C"}] and 0 not in subgraphs.live
    for cut in cuts:
        onnx.checker.check_model(cut.model)


def test_nodes_that_one_side_fuses_are_one_candidate():
    subgraphs = split("g (float[4] X) => (float[4] Y) { A = Abs(X)  B = Erf(A)  C = Neg(B)  Y = Sin(C) }")
    plain = [{"name": name, "op": "", "seconds": 1.0} for name in "ABCY"]
    fused = [plain[0], {"name": "B/Fusion", "op": "Fused", "seconds": 0.5}, plain[3]]
    assert candidates.hinted(subgraphs, plain, fused)[0] == [(1, 2)]


def test_shapes_and_scales_survive_the_disguise():
    graph = "g (float[1,1,2,2] X) => (float[4,4] Y) { R = Resize(X, , S)  F = Reshape(R, N)  Y = Mul(F, W) }"
    weights = {"S": np.array([1, 1, 2, 2], np.float32), "N": np.array([4, 4]), "W": SECRET[:4]}
    model = stand_ins.randomized(onnx.load(model_file(graph, **weights)))
    found = {one.name: onnx.numpy_helper.to_array(one) for one in model.graph.initializer}
    assert {name for name in weights if (found[name] == weights[name]).any()} == {"S", "N"}


def test_the_user_s_report_is_not_replaced(explain, write):
    write("out/report.md", "mine")
    with pytest.raises(BenchbenchError, match=r"report\.md exists.*--force"):
        explain("Mul")


@pytest.mark.slow
@pytest.mark.skipif(Placement.find().limit < 2, reason="it needs two CPUs")
def test_with_two_thread_counts_the_nodes_that_do_not_gain_are_named(write, exact_clock):
    model_file("g (float[4] X) => (float[4] Y) { A = Abs(X)  Y = Neg(A) }")
    pause = 'ops.count("Abs") / threads + ops.count("Neg")'
    write("mine.py", RUNTIME.replace('tiny if slow == "denormals" else ops.count(slow)', pause))
    found = benchbench.explain("m.onnx", runtimes="mine.py", threads="1,2", repeat=3)
    assert [one.op for one in found.culprits] == ["Neg"] and "from threads: Neg" in said(found.render())


@pytest.mark.slow
def test_the_optimizer_pass_that_makes_a_load_slow_is_named():
    """Folding this product is nearly all of the load."""
    graph = "g (float[1] X) => (float[700,700] Y) <int64[2] S = {700, 700}> { A = ConstantOfShape(S)"
    graph += " B = MatMul(A, A)  C = MatMul(B, A)  D = MatMul(C, A)  Y = Add(X, D) }"
    found = benchbench.explain(model_file(graph), metric="load", repeat=3)
    assert (
        found.culprits[0].op == "ConstantFolding" and "disabled_optimizers=ConstantFolding" in found.render()
    )
