"""The operators suite, and the examples that it is made of."""

import pytest
from support import job, planned, run

import benchbench
from benchbench import BenchbenchError
from benchbench.scenario import examples, scenario


def test_the_suite_lists_every_example_and_each_can_be_built():
    assert scenario.load("operators").sweep.axes["op"] == sorted(examples.everything())
    usual = [one.case.axes for one in job("operators").cases]
    assert len({axes["op"] for axes in usual}) == len(usual) > 150
    assert {"op": "And", "dtype": "bool"} in usual and {"op": "LRN", "dtype": "float32"} in usual
    assert {"op": "Add", "dtype": "int8"} in [one.case.axes for one in job("operators", big=True).cases]


def test_no_input_of_an_example_is_left_to_be_made_up():
    cases = planned("operators", select="op=Scan,CastMap,OptionalGetElement")
    assert [tensor.is_made_up for case in cases for tensor in case.inputs] == [False] * 4


@pytest.mark.parametrize("op", ["Abs", "LRN", "Range", "Loop", "TreeEnsemble", "Resize"])
def test_new_writes_the_suite_s_case(op):
    (written,), (raced,) = planned(benchbench.new(op)), planned("operators", select=f"op={op}")
    assert [(t.name, t.dtype, t.shape) for t in written.inputs] == [
        (t.name, t.dtype, t.shape) for t in raced.inputs
    ]


@pytest.mark.parametrize(
    ("select", "message"), [(["op=Lrm"], "no example of 'Lrm'"), (["op=And", "dtype=float16"], "such a type")]
)
def test_a_selection_with_no_example_is_refused(select, message):
    with pytest.raises(BenchbenchError, match=message):
        job("operators", select=select)


@pytest.mark.slow
def test_the_suite_is_drawn_as_a_ranking():
    results = run("operators", ["onnxruntime", "numpy"], select="op=Abs,Sqrt")
    assert next(iter(results.figures())) == "operators.ranking" and results.exit_status() == 0
