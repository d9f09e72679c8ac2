"""Code profiles of real workers. Their kernels spend all their time in one way, so no speed is involved."""

import json
import platform
from pathlib import Path

import pytest
from support import ABS, run, runtime, said, saved
from synthetic import calm, grid

import benchbench

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the flags are x86's"),
]

ONE = ABS.replace("[4, 8]", "[16384]")
SOURCE = """
    #include <math.h>
    #include <pthread.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/mman.h>
    #define ABS for (long i = 0; i < n; i++) y[i] = fabsf(x[i]);
    namespace mine {
    void plain(const float *x, float *y, long n) { ABS }
    void powers(const float *x, float *y, long n) {
        volatile float one = 1;
        for (long i = 0; i < n; i++) y[i] = powf(fabsf(x[i]), one);
    }
    void faults(const float *x, float *y, long n) {
        char *pages = (char *)mmap(0, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int at = 0; at < 1 << 20; at += 4096) pages[at] = 1;
        munmap(pages, 1 << 20);
        ABS
    }
    void *wait(void *) { for (;;) __builtin_ia32_pause(); }
    void spins(const float *x, float *y, long n) {
        static pthread_t thread;
        if (!thread) pthread_create(&thread, 0, wait, 0);
        ABS
    }
    }
"""


@pytest.fixture(autouse=True)
def _short_profiles():
    """Here they have their whole length, since a busy machine gives a short one too few samples."""


def test_functions_widths_faults_and_spinning(write):
    write("k.cpp", SOURCE)
    specs = ["k.cpp,function=plain|powers|faults|spins,flags=-O1", "wide=k.cpp,function=plain,flags=-O3"]
    results = run(saved(ONE), specs, profile=True)
    plain, powers, faults, spins, wide = (row["code_profile"] for row in json.loads(results.render("json")))
    assert (plain["functions"][0]["name"], plain["libraries"][0]["name"]) == ("mine::plain", "k.so")
    assert plain["widths"]["scalar"] > 0.8 < wide["widths"]["128"] and sum(
        wide["widths"].values()
    ) == pytest.approx(1)
    assert {line["source"] for line in plain["loop"]["lines"]} == {"k.cpp:9"}
    assert plain["loop"]["lines"][-1]["text"].endswith(plain["loop"]["lines"][0]["address"])
    assert (powers["functions"][0]["name"], powers["functions"][0]["library"]) == ("powf", "libm.so.6")
    assert plain["page_faults"] < 1 and faults["page_faults"] == pytest.approx(256, abs=5)
    assert spins["spinning_share"] > 0.2 > plain["spinning_share"] and "wait" not in str(spins["functions"])
    assert benchbench.load(results.path).estimates == results.estimates and "libm's powf" in said(
        results.render()
    )
    assert sum(name.startswith("small.code.") for name in results.figures()) == 4
    assert "mine::plain" in benchbench.report(results).page.read_text()


def test_an_earlier_build_and_explain_give_the_difference(write):
    write(
        "k.cpp",
        SOURCE.replace("{ ABS }", "{ powers(x, y, n); }").replace(
            "void plain", "void powers(const float *, float *, long); void plain"
        ),
    )
    run(saved(ONE), "k.cpp,function=plain")
    write("k.cpp", SOURCE)
    assert "libm's powf" in said(
        run("small.toml", "k.cpp,function=plain", against="last", profile=True).render()
    )
    found = benchbench.explain("small.toml", runtimes="k.cpp,function=plain|powers", repeat=5)
    (culprit,) = json.loads(found.render("json"))["culprits"]
    assert [culprit[side]["functions"][0]["name"] for side in ("old_profile", "new_profile")] == [
        "mine::plain",
        "powf",
    ]
    assert "libm's powf takes" in said(found.render()) and not list(Path("results").glob("*explained*"))


def test_a_stripped_library_gives_addresses_and_a_sleeper_gives_no_profile():
    results = run(saved(ONE.replace("Abs", "Erf")), "onnxruntime", profile=True, select="size=1e6")
    first = results.estimates[0].code_profile["functions"][0]
    assert first["name"].startswith("0x") and first["library"].startswith("onnxruntime")
    sleeper = run(saved(ONE), runtime("time.sleep(0.1)"), profile=True)
    assert sleeper.estimates[0].code_profile is None and "no code profile of mine.py" in said(
        sleeper.render()
    )


def test_a_line_is_that_of_the_caller_of_an_intrinsic(write):
    if platform.machine() != "x86_64":
        pytest.skip("it uses SSE")
    write(
        "k.c",
        """#include <immintrin.h>
void k(const float *x, float *y, long n) {
    for (long i = 0; i < n; i += 4)
        _mm_storeu_ps(y + i, _mm_andnot_ps(_mm_set1_ps(-0.f), _mm_loadu_ps(x + i)));
}""",
    )
    (row,) = run(saved(), "k.c", select="size=4096", profile=True).estimates
    assert {line["source"].partition(":")[0] for line in row.code_profile["loop"]["lines"]} == {"k.c"}


def test_where_ptrace_is_refused_the_run_goes_on_without_a_code_profile(monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr("benchbench.profiling.sampler._of_each_thread", refuse)
    results = run(saved(), "numpy", select="size=4", profile=True)
    assert results.exit_status() == 0 and "ptrace" in said(results.render())


def test_the_kernels_of_two_sides_are_named():
    results = calm({"a": 1e-3, "b": 4e-3}, grid(size=[1]))
    for process_run in results.recording.process_runs:
        kernel = {"a": "brgconv_avx2", "b": "jit_sse42"}[process_run.runtime]
        process_run.profile = [{"name": "c", "op": "Convolution", "seconds": 1e-3, "kernel": kernel}]
    assert "brgconv_avx2 → jit_sse42" in results.render()
