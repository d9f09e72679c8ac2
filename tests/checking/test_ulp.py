"""The error in ULP: beside a time, between two builds, and over a function's whole domain."""

import json
import math
from pathlib import Path

import mpmath
import numpy as np
import pytest
import repository
from support import ABS, DATA, plans, run, said, saved

import benchbench
from benchbench.checking import special_values, ulp
from benchbench.models import elementwise, precision
from benchbench.models.functions import FUNCTIONS
from benchbench.scenario import examples

PLANTED = f"k={DATA / 'planted_bugs.c'},function="
KERNEL = (
    "#include <math.h>\nvoid k(float *x, float *y, long n) {{ while (n--) y[n] = exp(x[n]) * (1 + {}); }}"
)


def scenario(op="Exp", dtype="float32", name="input"):
    return f'model.op = "{op}"\ninputs.{name} = {{ dtype = "{dtype}", shape = [1000] }}\n'


def domain_rows(text, runtimes, **options):
    checked = benchbench.check(saved(text), runtimes=runtimes, accuracy=True, **options)
    return [row for row in json.loads(checked.render("json")) if row["case"] == "domain"], checked


@pytest.mark.parametrize("op", sorted(FUNCTIONS.keys() & examples.everything().keys()))
def test_each_formula_is_that_of_onnx(op):
    from onnx.reference import ReferenceEvaluator
    from support import built

    (plan,) = plans(f'model = {{ op = "{op}", example = "float32" }}')
    if (operator := elementwise.of(plan)) is None:
        return
    model, feeds = built(plan)
    values = {tensor.name: tensor.values() for tensor in plan.inputs}
    (want,) = ReferenceEvaluator(model).run(None, feeds)
    got = operator.in_float64([values.get(name) for name in operator.node.input])
    np.testing.assert_allclose(got, want, rtol=2e-3 if want.itemsize == 2 else 1e-5, atol=1e-5)


def test_an_error_is_counted_in_the_spacing_of_the_truth_and_a_denormal_is_left_out():
    operator = elementwise.of(plans(scenario())[0])
    x = np.array([0, 0, -100, 89, 88, np.nan], np.float32)
    got = np.array([1 + 3 * 2**-23, 1 - 2**-24, 0, 3e38, np.inf, 0], np.float32)
    found = ulp.errors(operator, [x], operator.truth([x]), got)
    assert found.ulp.tolist() == [3, 0.5, 0, 0, 0, 0]
    assert {kind: places.tolist() for kind, places in found.faults.items()} == {
        "nan": [5],
        "inf": [3, 4],
        "range": [],
    }


@pytest.mark.parametrize("name", ["Exp", "Erf"])
def test_the_truth_for_float64_is_wider(name):
    truth = precision.beyond_float64(FUNCTIONS[name].formula, [np.array([0.3])])
    with mpmath.workprec(200):
        exact = getattr(mpmath, name.lower())(mpmath.mpf(0.3))
        assert abs(exact - truth.value[0] - truth.value[0] * truth.remainder[0]) < 0.01 * math.ulp(
            truth.value[0]
        )


def test_the_points_at_which_a_function_overflows_are_found():
    points = special_values.turning_points(elementwise.of(plans(scenario())[0]), np.dtype("float32"))
    assert points == pytest.approx([88.72, -87.33], abs=0.02)


@pytest.mark.slow
def test_the_error_stands_beside_the_speedup_and_can_be_bounded():
    results = run(saved(scenario()), PLANTED + "exp_ok|exp_poly", plots=True)
    exact, rough = (e.max_ulp for e in results.estimates)
    assert exact < 0.51 and 42 < rough < 86
    for text in (results.render(), results.render("markdown"), benchbench.report(results).page.read_text()):
        assert f"{rough:.0f} ULP" in text
    assert any(Path().rglob("*accuracy*.png"))
    bounded = run(saved(scenario() + "check.max_ulp = 2"), PLANTED + "exp_ok|exp_poly")
    assert [e.status for e in bounded.estimates] == ["ok", "mismatch"]
    assert "above max_ulp = 2" in bounded.estimates[1].reason


@pytest.mark.slow
def test_an_exact_operator_has_no_error_and_a_sum_has_no_figure():
    assert {e.max_ulp for e in run(saved()).estimates} == {0}
    assert {
        e.max_ulp for e in run(saved(ABS.replace("Abs", "ReduceSum").replace(".X", ".data"))).estimates
    } == {None}
    with pytest.raises(benchbench.BenchbenchError, match="one elementwise operator"):
        benchbench.check("small.toml", accuracy=True)


@pytest.mark.slow
def test_a_build_that_lost_accuracy_is_said_to(write):
    write("k.c", KERNEL.format(0))
    before = run(saved(scenario()), "mine=k.c", output="before.parquet")
    write("k.c", KERNEL.format(1e-5))
    comparison = benchbench.compare(before, run("small.toml", "mine=k.c"))
    (row,) = json.loads(comparison.render("json"))
    assert row["less_accurate"] and row["old_max_ulp"] <= 0.5 and row["new_max_ulp"] > 80
    for text in (comparison.render(), comparison.render("markdown")):
        assert "less accurate" in said(text) and "ULP, against 0.5 ULP" in said(text)


@pytest.mark.slow
def test_the_domain_shows_the_largest_error_and_each_range_of_faults():
    (right, over, nan), checked = domain_rows(
        scenario(), PLANTED + "exp_ok|exp_over|exp_nanbody", output="out"
    )
    assert right["verdict"] == "PASS" and right["faults"] == [] and 0.49 < right["max_ulp"] < 1
    assert isinstance(right["worst_input"], float) and checked.exit_status() == 1
    ((kind, _, low, high),) = (fault.values() for fault in over["faults"])
    assert (kind, low, high) == ("inf", np.nextafter(np.float32(88.5), 99), np.float32(88.7228317))
    assert [(fault["kind"], fault["low"]) for fault in nan["faults"]] == [("nan", None)]
    assert len(list(Path("out").glob("*error*.png"))) == 1


@pytest.mark.slow
def test_the_domain_of_other_types_and_of_two_inputs():
    (half,), _ = domain_rows(scenario("Sqrt", "float16", "X"), "numpy")
    assert half["inputs_tried"] == 65536 and half["max_ulp"] <= 0.5 and half["verdict"] == "PASS"
    both = scenario("Div", "float64", "A") + 'inputs.B = { dtype = "float64", shape = [1000] }'
    (quotient,), _ = domain_rows(both, "onnxruntime")
    assert (
        0.49 < quotient["max_ulp"] <= 0.501 and len(quotient["worst_input"]) == 2 and not quotient["faults"]
    )


@pytest.mark.slow
def test_bisect_finds_where_an_answer_went_wrong_whichever_end_is_named_good():
    repository.git("init", "--quiet")
    repository.write(".gitignore", "results\ncache\n")
    saved('runtimes = ["mine=k.c"]\n' + scenario())
    commits = []
    for error in (0, 1e-7, 0.01, 0.02):
        repository.write("k.c", KERNEL.format(error))
        commits.append(repository.commit())
    for good, bad, check in ((0, 3, "error"), (3, 0, "warn")):
        found = benchbench.bisect(
            "small.toml", good=f"git:{commits[good]}", bad=f"git:{commits[bad]}", repeat=1, check=check
        )
        assert (found.last_good, found.first_bad, found.exit_status()) == (commits[1], commits[2], 1)
        assert "is the first commit that gives a wrong output" in said(found.render())
