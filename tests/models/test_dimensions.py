import shlex

import onnx
import pytest
from support import fed, job

from benchbench import BenchbenchError


def with_dims(**inputs):
    values = [onnx.helper.make_tensor_value_info(name, 1, dims) for name, dims in inputs.items()]
    nodes = [onnx.helper.make_node("Abs", [values[0].name], ["y"])]
    graph = onnx.helper.make_graph(nodes, "g", values, [onnx.helper.make_tensor_value_info("y", 1, None)])
    onnx.save(onnx.helper.make_model(graph), "m.onnx")
    return "m.onnx"


@pytest.mark.parametrize(
    ("name", "size"),
    [("a + 1", 7), ("a+b", 10), ("2*a*b", 48), ("(a - 2) // 2", 2), ("floor(a/4) + 1", 2), ("a-1", 5)],
)
def test_a_formula_is_worked_out(name, size):
    assert fed(with_dims(x=["a", "b"], z=[name]), select=["a=6", "b=4"])["z"].shape == (size,)


@pytest.mark.parametrize("name", ["past_sequence_length + 1", "total_sequence_length"])
def test_a_decoder_s_mask_covers_the_past_and_the_new_tokens(name):
    with_dims(ids=["sequence_length"], past=["past_sequence_length"], mask=[name])
    assert fed("m.onnx", select=["sequence_length=3", "past_sequence_length=16"])["mask"].shape == (19,)


def test_a_formula_s_own_size_may_still_be_given():
    assert fed(with_dims(x=["a"], z=["a + 1"]), select=["a=2", "a + 1=9"])["z"].shape == (9,)


@pytest.mark.parametrize(
    "name", ["batch-size", "it's $HOME; *", "__import__('os').mkdir('ran')", "2**n", "größe 1"]
)
def test_any_other_name_is_just_a_name_and_the_advice_can_be_pasted(name, tmp_path):
    with pytest.raises(BenchbenchError) as refusal:
        job(with_dims(x=[name, "height"]))
    words = shlex.split(str(refusal.value).partition("or add: ")[2])
    assert words[::2] == ["--select"] * 2 and fed("m.onnx", select=words[1::2])["x"].shape == (1, 224)
    assert not (tmp_path / "ran").exists()


def test_a_formula_that_has_no_size_is_refused():
    with pytest.raises(BenchbenchError, match=r"dimension 'a - 5': it has no size\. Choose larger a"):
        job(with_dims(x=["a"], z=["a - 5"]), select="a=2")
