"""Tolerances follow what a model computes in, not what it returns."""

import numpy as np
import pytest
from support import model_file, planned

from benchbench.worker import accuracy

WANT = np.random.default_rng(0).normal(size=1000).astype(np.float32)
NOISE = np.random.default_rng(1).normal(size=1000).astype(np.float32)
BODIES = {
    "plain": "Y = Relu(X)",
    "stored in half": "h = Cast <to = 10> (X)  Y = Cast <to = 1> (h)",
    "half": "h = Cast <to = 10> (X)  e = Exp(h)  Y = Cast <to = 1> (e)",
    "quantized": "q, s, z = DynamicQuantizeLinear(X)  Y = DequantizeLinear(q, s, z)",
}


def tolerances(body):
    return planned(model_file(f"g (float[1000] X) => (float[1000] Y) {{ {body} }}"))[0].tolerances("Y")


@pytest.mark.parametrize(
    ("kind", "passes", "fails"),
    [("plain", 1e-5, 1e-3), ("stored in half", 1e-5, 1e-3), ("half", 1e-3, 5e-3), ("quantized", 0.03, 0.08)],
)
def test_the_error_that_is_allowed(kind, passes, fails):
    allowed = tolerances(BODIES[kind])
    found = accuracy.compare(WANT + np.float32(passes) * NOISE, WANT, allowed, reach=np.array(8.0))
    assert found["problem"] is None and found["relative_error"] == pytest.approx(passes, rel=0.1)
    wrong = accuracy.compare(WANT + np.float32(fails) * NOISE, WANT, allowed, reach=np.array(8.0))
    assert "of the output" in wrong["problem"]


def test_one_wild_element_is_wrong_even_in_a_quantized_model():
    got = WANT.copy()
    got[7] += 1
    assert (
        "1 of 1,000 values are off" in accuracy.compare(got, WANT, tolerances(BODIES["quantized"]))["problem"]
    )


def test_the_user_s_tolerance_is_never_loosened():
    allowed = tolerances(BODIES["quantized"]) | {"rtol": 1e-3}
    assert accuracy.compare(WANT * np.float32(1.01), WANT, allowed)["problem"]


def test_a_quantized_output_may_be_a_step_off_here_and_there():
    want = np.arange(200, dtype=np.uint8)
    assert not accuracy.compare(want + (want % 10 == 0), want, {"rounding": 0.05})["problem"]
    assert accuracy.compare(want + 1, want, {"rounding": 0.05})["problem"]
    assert accuracy.compare(want + (want == 5), want, {"rounding": 0.0})["problem"]


def test_the_cosine_is_that_of_the_two_outputs():
    got = WANT + NOISE
    cosine = got @ WANT / np.linalg.norm(got) / np.linalg.norm(WANT)
    assert accuracy.compare(got, WANT, {})["cosine"] == pytest.approx(cosine, rel=1e-5)
