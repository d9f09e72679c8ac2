import pytest
from figures import assert_legible
from support import run, runtime, saved

from benchbench.machine.placement import Placement

pytestmark = pytest.mark.slow


def test_the_profile_reveals_the_casts():
    results = run("abs", ["onnxruntime", "openvino"], select=["dtype=float16", "size=1e5"], profile=True)
    text = results.render()
    assert "onnxruntime ran: Cast, Abs, Cast" in text and "difference" in text and "peak memory" not in text
    for figure in results.figures().values():
        assert_legible(figure)


def test_threads_beyond_the_cpus_are_not_passed_off_as_measured():
    results = run(saved(), select="size=4", threads=[1, Placement.find().limit + 1])
    assert [e.status for e in results.estimates] == ["ok", "unavailable"]
    assert "small.scaling" in results.figures()


def test_a_call_slower_than_the_time_cap_gets_one_sample():
    e = run(saved(), runtime("time.sleep(0.02)"), repeat=None, max_repeat_time=0.01).estimates[0]
    assert e.samples == 1 and e.median_s >= 0.02 and e.low_s is None
