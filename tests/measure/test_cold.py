"""--cache cold."""

import shutil
from pathlib import Path

import pytest
from support import ABS, ROOT, run, said, saved

import benchbench
from benchbench import BenchbenchError
from benchbench.machine import system

pytestmark = pytest.mark.slow

ONE = ABS.replace("[4, 8]", "[8]")
PRODUCT = """
model.op = "MatMul"
inputs.A = { dtype = "float32", shape = [1, 512] }
inputs.B = { dtype = "float32", shape = [512, 512], constant = true }
"""
PACKED = "setup=pack,setup.arguments=B B.shape[0] B.shape[1],arguments=state A Y A.rows,teardown=release"
# It notes which of its loads each call goes to.
NUMBERED = """
import itertools, numpy as np
loads = itertools.count()
def load(model, threads):
    number = next(loads)
    def run(feeds):
        with open("calls", "a") as log:
            print(number, id(feeds["X"]), file=log)
        return [np.abs(feeds["X"])]
    return run
"""
WITH_WEIGHTS = """
import functools, numpy as np, onnx
{cached}
def weights(model):
    return onnx.numpy_helper.to_array(onnx.load_from_string(model).graph.initializer[0]).copy()
def load(model, threads):
    b = weights(model)
    return lambda feeds: [feeds["A"] @ b]
"""


@pytest.fixture(autouse=True)
def small_cache(monkeypatch):
    monkeypatch.setenv("BENCHBENCH_CPU_CACHE_MIB", "1")


def outcomes(scenario, runtimes, **options):
    return [
        (row.status, row.reason) for row in run(saved(scenario), runtimes, cache="cold", **options).estimates
    ]


def test_timed_calls_go_to_copies_in_turn_each_with_its_own_inputs(write):
    write("mine.py", NUMBERED)
    (row,) = run(saved(ONE), "mine.py", cache="cold").estimates
    calls = [tuple(map(int, line.split())) for line in Path("calls").read_text().splitlines()]
    spare = max(number for number, _ in calls)
    # After the last call of the spare copy come the sample, and the check of the first copy.
    lap = calls[-spare - 6 : -2]
    assert row.cache == "cold" and spare >= 1
    assert {number for number, _ in lap} == set(range(spare + 1)) and len(set(lap)) == spare + 1
    assert len({address for _, address in lap}) == spare + 1


def test_both_states_make_an_axis_and_warm_against_cold_is_incomparable():
    shutil.copy(ROOT / "docs/examples/packed.c", ".")
    both = run(saved(PRODUCT), ["onnxruntime", f"mine=packed.c,{PACKED}"], cache="warm,cold")
    assert [(row.case, row.cache, row.status) for row in both.estimates[::2]] == [
        ("cache=warm", "warm", "ok"),
        ("cache=cold", "cold", "ok"),
    ]
    assert all(row.median_s for row in both.estimates) and "cold cache" in said(both.render())
    warm, cold = (run(saved(ONE), "numpy", cache=state) for state in ("warm", "cold"))
    comparison = benchbench.compare(warm, benchbench.load(cold.path))
    assert [(row.verdict, row.reason) for row in comparison.changes] == [
        ("incomparable", "cache: warm, then cold")
    ]


def test_weights_that_loads_share_get_no_cold_time(write):
    write("shared.py", WITH_WEIGHTS.format(cached="@functools.cache"))
    write("separate.py", WITH_WEIGHTS.format(cached=""))
    packed = (ROOT / "docs/examples/packed.c").read_text()
    once = "static Packed *p; if (!p) p = pack(b, 512, 512); multiply(p, a, y, 1);"
    write("k.c", f"{packed}\nvoid once(const float *a, const float *b, float *y) {{ {once} }}")
    separate, shared, static = outcomes(
        PRODUCT, ["separate.py", "shared.py", "k.c,function=once,arguments=A B Y"]
    )
    assert separate[0] == "ok"
    assert shared[0] == "unsupported" and "shares its weights" in shared[1]
    assert static[0] == "unsupported" and "setup=" in static[1]


@pytest.mark.skipif(len(system.allowed_cpus()) < 2, reason="it needs two CPUs")
def test_a_second_pool_that_spins_is_refused():
    spinning, quiet = outcomes(PRODUCT, ["onnxruntime", "onnxruntime,spinning=off"], threads=2)
    assert spinning[0] == "unsupported" and "would spin" in spinning[1] and quiet[0] == "ok"


def test_a_long_call_needs_no_second_copy(write):
    write("mine.py", NUMBERED.replace("return [", "__import__('time').sleep(0.003); return ["))
    assert outcomes(ONE, "mine.py")[0][0] == "ok"
    assert {line.split()[0] for line in Path("calls").read_text().splitlines()} == {"0"}


def test_without_the_memory_or_the_size_of_the_cache_there_is_no_cold_time(monkeypatch):
    monkeypatch.setenv("BENCHBENCH_CPU_CACHE_MIB", "100000000")
    ((status, reason),) = outcomes(ONE, "numpy")
    assert status == "unavailable" and "of memory" in reason
    monkeypatch.delenv("BENCHBENCH_CPU_CACHE_MIB")
    monkeypatch.setattr(system, "CPU_FILES", Path("none"))
    ((status, reason),) = outcomes(ONE, "numpy")
    assert status == "unavailable" and "Set BENCHBENCH_CPU_CACHE_MIB" in reason


def test_a_cache_that_cpus_share_counts_once(monkeypatch, write):
    for cpu in (0, 1):
        caches = [("Data", 1, cpu, 32), ("Instruction", 1, cpu, 64), ("Unified", 2, "0-1", 1000)]
        for index, (kind, level, shared, size) in enumerate(caches):
            for name, text in {
                "type": kind,
                "level": level,
                "shared_cpu_list": shared,
                "size": f"{size}K",
            }.items():
                write(f"cpus/cpu{cpu}/cache/index{index}/{name}", str(text))
    monkeypatch.setattr(system, "CPU_FILES", Path("cpus"))
    assert (system.cache_bytes([0]), system.cache_bytes([0, 1])) == (1032 << 10, 1064 << 10)


@pytest.mark.parametrize(
    "options", [{"cache": "tepid"}, {"cache": "cold", "callers": 2}, {"cache": "cold", "profile": True}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(BenchbenchError, match="--cache"):
        run(saved(ONE), "numpy", **options)
