"""Code profiles of real workers. Their kernels spend all their time in one way, so no speed is involved."""

import json
import platform
from pathlib import Path

import pytest
from support import ABS, run, runtime, said, saved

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
