"""Made-up inputs make a model do real work, and say that they were made up."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import fed, model_file, planned, run

LOOP = """g (float[8] x, int64 steps) => (float[8] y) <bool go = {1}> {
    y = Loop(steps, go, x) <body = b (int64 i, bool c, float[8] h) => (bool d, float[8] k)
        { d = Identity(c)  k = Tanh(h) }> }"""
ROWS = """g (float[5,8] x, int64 n) => (float[?,8] y) <bool go = {1}> {
    y = Loop(n, go) <body = b (int64 i, bool c) => (bool d, float[8] k)
        { d = Identity(c)  k = Gather(x, i) }> }"""
BRANCH = """g (float[8,8] x, {kind} n) => (float[8,8] y) <int64 limit = {{8000}}> {{ {condition}
    y = If(c) <{0} = a () => (float[8,8] p) {{ p = MatMul(x, x) }},
        {1} = b () => (float[8,8] q) {{ q = Neg(x) }}> }}"""
HEAVY_THEN, HEAVY_ELSE = ("then_branch", "else_branch"), ("else_branch", "then_branch")
MASKED = """g (float[2,30] x, int64[2] n) => (float[2,30] y)
    <int64 zero = {0}, int64 one = {1}, int64[1] last = {1}> {
    s = Shape(x)  t = Gather(s, one)  r = Range(zero, t, one)  u = Unsqueeze(n, last)  m = Less(r, u)
    f = Cast <to = 1> (m)  y = Mul(x, f) }"""
GUESSES = {
    "trips": (LOOP.replace("steps", "n"), 16),
    "trips over rows": (ROWS, 5),
    "equal": (BRANCH.format(*HEAVY_THEN, kind="int64", condition="c = Equal(n, limit)"), 8000),
    "unequal": (BRANCH.format(*HEAVY_ELSE, kind="int64", condition="c = Equal(n, limit)"), 8001),
    "less": (BRANCH.format(*HEAVY_THEN, kind="int64", condition="c = Less(n, limit)"), 7999),
    "not": (BRANCH.format(*HEAVY_ELSE, kind="int64", condition="e = Equal(n, limit)  c = Not(e)"), 8000),
    "flag": (BRANCH.format(*HEAVY_ELSE, kind="bool", condition="c = Identity(n)"), False),
    "mask": (MASKED, [30, 30]),
    "recurrent": (
        "g (float[7,2,3] x, float[1,4,3] w, float[1,4,4] r, int32[2] n) => (float[7,1,2,4] y)"
        '{ y = RNN <hidden_size = 4> (x, w, r, "", n) }',
        [7, 7],
    ),
    "k": ("g (float[3,9] x, int64[1] n) => (float[3,?] y) { y, i = TopK(x, n) }", [9]),
    "declared k": ("g (float[3,9] x, int64[1] n) => (float[3,4] y) { y, i = TopK(x, n) }", [4]),
    "repeats": ("g (float[3,9] x, int64[2] n) => (float[?,?] y) { y = Tile(x, n) }", [2, 2]),
    "shape": ("g (float[4,6] x, int64[3] n) => (float[2,3,4] y) { y = Reshape(x, n) }", [2, 3, 4]),
    "any shape": ("g (float[4,6] x, int64[3] n) => (float[?,?,?] y) { y = Reshape(x, n) }", [1, 1, -1]),
    "ends": (
        "g (float[4,6] x, int64[1] n) => (float[4,?] y) <int64[1] a = {1}> { y = Slice(x, a, n, a) }",
        [6],
    ),
    "scales": (
        'g (float[1,1,4,4] x, float[4] n) => (float[?,?,?,?] y) { y = Resize(x, "", n) }',
        [1, 1, 2, 2],
    ),
    "rate": (
        "g (float[4] x, float n) => (float[?] y) <float ten = {10}, int64[1] a = {0}>"
        "{ m = Mul(n, ten)  c = Cast <to = 7> (m)  u = Unsqueeze(c, a)  y = Tile(x, u) }",
        1,
    ),
}


def guessed(*arguments, **options):
    return [tensor.name for tensor in planned(*arguments, **options)[0].inputs if tensor.decides]


@pytest.mark.parametrize("kind", GUESSES)
def test_an_input_that_decides_the_work_gets_a_value_that_does_some(kind):
    graph, value = GUESSES[kind]
    assert fed(model_file(graph))["n"].tolist() == value and guessed("m.onnx") == ["n"]
    assert guessed("m.onnx", input={"n": value}) == []


def test_a_length_is_the_dimension_of_the_input_that_it_is_named_after():
    model_file("""g (float[1,80,frames] audio, int64[1,words] text, int64[1] text_lengths, int64[1] audio_len)
        => (int64[1] y) { y = Add(text_lengths, audio_len) }""")
    values = fed("m.onnx", select=["frames=300", "words=12"])
    assert (values["text_lengths"].tolist(), values["audio_len"].tolist()) == ([12], [300])


def test_data_that_only_lends_its_shape_is_not_a_guess():
    model_file("g (float[4,6] x, float[24] v) => (float[4,6] y) { s = Shape(x)  y = Reshape(v, s) }")
    assert guessed("m.onnx") == []


def test_data_that_ends_a_loop_is_a_guess_and_stays_random():
    model_file("""g (float[64] x) => (float[64] y) <bool go = {1}, float small = {0.01}, int64 most = {99}> {
        y = Loop(most, go, x) <body = b (int64 i, bool c, float[64] h) => (bool d, float[64] k)
        { k = Tanh(h)  top = ReduceMax <keepdims = 0> (k)  d = Greater(top, small) }> }""")
    assert guessed("m.onnx") == ["x"] and len(set(fed("m.onnx")["x"])) == 64


def test_each_column_is_drawn_from_its_own_categories():
    model_file("""g (string[90,2] x) => (float[90,1,2] a, float[90,1,3] b)
        <int64[1] i = {0}, int64[1] j = {1}> {
        p = Gather <axis = 1> (x, i)  q = Gather <axis = 1> (x, j)
        a = ai.onnx.ml.OneHotEncoder <cats_strings = ["on", "off"], zeros = 0> (p)
        b = ai.onnx.ml.OneHotEncoder <cats_strings = ["S", "M", "L"], zeros = 0> (q) }""")
    assert [set(column) for column in fed("m.onnx")["x"].T] == [{"on", "off"}, {"S", "M", "L"}]


@pytest.mark.slow
def test_a_pipeline_with_text_categories_and_numbers_runs_as_it_is():
    import skl2onnx
    from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType
    from sklearn.compose import make_column_transformer
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    table = pd.DataFrame(
        {
            "note": ["very good", "not good"],
            "a": ["x", "y"],
            "b": ["p", "q"],
            "doors": [3, 5],
            "price": [1.0, 2.0],
        }
    )
    steps = [(CountVectorizer(), "note"), (OneHotEncoder(), ["a", "b"]), (OneHotEncoder(), ["doors"])]
    columns = make_column_transformer(*steps, remainder="passthrough")
    kinds = [StringTensorType] * 3 + [Int64TensorType, FloatTensorType]
    model = skl2onnx.to_onnx(
        make_pipeline(columns, LogisticRegression()).fit(table, [0, 1]),
        initial_types=[(name, kind([None, 1])) for name, kind in zip(table, kinds, strict=True)],
        options={CountVectorizer: {"locale": "C"}},
    )
    Path("m.onnx").write_bytes(model.SerializeToString())
    values = fed("m.onnx", select="batch=50")
    assert set(" ".join(values["note"].flat).split()) == {"very", "good", "not"}
    assert [set(values[name].flat) for name in ("a", "b", "doors")] == [{"x", "y"}, {"p", "q"}, {3, 5}]
    results = run("m.onnx", select="batch=50")
    assert [e.status for e in results.estimates] == ["ok", "unsupported"] and results.exit_status() == 0


@pytest.mark.slow
def test_the_results_say_what_was_made_up_and_how_to_set_it():
    results = run(model_file(LOOP), "onnxruntime")
    assert "x: float32[8], random, standard normal" in results.render()
    assert "steps: int64, 16. Guessed, and it sets a trip count: --input steps=16" in results.render()
    assert json.loads(results.render("json"))[0]["guessed"] == ["steps"]
    given = run("m.onnx", "onnxruntime", input="steps=3")
    assert given.estimates[0].guessed == [] and "steps" not in given.render()
    assert given.footer.command.endswith("--input steps=3 --warmup 0 --repeat 1")


@pytest.mark.slow
def test_an_error_names_the_made_up_input_that_caused_it():
    model_file("""g (string[3] code, int64[7] other) => (float[3] y, int64[7] z)
        { y = Cast <to = 1> (code)  z = Abs(other) }""")
    (e,) = run("m.onnx", "onnxruntime").estimates
    assert e.status == "error" and "made up for 'code' may be the cause" in e.reason
    assert e.reason.endswith("--input code=FILE.npy")
    assert run("m.onnx", "onnxruntime", input="code=12").exit_status() == 0


FOREST = """ai.onnx.ml.TreeEnsembleRegressor<
    n_targets=1, nodes_treeids=[0,0,0,0,0], nodes_nodeids=[0,1,2,3,4],
    nodes_featureids=[0,1,0,0,0], nodes_values=[50.0,-7.0,0.0,0.0,0.0], nodes_truenodeids=[1,3,0,0,0],
    nodes_falsenodeids=[2,4,0,0,0], nodes_modes=["BRANCH_LEQ","BRANCH_LEQ","LEAF","LEAF","LEAF"],
    target_treeids=[0,0,0], target_nodeids=[2,3,4], target_ids=[0,0,0], target_weights=[1.0,2.0,3.0]>"""


@pytest.mark.parametrize(
    ("before", "thresholds"),
    [("Identity", [50, -7]), ("ai.onnx.ml.Scaler<offset=[100.0, 0.0], scale=[0.5, 2.0]>", [200, -3.5])],
)
def test_values_that_reach_a_forest_fall_on_both_sides_of_its_thresholds(before, thresholds):
    model = model_file(f"g (float[200,2] X) => (float[200,1] Y) {{ S = {before}(X)  Y = {FOREST}(S) }}")
    (tensor,) = planned(model)[0].inputs
    assert np.allclose((tensor.values() <= thresholds).mean(axis=0), 0.5, atol=0.15)
    assert tensor.decides == "the paths through a forest"


def test_values_that_reach_a_forest_by_another_way_are_guessed_too():
    model = model_file(f"g (float[9,2] X) => (float[9,1] Y) {{ S = Exp(X)  Y = {FOREST}(S) }}")
    assert planned(model)[0].inputs[0].decides
