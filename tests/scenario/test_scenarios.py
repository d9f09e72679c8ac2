import codecs
import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest
from support import ABS, ROOT, cases, job, plans, saved

import benchbench
from benchbench import BenchbenchError
from benchbench.scenario import catalog, scenario
from benchbench.scenario.cases import expand


@pytest.mark.parametrize(
    ("name", "counts"), [("abs", (21, 6, 21)), ("tree_ensemble", (60, 8, 96))], ids=["abs", "tree_ensemble"]
)
def test_tiers(name, counts):
    assert tuple(len(expand(scenario.load(name), tier)) for tier in (None, "quick", "big")) == counts


def test_named_cases_may_set_different_keys():
    text = """
        [model]
        op = "LeakyRelu"
        attributes = { alpha = "$alpha" }
        [inputs.X]
        dtype = "float32"
        shape = ["$n"]
        [[cases]]
        name = "plain"
        [[cases]]
        name = "steep"
        alpha = 0.5
        [axes]
        n = [1, 2]
    """
    found = {case.name: case.recipe.model.attributes for case in cases(text)}
    assert found["name=plain,n=2"] == {} and found["name=steep,alpha=0.5,n=1"] == {"alpha": 0.5}
    assert len(found) == 4


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + ABS.encode(),
        ABS.encode("utf-16"),
        ABS.replace("\n", "\r\n").encode(),
        ABS.replace("\n", "\r").encode(),
        ABS.replace("float32", "Float32").encode(),
        ABS.replace("float32", "fp32").encode(),
        ABS.replace("[4, 8]", '[4e0, "8", 8.0]').encode(),
        ABS.replace('["$size"]', '"$size"').replace('["onnxruntime"]', '"onnxruntime"').encode(),
    ],
    ids=["bom", "utf16", "crlf", "cr", "case", "alias", "numbers", "single"],
)
def test_files_as_people_save_them(data):
    Path("typed.toml").write_bytes(data)
    clean, typed = (job(name) for name in (saved(), "typed.toml"))
    assert [(i.case.name, i.case.recipe) for i in typed.cases] == [
        (i.case.name, i.case.recipe) for i in clean.cases
    ]
    assert list(typed.runtimes.values()) == list(clean.runtimes.values())


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("runtimes", "runtime", "unknown key 'runtime'. Did you mean 'runtimes'?"),
        ("shape", "shap", "inputs.X: unknown key 'shap'. Did you mean 'shape'?"),
        ("float32", "flaot32", "inputs.X.dtype: unknown dtype 'flaot32'. Did you mean 'float32'?"),
        ('"Abs"', '"Abz"', "Did you mean 'Abs'?"),
        ('"onnxruntime"', '"onnxruntim"', "Did you mean 'onnxruntime'?"),
        ("$size", "$sise", "Did you mean 'size'?"),
        ("[4, 8]", '["1,000"]', "axes.size: '1,000' is ambiguous"),
        ("[4, 8]", "[1.5]", "not a whole number"),
        ("[4, 8]", "[-1]", "greater than or equal to 0"),
        ("[4, 8]", "[]", "axes.size"),
        ("size", "seconds", "the results have a column of that name"),
        ('"Abs"', "Abs", "Text needs quotes"),
        ('"Abs"', "\u201cAbs\u201d", "curly quotes"),
        ("[axes]", "constant = true\n[axes]", "fold it away"),
        ("[axes]", "fill = 1\nnormal = [0, 1]\n[axes]", "Keep one"),
        ("[axes]", "values = [1, 2]\n[axes]", "values, not 2"),
        ("[axes]", 'file = "none.npy"\n[axes]', "there is no file 'none.npy'"),
        ("[model]", "threads = 0\n[model]", "not a thread count"),
        (
            "[axes]",
            '[[gates]]\nruntime = "onnxruntime"\nwhere = {size = 5}\nmin_speedup = 1\n[axes]',
            "no case has",
        ),
        ("[axes]", '[[gates]]\nruntime = "other"\nmin_speedup = 1\n[axes]', "no runtime has the label"),
        ("[axes]", '[plot]\nx = "sizes"\n[axes]', "plot.x"),
    ],
)
def test_a_mistake_is_named_with_its_file(old, new, words):
    with pytest.raises(BenchbenchError, match=f"^small.toml: .*{re.escape(words)}"):
        job(saved(ABS.replace(old, new)))


def test_inputs_do_not_depend_on_the_rest_of_the_sweep():
    whole, alone = plans(ABS)[1], plans(ABS, select={"size": [8]})[0]
    assert whole.inputs[0].values().tobytes() == alone.inputs[0].values().tobytes()


def test_the_published_schema_is_the_generated_one():
    """Renew it with: benchbench schema > docs/scenario.schema.json"""
    assert json.loads((ROOT / "docs/scenario.schema.json").read_text()) == benchbench.schema()


def test_the_schema_takes_the_catalog_and_refuses_a_typo():
    for path in catalog.bundled().values():
        jsonschema.validate(tomllib.loads(path.read_text()), benchbench.schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads(ABS.replace("shape", "shap")), benchbench.schema())
