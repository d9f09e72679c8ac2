"""A C or C++ function as a runtime."""

import json
import subprocess
from pathlib import Path

import pytest
from support import ABS, model_file, run, said, saved

import benchbench
from benchbench import BenchbenchError

pytestmark = pytest.mark.slow

ONE = ABS.replace("[4, 8]", "[8]")
HEAD = "#include <math.h>\n#include <stddef.h>\n#include <stdlib.h>\n"
LOOP = "for (size_t i = 0; i < n; i++) y[i] = fabsf(x[i]);"
TYPES = ABS.replace('"float32"', '"$dtype"').replace(
    "[4, 8]", '[8]\ndtype = ["float32", "float64", "float16"]'
)
OVERLOADS = """
    namespace kernels {
    template <class T> void Abs(const T *x, T *y, unsigned long n)
    { while (n--) y[n] = x[n] < 0 ? -x[n] : x[n]; }
    template void Abs(const float *, float *, unsigned long);
    template void Abs(const double *, double *, unsigned long);
    void AbsHalf(const unsigned short *x, unsigned short *y, int n) { while (n--) y[n] = x[n] & 0x7fff; }
    }
"""


def source(name="k.c", **bodies):
    functions = (f"void {key}(float *x, float *y, size_t n) {{ {body} }}" for key, body in bodies.items())
    Path(name).write_text(HEAD + "\n".join(functions))
    return name


def library(name="k.c", *flags):
    subprocess.run(["cc", "-shared", "-fPIC", *flags, name, "-o", "libk.so"], check=True)
    return "libk.so"


def verdicts(scenario, *runtimes):
    return [(one.verdict, one.reason) for one in benchbench.check(scenario, runtimes=runtimes).findings]


def test_small_work_against_a_python_call_is_no_win():
    results = run(saved(ONE), ["onnxruntime", source(right=LOOP)], repeat=3)
    baseline, kernel = results.estimates
    assert (kernel.runtime, kernel.status, kernel.measurement.head.timing.calls > 1) == ("k.c", "ok", True)
    assert kernel.mostly_call_overhead and not baseline.mostly_call_overhead
    (answer,) = [line for line in results.render("markdown").splitlines() if "ratio of k.c" in line]
    assert "mostly call overhead" in answer and "faster" not in answer
    assert "mostly call overhead" in said(benchbench.compare(results, old="onnxruntime", new="k.c").render())


def test_each_fault_fails_its_case_in_a_plain_sentence():
    faults = {
        "past": (LOOP + "y[n] = 1;", "past wrote 1 element past the end of 'Y'"),
        "before": (LOOP + "y[-2] = 1;", "before wrote 2 elements before the start of 'Y'"),
        "beyond": (LOOP + "x[n] = 1;", "beyond wrote 1 element past the end of 'X'"),
        "tail": ("n -= 3;" + LOOP, "tail left 3 of the 8 elements of 'Y' unwritten, first element 5"),
        "adds": (LOOP.replace("y[i] =", "y[i] +="), "adds reads 'Y' before it has written it"),
        "spoils": (LOOP.replace("y[i] =", "y[i] = x[i] ="), "it changed its input 'X'"),
        "crashes": ("if (n == 8) abort();" + LOOP, "killed by SIGABRT in crashes"),
    }
    built = library(source(**{name: body for name, (body, _) in faults.items()}))
    results = run(saved(), f"{built},function={'|'.join(faults)}", check="warn")
    for estimate, (_, words) in zip(results.estimates[len(faults) :], faults.values(), strict=True):
        assert words in estimate.reason and estimate.median_s is None
    assert results.estimates[len(faults) - 1].status == "ok" and results.exit_status() == 1


def test_a_function_for_a_wider_type_is_unsupported_if_that_is_known_and_fails_if_not():
    scenario = saved(TYPES.replace("[8]", "[100_000]"))
    known, unknown = (verdicts(scenario, spec)[2] for spec in (source(right=LOOP), library()))
    assert known == ("unsupported", "right(float*, float*, long unsigned int) is not for float16")
    assert unknown[0] == "REVIEW" and "or more elements past the end of 'Y'" in unknown[1]


def test_cpp_names_overloads_and_a_function_for_each_type(write):
    write("k.cpp", OVERLOADS)
    both, only = "k.cpp,function=kernels::Abs,function.fp16=AbsHalf", "k.cpp,function.float64=Abs<double>"
    found = [verdict for verdict, _ in verdicts(saved(TYPES), f"a={both}", f"b={only}")]
    assert found == ["PASS", "unsupported", "PASS", "PASS", "PASS", "unsupported"]


