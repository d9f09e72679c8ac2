"""A marker is planted in each source of private values, and sought in all that is meant to be shared."""

import json
import subprocess
import sys
from pathlib import Path

import onnx
import pyarrow.parquet as pq
import pytest
from support import model_file, run, runtime, said, saved

import benchbench
from benchbench.common import sharing

MARKER, NUMBER = "zqmarker", "73519"
ENCODER = f"""g (string[batch] word, float[batch] age) => (float[batch] Y, string[batch] same) {{
    code = ai.onnx.ml.LabelEncoder<keys_strings=["{MARKER}1", "{MARKER}2"], values_floats=[1.0, 2.0]>(word)
    Y = Add(code, age)
    same = Identity(word)
}}"""
FAULTY = """
    import os, sys, time
    import numpy as np, onnx, onnxruntime

    def load(model, threads, fault="none", license_key=None, customer=None):
        ops = [node.op_type for node in onnx.load_from_string(model).graph.node]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model, options)

        def run(feeds):
            outputs = session.run(None, feeds)
            if fault == "crash":
                print(feeds, os.environ["LD_LIBRARY_PATH"])
                os.abort()
            if fault == "raise":
                raise KeyError(feeds["word"][0])
            if fault == "refuse":
                raise NotImplementedError(f"unknown word {feeds['word'][0]}")
            time.sleep(0.001 + 0.015 * (fault == "slow") * (ops.count("LabelEncoder") + ops.count("Add")))
            if fault == "number":
                outputs[0] = outputs[0] + 100
            return [outputs[0], outputs[1] + "!"] if fault == "word" else outputs

        run.describe = lambda: {"licensed_to": license_key}
        return run
"""
PRIVATE = f"license_key={MARKER}3,customer={MARKER}4"


def shared_by(results):
    """Every output that is made from a results file."""
    table = pq.read_table(results.path)
    texts = [f"{table.to_pydict()}{table.schema.metadata}", benchbench.load(results.path).render(all=True)]
    texts += [results.render(format) for format in ("markdown", "json", "csv", "pyperf")]
    page = benchbench.report(results, formats="svg")
    texts += [path.read_text().split("base64")[0] for path in page.files] + [page.page.read_text()]
    return texts + [benchbench.compare(results, results).render(format) for format in ("markdown", "json")]


def assert_clean(texts):
    assert [text for text in texts if MARKER in text or f"{NUMBER}." in text.replace(f".{NUMBER}", "")] == []


@pytest.mark.slow
def test_a_run_whose_runtimes_quote_the_user_s_table(write, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", f"/opt/{MARKER}")
    monkeypatch.setenv("OMP_SCHEDULE", MARKER)
    write("rows.csv", f"word,age\n{MARKER}5,{NUMBER}\n")
    runtimes = [f"{write('mine.py', FAULTY)},{PRIVATE}", "bad=mine.py,fault=crash|raise|refuse|word|number"]
    results = run(model_file(ENCODER), runtimes, inputs="rows.csv")
    statuses = ["ok", "error", "error", "unsupported", "mismatch", "mismatch"]
    assert [e.status for e in results.estimates] == statuses
    assert_clean(shared_by(results))
    assert said(results.render()).count(f"{MARKER}5") >= 4  # the terminal has them
    assert "KeyError (mine.py, line" in results.estimates[2].reason
    checked = benchbench.check("m.onnx", runtimes="mine.py,fault=crash|word", inputs="rows.csv")
    assert_clean([checked.render("markdown"), checked.render("json")])
    assert f"{MARKER}5" in checked.render()


@pytest.mark.slow
@pytest.mark.parametrize("given", [None, f"word={MARKER}5", f"word={NUMBER}.0"])
def test_a_vocabulary_and_text_on_the_command_line(given):
    results = run(
        model_file(ENCODER), "onnxruntime", select="batch=2", input=[given, "age=3"] if given else None
    )
    assert_clean(shared_by(results))
    assert "--input age=3" in results.footer.command or not given


@pytest.mark.slow
def test_the_text_of_a_scenario(write):
    write("mine.py", FAULTY)
    text = benchbench.new(model_file(ENCODER)).read_text()
    assert MARKER in text
    results = run(saved(text.replace('"openvino"', f'"mine.py,{PRIVATE}"')))
    assert_clean(shared_by(results))
    tuned = benchbench.tune("m.toml", runtimes=f"mine.py,{PRIVATE}", threads=1, repeat=1, plots=False)
    assert_clean([tuned.render("markdown"), tuned.render("json"), tuned.results.footer.model_dump_json()])


@pytest.mark.slow
def test_what_was_left_out_can_still_be_raced_again(exact_clock):
    graph = "g (float[4] X, string[1] word) => (float[4] Y) { Y = Abs(X) }"
    options = {"input": f"word={MARKER}"}
    old = run(model_file(graph), f"mine={runtime('time.sleep(1e-4)')}", **options)
    new = run("m.onnx", f"mine={runtime('time.sleep(0.001)')}", **options)
    (change,) = benchbench.compare(old, new, rerun=True).changes
    assert (change.method, change.verdict) == ("paired", "slower")


@pytest.mark.slow
def test_reproducers_have_made_up_words_and_values_and_no_folder(write, exact_clock):
    mine = write(f"{MARKER}/mine.py", FAULTY)
    found = benchbench.explain(
        model_file(ENCODER, f"{MARKER}/m.onnx"),
        runtimes=[f"old={mine},{PRIVATE}", f"new={mine},fault=slow"],
        input=[f"word={MARKER}1", f"age={NUMBER}"],
        select="batch=1",
        repeat=3,
        threshold="100%",
        output="found",
    )
    folders = {one.op: Path(one.folder) for one in found.culprits}
    assert folders.keys() == {"LabelEncoder", "Add"}
    files = [path for path in Path("found").rglob("*") if path.is_file()]
    assert_clean([path.read_text("latin-1") for path in files if path.name != "report.md"])
    assert MARKER not in Path("found/report.md").read_text()
    (node,) = onnx.load(folders["LabelEncoder"] / "model.onnx").graph.node
    keys = onnx.helper.get_node_attr_value(node, "keys_strings")
    assert [len(key) for key in set(keys)] == [len(MARKER) + 1] * 2
    for side in ("old", "new"):
        assert f"Make {side}-runtime a link" in (folders["Add"] / "reproduce.py").read_text()
        (folders["Add"] / f"{side}-runtime").symlink_to(Path(MARKER).absolute())
    assert subprocess.check_output([sys.executable, folders["Add"] / "reproduce.py"]).count(b"median") == 2


@pytest.mark.parametrize(
    ("value", "recorded"),
    [("PASSIVE", "PASSIVE"), ("AVX512_CORE", "AVX512_CORE"), ("/x/libjemalloc.so.2", "libjemalloc.so.2")],
)
def test_a_setting_in_the_environment_stays(value, recorded):
    assert sharing.variable(value) == recorded


def test_a_scenario_s_vocabulary_goes_and_its_modes_stay():
    model = {"attributes": {"keys_strings": [MARKER], "mode": "linear"}, "text": ENCODER}
    shared = json.dumps(sharing.scenario({"model": model}))
    assert MARKER not in shared and "linear" in shared
