"""Model files as they come."""

import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import fed, job, model_file, planned, run, statuses

import benchbench
from benchbench import BenchbenchError
from benchbench.models import sources

DENSE = "g (float[batch,256] X) => (float[batch,256] Y) { Y = MatMul(X, W) }"
WEIGHTS = np.random.default_rng(0).normal(size=(256, 256)).astype(np.float32)
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n"


def dense(name="a/m.onnx", external=True):
    return model_file(DENSE.replace("batch", "1"), name, external=external, W=WEIGHTS)


def as_in_a_hub_s_cache():
    Path("snapshot").mkdir()
    for name, blob in (("m.onnx", "1f"), ("weights", "2e")):
        os.rename(f"a/{name}", f"a/{blob}")
        os.symlink(f"../a/{blob}", f"snapshot/{name}")
    return "snapshot/m.onnx"


def with_a_hard_link():
    os.link("a/weights", "elsewhere")
    return "a/m.onnx"


def through_a_link_to_the_model_alone():
    os.symlink("a/m.onnx", "m.onnx")
    return "m.onnx"


@pytest.mark.slow
@pytest.mark.parametrize("link", [as_in_a_hub_s_cache, with_a_hard_link, through_a_link_to_the_model_alone])
def test_weights_behind_links_reach_every_kind_of_runtime(link, write):
    dense()
    write("bytes.py", "from benchbench.worker.adapters import ort\nload = lambda m, t: ort.load(m, t)")
    findings = benchbench.check(link(), runtimes=["onnxruntime", "openvino", "bytes.py"]).findings
    assert [(one.verdict, one.checked_against) for one in findings] == [("PASS", "onnx.reference")] * 3


def link_out():
    os.rename("a/weights", "private")
    os.symlink("../private", "a/weights")


def point_out():
    model = onnx.load("a/m.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../private"
    Path("a/m.onnx").write_bytes(model.SerializeToString())
    os.rename("a/weights", "private")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (link_out, "'weights', which is a link out of the model's folder"),
        (point_out, "'../private', which is outside its folder"),
        (lambda: os.remove("a/weights"), "'weights', which is not beside it"),
        (lambda: os.truncate("a/weights", 999), "'weights', which is cut short: it has 999 bytes of 262,144"),
        (lambda: Path("a/weights").write_text(POINTER), "'weights', which is a Git LFS pointer"),
        (lambda: Path("a/m.onnx").write_text(POINTER), "'m.onnx' is a Git LFS pointer"),
        (
            lambda: os.truncate(dense(external=False), 99_999),
            "'m.onnx' cannot be read as ONNX .it is cut short",
        ),
        (lambda: Path("a/m.onnx").write_text("<html>Not found</html>"), "'m.onnx' cannot be read as ONNX"),
        (lambda: Path("a/m.onnx").write_text(""), "'m.onnx' cannot be read as ONNX"),
    ],
)
def test_weights_that_cannot_be_used_get_one_message(spoil, words):
    dense()
    spoil()
    with pytest.raises(BenchbenchError, match=words):
        job("a/m.onnx")


