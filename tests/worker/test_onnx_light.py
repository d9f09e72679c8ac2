"""The adapter of onnx-light, against a stand-in."""

import pytest
from support import ABS, DATA, model_file, run, said, saved

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _stand_in(monkeypatch):
    monkeypatch.syspath_prepend(DATA / "stand_in")
    monkeypatch.setenv("PYTHONPATH", str(DATA / "stand_in"))


def facts(results, runtime):
    (machine,) = results.footer.machines.values()
    return machine.facts(results.estimates[0].scenario, runtime)


@pytest.mark.parametrize("release", ["new", "old"])
def test_the_kernels_that_ran_are_recorded_outside_the_timed_call(release, monkeypatch):
    monkeypatch.setenv("STAND_IN", release)
    results = run(
        saved(), ["onnx-light", "onnx-light-cpu", "bare=onnx-light-cpu,prebuilt=on"], select="size=4"
    )
    assert [(e.status, e.flags) for e in results.estimates] == [("ok", [])] * 3
    assert all(e.median_s < 3600 and e.load_s < 3600 for e in results.estimates)
    plain, optimised = facts(results, "onnx-light"), facts(results, "onnx-light-cpu")
    assert (plain["version"], optimised["version"], optimised["onnx_light"]) == ("0.3.0", "0.1.7", "0.3.0")
    assert plain["settings"]["kernels"] == ["ai.onnx:Abs"]
    assert optimised["settings"]["kernels"] == ["onnx_light_cpu::Abs"]


def test_a_registration_that_is_ignored_is_flagged(monkeypatch):
    monkeypatch.setenv("STAND_IN", "ignored")
    results = run(saved(), ["onnx-light", "onnx-light-cpu"], select="size=4")
    assert [e.flags for e in results.estimates] == [[], ["plain kernels"]]
    assert "plain kernels" in said(results.render())


def test_one_plain_node_among_optimised_ones_is_flagged():
    model = model_file("g (float[4] X) => (float[4] Y) { A = Abs(X)  Y = Neg(A) }")
    assert run(model, "onnx-light-cpu", threads=1).estimates[0].flags == ["plain kernels"]


def test_an_unknown_operator_is_unsupported():
    results = run(saved(ABS.replace("Abs", "Sign")), "onnx-light", select="size=4")
    assert results.estimates[0].status == "unsupported" and "Sign" in results.estimates[0].reason


def test_sequences_and_scalars_are_fed_as_its_own_code_does_after_a_primer():
    graph = "g (seq(float[2]) S, float X) => (int64 N, float Y) { N = SequenceLength(S)  Y = Abs(X) }"
    results = run(model_file(graph), "onnx-light,prebuilt=off|on")
    assert [e.status for e in results.estimates] == ["ok"] * 2
    assert all(e.load_s < 3600 for e in results.estimates)


def test_its_cache_of_tuned_kernels_is_recorded(write, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", ".")
    before = run(saved(), "onnx-light", select="size=4")
    write("onnx-light/kernel_tuning.cache", "onnx_light_kernel_tuning_cache 1")
    after = run(saved(), "onnx-light", select="size=4", against=before)
    assert any("kernel_tuning_cache was None" in note for note in after.comparison.notes)
