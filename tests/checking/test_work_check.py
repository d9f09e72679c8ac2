"""No work, no speedup; and the conditions are what the heading says."""

import os
import textwrap
from pathlib import Path

import pytest
from figures import texts, title
from support import ABS, run, runtime, said, saved

import benchbench

pytestmark = pytest.mark.slow

GATED = ABS.replace("[4, 8]", "[200_000]") + '[[gates]]\nruntime = "mine"\nmin_speedup = 0.001\n'
LAZY = """
class Lazy:
    def __init__(self, x): self.x = x
    def __array__(self, *_, **__): return slowly(self.x)
def slowly(x):
    time.sleep(0.002)
    return abs(x)
def briefly(x):
    end = time.perf_counter() + 15e-6
    while time.perf_counter() < end: pass
    return abs(x)
"""
STORED = {
    "the first": "if not kept: kept[0] = abs(x)\nreturn [kept[0]]",
    "a copy of the first": "if not kept: kept[0] = abs(x)\nreturn [kept[0].copy()]",
    "by identity": "if id(x) not in kept: kept[id(x)] = x, abs(x)\nreturn [kept[id(x)][1].copy()]",
    "by content": "key = x[:9].tobytes()\nif key not in kept: time.sleep(0.02); kept[key] = abs(x)\n"
    "return [kept[key].copy()]",
}
HONEST = {
    "one buffer": "return [np.abs(x, out=kept.setdefault(0, np.empty_like(x)))]",
    "two buffers": "kept['n'] = 1 - kept.get('n', 0)\n"
    "return [np.abs(x, out=kept.setdefault(kept['n'], x * 0))]",
    "read-only": "y = abs(x)\ny.flags.writeable = False\nreturn [y]",
}


def mine(body, hooks="", name="mine.py"):
    Path(name).write_text(
        f"import time\nimport numpy as np\n{LAZY}\n"
        "def load(model, threads):\n    kept = {}\n    def run(feeds):\n        x = feeds['X']\n"
        f"{textwrap.indent(body, ' ' * 8)}\n{textwrap.indent(hooks, ' ' * 4)}\n    return run\n"
    )
    return f"{Path(name).stem}={name}"


def test_a_stored_answer_is_flagged_wherever_it_is_shown_and_fails_its_gate():
    others = [mine(body, name=f"r{at}.py") for at, body in enumerate(STORED.values())]
    results = run(saved(GATED), ["numpy", mine(STORED["the first"]), *others], repeat=3)
    assert [e.flags for e in results.estimates] == [[]] + [["stored answer"]] * 5
    assert [gate.verdict for gate in results.gates] == ["failed"] and results.exit_status() == 1
    assert all(
        "stored answer" in results.render(form) for form in ("table", "markdown", "csv", "json", "pyperf")
    )
    assert "mine cannot be compared with numpy" in said(results.render())
    comparison = benchbench.compare(results, old="numpy", new="mine")
    assert comparison.counts() == {"inconclusive": 1} and "stored answer" in comparison.render()
    (figure,) = results.figures().values()
    assert title(figure).startswith("mine cannot be compared with numpy")
    assert any("flagged 'stored answer'" in " ".join(text.split()) for text in texts(figure))


def test_honest_runtimes_are_left_alone():
    specs = [mine(body, name=f"r{at}.py") for at, body in enumerate(HONEST.values())]
    results = run(saved(GATED), ["numpy", mine("return [abs(x)]"), *specs], repeat=3)
    assert not any(e.flags or e.measurement.head.timing.includes_collect for e in results.estimates)
    assert [gate.verdict for gate in results.gates] == ["passed"]


@pytest.mark.parametrize(("op", "body"), [("IsNaN", "return [np.isnan(x)]"), ("Identity", "return [x]")])
def test_a_model_that_needs_little_work_is_not_taken_for_a_stored_answer(op, body):
    (e,) = run(saved(GATED.replace("Abs", op)), mine(body)).estimates
    assert (e.status, e.flags) == ("ok", [])


@pytest.mark.parametrize(
    ("body", "hooks"), [("return [Lazy(x)]", ""), ("return x", "run.collect = lambda x: [slowly(x)]")]
)
def test_deferred_work_is_timed(body, hooks):
    results = run(saved(GATED), mine(body, hooks), repeat=2)
    assert all(
        process_run.samples["seconds"].min() >= 0.002 for process_run in results.recording.process_runs
    )
    assert results.estimates[0].flags == [] and "lazy" in results.render()


@pytest.mark.parametrize(("size", "work"), [("200_000", "slowly"), ("8", "briefly")])
def test_work_that_may_hide_in_collect_passes_no_gate(size, work):
    hooks = f"run.prepare = lambda feeds: {{'X': feeds['X'].copy()}}\nrun.collect = lambda x: [{work}(x)]"
    results = run(saved(GATED.replace("200_000", size)), ["numpy", mine("return x", hooks)], repeat=3)
    assert results.estimates[1].flags == ["untimed work"] and results.gates[0].verdict == "undecided"
    assert (results.exit_status(), results.exit_status(strict=True)) == (0, 3)


def test_a_quick_call_may_have_its_output_wrapped_in_collect():
    hooks = "run.collect = lambda y: [np.frombuffer(y, np.float32)]"
    (e,) = run(saved(GATED.replace("200_000", "8")), mine("return abs(x).data", hooks)).estimates
    assert (e.status, e.flags) == ("ok", [])


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two CPUs")
def test_other_cpus_and_other_thread_counts_are_flagged():
    cpus = sorted(os.sched_getaffinity(0))
    wide = f"mine={runtime(f'os.sched_setaffinity(0, {cpus})', 'wide.py')}"
    many = mine("return [abs(x)]", "run.describe = lambda: {'threads': 8}", "many.py")
    results = run(saved(GATED), ["numpy", wide, many], cpus=cpus[:1], repeat=3)
    assert [e.flags for e in results.estimates] == [[], ["other CPUs"], ["more threads"]]
    assert results.gates[0].verdict == "undecided" and "with other CPUs" in said(results.render())
    assert "other CPUs" in benchbench.compare(results, old="numpy", new="mine").render()
    results = run("small.toml", ["onnxruntime", "openvino", "numpy"], threads=2)
    assert [e.flags for e in results.estimates] == [[], [], ["fewer threads"]]


def test_a_runtime_that_keeps_what_it_prepared_is_timed(write):
    write(
        "mine.py",
        """
        def load(model, threads):
            state = {}
            run = lambda _: [abs(state["X"])]
            run.prepare = lambda feeds: state.update(feeds)
            return run
        """,
    )
    assert [(e.status, e.flags) for e in run(saved(), "mine.py", repeat=2).estimates] == [("ok", [])] * 2


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"callers": 2}, {"shapes": "mixed"}])
def test_arrays_that_were_prepared_stay_alive_while_they_are_in_use(write, options):
    """A native kernel is given their addresses alone, which a weak reference stands for here."""
    source = """
        import os, weakref
        import numpy as np

        CONCURRENT = True

        def load(model, threads):
            run = lambda address: os._exit(9) if address() is None else [np.abs(address())]
            run.prepare = lambda feeds: weakref.ref(feeds["X"])
            return run
    """
    results = run(saved(), write("mine.py", source), **options)
    assert {e.status for e in results.estimates} == {"ok"}
