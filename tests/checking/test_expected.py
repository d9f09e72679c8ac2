"""An output is only called right against something independent."""

import numpy as np
import onnx
import pytest
from support import run, saved

import benchbench

NEGPOS = """
    runtimes = ["onnxruntime"]
    [model]
    op = "NegPos"
    domain = "ai.onnx.contrib"
    custom_ops = "{}"
    [inputs]
    X = {{ dtype = "float32", values = [[-1, 2]] }}
    [outputs]
    negative = {{ dtype = "float32" }}
    positive = {{ dtype = "float32" }}
"""

pytestmark = pytest.mark.slow


def test_a_custom_op_is_unchecked_until_it_has_golden_files():
    text = NEGPOS.format("onnxruntime_extensions")
    results = run(saved(text))
    assert results.estimates[0].is_unchecked and "UNCHECKED" in results.render()
    assert (results.exit_status(), results.exit_status(strict=True)) == (0, 3)
    assert "sha256:" in results.recording.process_runs[0].setup.settings["custom_ops"][0]
    assert {finding.verdict for finding in benchbench.check("small.toml").findings} == {"UNCHECKED"}

    np.save("negative.npy", np.array([[-1, 0]], np.float32))
    onnx.save_tensor(onnx.numpy_helper.from_array(np.array([[0, 3]], np.float32)), "positive.pb")
    saved(text + '    [check.expected]\n    negative = "negative.npy"\n    positive = "positive.pb"')
    assert [(f.verdict, f.max_error, f.mean_error) for f in benchbench.check("small.toml").findings] == [
        ("PASS", 0, 0),
        ("REVIEW", 1, 0.5),
    ]


@pytest.mark.parametrize("library", ["lib/missing.so", "no_such_package"])
def test_a_missing_library_is_unavailable(library):
    results = run(saved(NEGPOS.format(library)))
    assert results.estimates[0].status == "unavailable" and results.exit_status() == 0


def test_a_runtime_is_never_its_own_reference():
    assert run(saved(), "reference").estimates[0].checked_against == "onnxruntime"


def test_a_reference_that_contradicts_the_model_s_types_is_passed_over():
    """onnx.reference answers this one with a list, where the model declares a tensor."""
    findings = benchbench.check(benchbench.new("Optional"), runtimes="onnxruntime").findings
    assert {finding.verdict for finding in findings} <= {"PASS", "UNCHECKED"}
