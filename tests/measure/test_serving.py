"""Callers, mixed shapes and swept options. The runtimes sleep, so that the figures are known."""

import json
import sys

import pytest
from support import ABS, run, runtime, said, saved

import benchbench
from benchbench import BenchbenchError
from benchbench.runtimes import spec_syntax

ONE = ABS.replace("[4, 8]", "[4]")
GATES = '[[gates]]\nruntime = "mine"\nmin_calls_per_s = 1\nmax_cpu = "1ns"\n'


@pytest.mark.slow
def test_callers_share_one_model_and_their_calls_add_up():
    mine = runtime("time.sleep(0.005)", top="CONCURRENT = True")
    results = run(
        saved(ONE + GATES), [f"mine={mine}", f"lone={runtime(name='lone.py')}"], callers="1,4", repeat=102
    )
    one, lone, four, refused = results.estimates
    assert (one.axes["callers"], four.callers, four.samples) == (1, 4, 102)
    assert one.calls_per_s < min(200, four.calls_per_s) and four.p95_low_s <= four.p95_s <= four.p95_high_s
    assert 0 < four.cpu_s < four.median_s and four.idle_cpu_s is not None
    assert refused.status == "unsupported" and "CONCURRENT = True" in refused.reason
    assert [gate.verdict for gate in results.gates] == ["passed", "failed"]
    assert {"calls_per_s", "cpu_s"} <= json.loads(results.render("json"))[0].keys()
    assert "Most calls:" in results.render() and "small.serving" in results.figures()
    expected = {
        "p95": (lone.p95_s, one.p95_s),
        "throughput": (1 / lone.calls_per_s, 1 / one.calls_per_s),
        "cpu": (lone.cpu_s, one.cpu_s),
    }
    for metric in expected:
        (change,) = benchbench.compare(
            results, old="lone", new="mine", metric=metric, select="callers=1"
        ).changes
        assert (change.old_s, change.new_s) == pytest.approx(expected[metric])


@pytest.mark.slow
def test_an_answer_that_goes_to_another_caller_is_a_mismatch():
    body = "shared[:] = y; time.sleep(0.001); y = shared.copy()"
    mine = runtime(body, top="CONCURRENT = True; shared = np.zeros(4, np.float32)")
    alone, together = run(saved(ONE), mine, callers=[1, 2]).estimates
    assert (alone.status, together.status) == ("ok", "mismatch") and "with 2 callers" in together.reason


@pytest.mark.slow
def test_the_built_in_runtimes_take_callers_in_their_own_ways():
    runtimes = ["onnxruntime,prebuilt=on|off", "openvino,hint=throughput"]
    results = run(saved(ONE), runtimes, callers=2)
    assert [(e.status, e.flags) for e in results.estimates] == [("ok", [])] * 3
    assert results.estimates[2].measurement.head.setup.settings["streams"] >= 1
    assert "faster and slower are in calls finished" in said(results.render())


@pytest.mark.slow
def test_mixed_shapes_go_through_one_model_and_a_leak_is_seen():
    body = """
        if last and last[-1] != x.size:
            time.sleep(0.01)
            leaked.append(np.ones(1 << 17))
        last.append(x.size)
    """
    results = run(saved(), runtime(body, top="last, leaked = [], []"), shapes="mixed")
    assert [e.case for e in results.estimates] == ["size=4", "size=8"]
    assert all(e.median_s > max(0.01, e.alone_s) for e in results.estimates)
    assert benchbench.load(results.path).estimates == results.estimates
    assert "memory keeps growing" in said(results.render()) or sys.platform != "linux"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"callers": 257}, "from 1 to 256"),
        ({"callers": "two"}, "from 1 to 256"),
        ({"shapes": "mixed", "select": "size=4"}, "no two cases"),
        ({"shapes": "mixed", "callers": 2}, "has one caller"),
    ],
)
def test_what_cannot_be_served_is_refused_at_once(options, message):
    with pytest.raises(BenchbenchError, match=message):
        run(saved(), **options)


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("onnxruntime,optimize=off,spinning=on|off", ["onnxruntime,spinning=on", "onnxruntime,spinning=off"]),
        ("a=openvino,hint=latency | throughput", ["a,hint=latency", "a,hint=throughput"]),
        ("numpy,x=1|2,y=3|4", ["numpy,x=1,y=3", "numpy,x=1,y=4", "numpy,x=2,y=3", "numpy,x=2,y=4"]),
    ],
)
def test_an_option_with_several_values_gives_a_runtime_for_each(text, labels):
    found = spec_syntax.from_command_line([text])
    assert [one.label for one in found] == labels
    assert len({spec_syntax.spell(one) for one in found}) == len(labels) and "|" not in spec_syntax.spell(
        found[0]
    )


@pytest.mark.slow
def test_cpu_time_is_cpu_seconds_over_calls_however_long_they_wait():
    """Most calls wait for nothing, as on a loaded machine, so the median says nothing of the CPU's share."""
    body = """
    end = time.thread_time() + 1e-4
    while time.thread_time() < end: pass
    if len(calls) % 50 == 0: time.sleep(0.02)
    """
    text = ABS + '[[gates]]\nruntime = "mine.py"\nmax_cpu = "90us"'
    results = run(saved(text), runtime(body), select="size=4", repeat=20)
    assert results.estimates[0].cpu_s >= 1e-4 and results.gates[0].verdict != "passed"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="memory is read through /proc")
def test_steady_memory_is_claimed_only_for_the_shapes_that_were_tried():
    text = said(run(saved(), "numpy", shapes="mixed").render())
    assert "steady while these shapes repeat; new sizes were not tried" in text