def test_a_model_is_read_without_its_weights():
    model_file(DENSE, W=np.ones((256, 20_000), np.float32))
    tracemalloc.start()
    source = sources.from_file(Path("m.onnx"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < source.size / 20 and source.outline.ByteSize() < 1000
    assert planned("m.onnx", select="batch=1")[0].work.flops == 2 * 256 * 20_000


@pytest.mark.slow
def test_weights_are_not_put_inside_for_runtimes_that_find_them(monkeypatch):
    monkeypatch.delattr(sources.Source, "whole")
    assert set(statuses(run(dense())).values()) == {"ok"}


@pytest.mark.slow
def test_an_ort_file_runs_on_onnxruntime_alone():
    graph = "g (int64[batch,5] ids) => (float[batch,5,256] Y) { Y = Gather(W, ids) }"
    model_file(graph, W=WEIGHTS)
    convert = "import onnxruntime as o; s = o.SessionOptions(); s.optimized_model_filepath = 'm.ort'; "
    subprocess.run([sys.executable, "-c", convert + "o.InferenceSession('m.onnx', s)"], check=True)
    ours, theirs = (fed(name, select="batch=3")["ids"] for name in ("m.ort", "m.onnx"))
    assert np.array_equal(ours, theirs) and ours.max() > 100
    results = run("m.ort", select="batch=3")
    assert [e.status for e in results.estimates] == ["ok", "unsupported"] and results.exit_status() == 0
    (variant,) = run("m.onnx", "v=onnxruntime,model=m.ort", select="batch=3").estimates
    assert variant.checked_against == "onnx.reference"
    assert job("m.onnx", "m.ort", select="batch=1").scenarios == ["m.onnx", "m.ort"]
    os.truncate("m.ort", 200)
    with pytest.raises(BenchbenchError, match="cut short"):
        job("m.ort")


def zoo(folder, output=(3, 4)):
    model_file("g (float[?] X, float[?] B) => (float[?] Y) { Y = Add(X, B) }", f"{folder}/model.onnx")
    Path(folder, "test_data_set_0").mkdir()
    for name, values in (("input_0", [1, 2]), ("input_1", [2]), ("output_0", output)):
        onnx.save_tensor(numpy_helper.from_array(np.float32(values)), f"{folder}/test_data_set_0/{name}.pb")
    return folder


@pytest.mark.slow
def test_a_zoo_folder_brings_its_inputs_and_its_golden_outputs():
    findings = benchbench.check([zoo("good"), zoo("bad", output=(3, 5))], runtimes="onnxruntime").findings
    assert [(one.scenario, one.verdict, one.checked_against) for one in findings] == [
        ("good", "PASS", "golden file"),
        ("bad", "REVIEW", "golden file"),
    ]
    (other,) = benchbench.check("bad", runtimes="onnxruntime", input="X=[7,8]").findings
    assert (other.verdict, other.checked_against) == ("PASS", "onnx.reference")


def test_files_of_one_name_are_told_apart_by_their_folders():
    names = [dense(f"{folder}/onnx/model.onnx") for folder in ("small", "large")]
    assert job(*names, dense()).scenarios == ["small/model", "large/model", "m"]
    with pytest.raises(BenchbenchError, match="named twice"):
        job(names[0], f"./{names[0]}")
    dense("a/other.onnx", external=False)
    with pytest.raises(BenchbenchError, match=r"several models .m\.onnx; other\.onnx"):
        job("a")


CONTAINERS = {
    "sequence": ("g (seq(float[2,3]) X) => (float[?,3] Y) { Y = ConcatFromSequence <axis = 0> (X) }", list),
    "optional": ("g (optional(float[3]) X) => (float[3] Y) { Y = OptionalGetElement(X) }", np.ndarray),
    "map": (
        "g (map(string, float) X) => (float[1,2] Y)"
        '{ Y = ai.onnx.ml.DictVectorizer <string_vocabulary = ["a", "b"]> (X) }',
        dict,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", CONTAINERS)
def test_containers_are_fed(kind):
    graph, python_type = CONTAINERS[kind]
    assert isinstance(fed(model_file(graph))["X"], python_type)
    results = run("m.onnx")
    assert [e.status for e in results.estimates] == ["ok", "unsupported"] and results.exit_status() == 0


def test_containers_take_values(write):
    model_file(CONTAINERS["sequence"][0])
    assert len(fed("m.onnx")["X"]) == 4 and len(fed("m.onnx", select="X_length=9")["X"]) == 9
    ragged = [np.zeros((2, 3), np.float32), np.ones((1, 3), np.float32)]
    Path("x.pb").write_bytes(numpy_helper.from_list(ragged).SerializeToString())
    assert [one.shape for one in fed("m.onnx", input="X=x.pb")["X"]] == [(2, 3), (1, 3)]
    model_file(CONTAINERS["map"][0], "map.onnx")
    assert list(fed("map.onnx")["X"]) == ["a", "b"] and fed("map.onnx", input={"X": {"b": 2}})["X"] == {
        "b": 2
    }
    model_file(CONTAINERS["optional"][0], "optional.onnx")
    assert fed(write("s.toml", "model.file = 'optional.onnx'\ninputs.X.omit = true"))["X"] is None