GEMM = """
    model = { op = "Gemm", attributes = { alpha = 0.5 } }
    inputs.A = { dtype = "float32", shape = [3, 5] }
    inputs.B = { dtype = "float32", shape = [5, 7], constant = true }
    rotate = 3
"""
SGEMM = """
    void sgemm(int m, float alpha, long n, const float *a, double two, int k, int threads, int minus,
               void *none, const float *b, float *y) {
        if (two != 2 || threads != 1 || minus != -1 || none) return;
        if ((long)a % 64 || (long)b % 64 || (long)y % 64) return;
        for (int i = 0; i < m * n; i++) {
            y[i] = 0;
            for (int j = 0; j < k; j++) y[i] += alpha * a[i / n * k + j] * b[j * n + i % n];
        }
    }
"""


def test_arguments_of_every_kind_in_any_order(write):
    words = "A.shape[0] 0.5 Y.shape[-1] A {} A.shape[1] threads -1 0 B Y"
    declared, bare = write("k.c", SGEMM), library()
    runtimes = [f"{declared},arguments={words.format('2')}", f"{bare},arguments={words.format('2d')}"]
    assert [e.status for e in run(saved(GEMM), runtimes).estimates] == ["ok", "ok"]


def test_a_returned_value_and_a_model_s_weights(write):
    write(
        "k.c",
        "double dot(float *x, float *w, int n) { double s = 0; while (n--) s += x[n] * w[n]; return s; }",
    )
    model = model_file("g (float[2] X) => (float Y) <float[2] W = {2, 3}> { Y = MatMul(X, W) }")
    assert verdicts(model, "k.c,arguments=X W W.size") == [("PASS", "")]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("function=rigt", "no function 'rigt'. The nearest are: right."),
        ("", "say which function to time, with function=NAME. It has: "),
        ("function=right,arguments=X Y", "takes 3 arguments. It is given: X Y."),
        (
            "function=right,arguments=X X.size Y",
            "argument 2 of right(float*, float*, long unsigned int) cannot",
        ),
        (
            "function=right,arguments=X Y X.len",
            "'X.len' is no tensor, attribute, size or number. Choose from: X, X.size",
        ),
        ("function=right,arguments=X Y X.shape[1]", "there is no X.shape[1], since its shape is [8]"),
        ("function=right,arguments=X X 8", "right is not given the output 'Y'"),
        ("functoin=right", "Did you mean 'function'?"),
        ("function.float31=right", "unknown dtype 'float31'"),
    ],
)
def test_a_wrong_spec_is_refused_before_anything_runs(options, words):
    with pytest.raises(BenchbenchError) as error:
        run(saved(ONE), f"{source(right=LOOP, other='')},{options}".rstrip(","))
    assert words in str(error.value) and not Path("results").exists()


def test_a_compiler_s_error_is_shown_as_it_is_and_a_missing_compiler_is_named(cli, monkeypatch):
    lines = cli("run", saved(), "--runtime", source(wrong="oops;"), status=2).stderr.splitlines()
    assert any(line.lstrip().startswith("4 | void wrong") for line in lines)
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    with pytest.raises(BenchbenchError, match="needs a C compiler: install gcc"):
        run(saved(), "k.c")


def test_an_edit_of_a_header_is_compiled_raced_and_kept(write, monkeypatch, tmp_path):
    monkeypatch.setenv("BENCHBENCH_CACHE", str(tmp_path / "cache"))
    body = f'\n#include "tag.h"\nstatic int told; if (!told++) system("echo " TAG " >> ran"); {LOOP}'
    write("tag.h", '#define TAG "old"')
    spec = f"{source(right=body)},flags=-w -Wl,-z,now"
    first = run(saved(ONE), spec)
    benchbench.keep("first", spec)
    assert len(list(Path("cache/compiled").glob("benchbench-kernel-*"))) == 1
    write("tag.h", '#define TAG "new"'), write("ran", ""), source(right=f"{body} ;")
    second = run("small.toml", spec, against="last")
    assert [change.method for change in second.comparison.changes] == ["paired"]
    assert sorted(Path("ran").read_text().split()) == ["new", "old"]
    Path("k.c").unlink()
    builds = [one.estimates[0].build for one in (first, second, run("small.toml", "kept:first"))]
    assert builds[0] == builds[2] != builds[1]


def test_a_rebuilt_library_is_raced_though_its_source_has_changed():
    run(saved(ONE), library(source(right=LOOP)))
    results = run("small.toml", library(source(right=LOOP * 2)), against="last")
    assert [change.method for change in results.comparison.changes] == ["paired"]


def test_flags_are_swept_and_what_they_define_is_not_shared():
    spec = f"mine={source(right=LOOP)},flags=-O1|-O3 -I{Path.cwd()}/a/b"
    results = run(saved(ONE), [spec, "k.c,flags=-DLICENSE_KEY=12345"])
    assert [e.runtime for e in results.estimates][::2] == ["mine,flags=-O1", "k.c"]
    recorded = results.footer.model_dump_json() + json.dumps([e.runtime for e in results.estimates])
    assert "12345" not in recorded and str(Path.cwd()) not in recorded
    assert results.estimates[0].build != results.estimates[1].build
