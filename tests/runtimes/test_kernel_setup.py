"""A kernel's set-up and teardown, its attributes, and kernels for other CPUs and systems."""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ABS, ROOT, run, saved

import benchbench
from benchbench import BenchbenchError
from benchbench.runtimes.native import compiler, instruction_sets

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "docs/examples"
ONE = ABS.replace("[4, 8]", "[8]")
PRODUCT = """
model.op = "MatMul"
inputs.A = { dtype = "float32", shape = [2, 3, 5] }
inputs.B = { dtype = "float32", shape = [5, 40], constant = true }
"""
PACKED = "setup=pack,setup.arguments=B B.shape[0] B.shape[-1],arguments=state A Y A.rows,teardown=release"
LOGGED = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static void note(const char *word) { FILE *log = fopen("log", "a"); fputs(word, log); fclose(log); }
void *open_it(void) { note("open "); usleep(30000); return malloc(1); }
void *refuse(void) { return 0; }
void close_it(void *state) { note("close "); free(state); }
void crash(void *state) { abort(); }
void call(void *state, const float *x, float *y, size_t n) { while (n--) y[n] = fabsf(x[n]); }
"""
is_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it has x86 instructions")


def verdicts(scenario, *runtimes):
    findings = benchbench.check(saved(scenario), runtimes=runtimes).findings
    return [(finding.verdict, finding.reason) for finding in findings]


def test_the_set_up_is_the_load_time_and_each_is_torn_down(write):
    write("k.c", LOGGED)
    (row,) = run(saved(ONE), "k.c,function=call,setup=open_it,teardown=close_it", repeat=2).estimates
    assert row.load_s >= 0.03 > 100 * row.median_s and not row.flags
    assert Path("log").read_text() == "open close open close "


def test_a_null_state_is_unsupported_and_a_crash_in_the_teardown_is_named(write):
    write("k.c", LOGGED)
    specs = ["a=k.c,function=call,setup=refuse", "b=k.c,function=call,setup=open_it,teardown=crash"]
    assert verdicts(ONE, *specs) == [
        ("unsupported", "refuse returned a null pointer"),
        ("error", "the worker was killed by SIGABRT in crash"),
    ]
    assert run(saved(ONE), specs[1]).exit_status() == 3


def test_the_packed_example_passes_and_may_pack_only_constants():
    shutil.copy(EXAMPLES / "packed.c", ".")
    (row,) = run(saved(PRODUCT), f"packed.c,{PACKED}").estimates
    assert row.status == "ok" and row.checked_against and not row.flags
    ((verdict, reason),) = verdicts(PRODUCT.replace(", constant = true", ""), f"packed.c,{PACKED}")
    assert verdict == "unsupported" and "'B' changes from call to call" in reason


def test_a_set_up_that_writes_to_its_weights_fails():
    text = (
        (EXAMPLES / "packed.c").read_text().replace("    return packed;", "*(float *)b = 9; return packed;")
    )
    Path("k.c").write_text(text)
    ((verdict, reason),) = verdicts(PRODUCT, f"k.c,{PACKED}")
    assert verdict == "REVIEW" and "'B'" in reason


def test_the_forest_example_runs_the_bundled_scenario_as_the_manual_says():
    shutil.copy(EXAMPLES / "forest.c", ".")
    (spec,) = re.findall(r"'(mine=forest\.c.*?)'", (ROOT / "docs/kernels.md").read_text("utf-8"), re.DOTALL)
    findings = benchbench.check("tree_ensemble", quick=True, select="trees=10", runtimes=spec).findings
    assert [finding.verdict for finding in findings] == ["PASS"] * 4
    two_targets = 'model = { generator = "tree_ensemble", trees = 2, features = 2, batch = 1, targets = 2 }'
    assert verdicts(two_targets, spec)[0][0] == "unsupported"


@pytest.mark.parametrize("attributes", ["", "model.attributes.alpha = 0.75\n"])
def test_an_attribute_is_its_value_or_its_default(write, attributes):
    body = "while (n--) y[n] = x[n] < 0 ? a * x[n] : x[n];"
    write("k.c", f"void leaky(float *x, float *y, long n, double a) {{ {body} }}")
    scenario = f'model.op = "LeakyRelu"\n{attributes}inputs.X = {{ dtype = "float32", shape = [9] }}'
    found = verdicts(scenario, "right=k.c,arguments=X Y X.size alpha", "wrong=k.c,arguments=X Y X.size 0.5")
    assert [verdict for verdict, _ in found] == ["PASS", "REVIEW"]


def test_text_ends_in_a_zero_and_an_absent_list_is_empty(write):
    body = 'if (!strcmp(pad, "NOTSET") && !strides && shape[0] == 1) memcpy(y, x, 4 * n);'
    parameters = "float *x, float *y, long n, const char *pad, long strides, const long *shape"
    write("k.c", f"#include <string.h>\nvoid pool({parameters}) {{ {body} }}")
    scenario = 'model = { op = "MaxPool", attributes.kernel_shape = [1] }\n'
    scenario += 'inputs.X = { dtype = "float32", shape = [1, 1, 4] }'
    assert verdicts(scenario, "k.c,arguments=X Y X.size auto_pad strides.size kernel_shape")[0][0] == "PASS"


@pytest.mark.parametrize(
    "options, words",
    [
        ("teardown=close_it", "there is no set-up"),
        ("arguments=state X Y X.size", "setup=NAME"),
        ("setup=close_it", "Have it return a pointer"),
        ("setup=open_it,teardown=call", "must take the set-up's pointer"),
        ("setup=open_it,setup.arguments=X.size", "with setup.arguments="),
        ("setup=open_it,setup.argument=X.size", "Did you mean 'setup.arguments'"),
    ],
)
def test_a_wrong_set_up_is_refused_at_once(write, options, words):
    write("k.c", LOGGED)
    with pytest.raises(BenchbenchError, match=words):
        run(saved(ONE), f"k.c,function=call,{options}")


def test_a_template_s_member_function_can_be_named_and_takes_the_state_as_this(write):
    write(
        "k.cpp",
        """template <class T> struct Plan {
            T one = 1;
            static Plan *Make();
            void Run(const T *x, T *y, long n) const;
            void Other(const T *x, T *y, long n);
        };
        template <class T> Plan<T> *Plan<T>::Make() { return new Plan; }
        template <class T> void Plan<T>::Run(const T *x, T *y, long n) const
        { while (n--) y[n] = x[n] < 0 ? -one * x[n] : x[n]; }
        template <class T> void Plan<T>::Other(const T *, T *, long) {}
        template struct Plan<float>;
        template struct Plan<double>;""",
    )
    specs = [
        "a=k.cpp,setup=Plan<float>::Make,function=Plan::Run",
        "b=k.cpp,setup=Plan<float>::Make,function=Run",
    ]
    assert [verdict for verdict, _ in verdicts(ONE, *specs)] == ["PASS", "PASS"]


@is_x86
def test_clones_for_several_targets_are_one_function(write):
    clones = '__attribute__((target_clones("avx2", "default")))'
    write(
        "k.c", f"{clones} void f(float *x, float *y, long n) {{ while (n--) y[n] = __builtin_fabsf(x[n]); }}"
    )
    assert verdicts(ONE, "k.c")[0][0] == "PASS"


@is_x86
def test_only_an_instruction_set_that_the_cpu_lacks_is_unsupported(write, monkeypatch):
    # This is an AVX-512 instruction with a reserved bit set, so it is illegal on any CPU.
    write("wide.c", 'void f(float *x, float *y, long n) { asm(".byte 0x62,0xf1,0x7c,0xc8,0x58,0xc0"); }')
    write("trap.c", "void f(float *x, float *y, long n) { __builtin_trap(); }")
    monkeypatch.setattr("benchbench.machine.system.cpu_flags", lambda: {"avx", "avx2"})
    crash = ("error", "the worker was killed by SIGILL in f")
    assert verdicts(ONE, "wide.c", "trap.c") == [
        ("unsupported", "it uses AVX-512, which this CPU lacks"),
        crash,
    ]
    assert run(saved(ONE), ["numpy", "wide.c"]).exit_status() == 0
    monkeypatch.setattr("benchbench.machine.system.cpu_flags", lambda: {"avx", "avx2", "avx512f"})
    assert verdicts(ONE, "wide.c") == [crash]


@pytest.mark.parametrize(
    "architecture, code, flags, name",
    [
        ("x86_64", "62f2754850c2", "avx avx512f", "AVX-512 VNNI"),  # vpdpbusd zmm
        ("x86_64", "62f2764852c2", "avx avx512f avx512_vnni", "AVX-512 BF16"),  # vdpbf16ps
        ("x86_64", "c4e27550c200", "avx avx2", "AVX-VNNI"),
        ("x86_64", "c5f892c80000", "avx avx2", "AVX-512"),  # kmovw
        ("x86_64", "c4e275b8c200", "avx", "FMA"),
        ("x86_64", "c4e27b49c000", "avx avx2", "AMX"),  # tilezero
        ("x86_64", "0f0b00000000", "avx", None),  # ud2
        ("x86_64", "62f17c4858c0", "", None),  # the system does not tell
        ("aarch64", "e0e3a0040000", "asimd", "SVE"),  # cntw
        ("aarch64", "2094824e0000", "asimd", "Arm's dot products"),  # sdot
        ("aarch64", "20a4824e0000", "asimd asimddp", "Arm's I8MM"),  # smmla
        ("aarch64", "000000000000", "asimd", None),  # udf
    ],
)
def test_instructions_are_put_in_their_sets(architecture, code, flags, name):
    assert instruction_sets.lacking_for(bytes.fromhex(code), architecture, set(flags.split())) == name


@is_x86
def test_a_source_file_or_a_library_for_another_architecture_is_unsupported():
    shutil.copy(EXAMPLES / "abs_neon.c", ".")
    subprocess.run(["cc", "-shared", "-fPIC", EXAMPLES / "abs.c", "-o", "libarm.so"], check=True)
    data = Path("libarm.so").read_bytes()
    Path("libarm.so").write_bytes(data[:18] + bytes([183]) + data[19:])
    results = run(saved(ONE), ["numpy", "abs_neon.c", "libarm.so"])
    reasons = {(row.status, row.reason) for row in results.estimates[1:]}
    assert reasons == {("unsupported", "it is for 64-bit Arm, and this CPU is x86-64")}
    assert results.exit_status() == 0
    with pytest.raises(BenchbenchError, match="another kind of CPU"):
        benchbench.keep("arm", "abs_neon.c")


def test_backslashes_in_flags_survive_on_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert compiler.split_words(r'-IC:\inc "-LC:\my libs"') == [r"-IC:\inc", r"-LC:\my libs"]


def test_a_mac_refuses_what_it_cannot_call_safely(write, monkeypatch):
    write("k.c", "void f(float *x, float *y, long n) {}")
    subprocess.run(["cc", "-shared", "-fPIC", "k.c", "-o", "libk.so"], check=True)
    monkeypatch.setattr("benchbench.runtimes.native.arguments.sys", type("Mac", (), {"platform": "darwin"}))
    monkeypatch.setattr(
        "benchbench.runtimes.native.arguments.platform", type("Arm", (), {"machine": lambda: "arm64"})
    )
    ((verdict, reason),) = verdicts(ONE.replace("float32", "float16"), "libk.so")
    assert verdict == "unsupported" and "function.float16=NAME" in reason
    with pytest.raises(BenchbenchError, match="7 would go on the stack"):
        verdicts(ONE, "libk.so,arguments=X Y 1 2 3 4 5 6 7")
