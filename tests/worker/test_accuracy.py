import numpy as np

from benchbench.worker import accuracy


def test_the_end_of_a_large_output_is_looked_at():
    want = np.ones(1_000_003, np.float32)
    got = want.copy()
    got[-1] = 1.01
    assert "element 1000002" in accuracy.compare(got, want, {})["problem"]


def test_tolerances_follow_the_dtype_and_the_scale():
    def passes(got, want, dtype, **limits):
        return not accuracy.compare(np.array(got, dtype), np.array(want, dtype), limits)["problem"]

    assert passes([1.003], [1], "float16") and not passes([1.003], [1], "float32")
    assert not passes([2e-9, 1e-9], [1e-9, 1e-9], "float32")
    assert not passes([2**62 + 1], [2**62], "int64")
    assert not passes([np.inf, 1], [-np.inf, 1], "float32") and passes([np.inf, 1], [np.inf, 1], "float32")
    assert passes([1.1], [1], "float32", atol=0.2)
    assert not passes([1.1], [1], "float32", atol=0.2, max_mean_error=0.05)
