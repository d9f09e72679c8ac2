"""check --edges."""

import pytest
from support import ABS, DATA, plans, runtime, said, saved

import benchbench
from benchbench.checking import edges

SOURCE = """
    #include <math.h>
    #include <stdlib.h>
    #define KERNEL(name, before, value) void name(float *x, float *y, long n) \\
        { before; for (long i = 0; i < n; i++) y[i] = value; }
    KERNEL(right, , x[i] < 0 ? -x[i] : x[i])
    KERNEL(no_tail, if (n > 32) n -= n % 8, fabsf(x[i]))
    KERNEL(aligned, if (n >= 4 && (long)x % 16) abort(), fabsf(x[i]))
    KERNEL(loses_nan, , n >= 8 ? fmaxf(0, fabsf(x[i])) : fabsf(x[i]))
    KERNEL(flushes, , fabsf(x[i]) < 1e-38 ? 0 : fabsf(x[i]))
"""


PRODUCTS = """
    #include <stdlib.h>
    #include <string.h>
    #define ARGUMENTS const float *a, const float *b, float *y, long m, long n, long k
    static void product(ARGUMENTS) {
        for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) {
            float sum = 0;
            for (long l = 0; l < k; l++) sum += a[i * k + l] * b[l * n + j];
            y[i * n + j] = sum;
        }
    }
    void keeps_b(ARGUMENTS) {
        static float *kept;
        if (!kept) kept = memcpy(malloc(4 * n * k + 4), b, 4 * n * k);
        product(a, kept, y, m, n, k);
    }
    void bad_corner(ARGUMENTS) { product(a, b, y, m, n, k);
        if (m > 16 && m % 6 && n >= 16) y[m * n - 1] = 0; }
"""


@pytest.fixture
def few_sizes(monkeypatch):
    """For a test whose subject is not the list of sizes."""
    monkeypatch.setattr(edges, "_SIZES", (*range(10), 33))
    monkeypatch.setattr(edges, "_SIZES_AMONG_OTHERS", (0, 1, 17))
    monkeypatch.setattr(edges, "_LARGE_TOGETHER", range(17, 21))
    monkeypatch.setattr(edges, "_GUARDED_SIZES", (3,))


def names(text):
    """Of the last case of each kind of edge."""
    return [one.cases[-1].name for one in edges.series(edges.smallest(plans(text)[0]))]


@pytest.mark.slow
def test_the_smallest_failure_of_each_kind_is_named(write, few_sizes):
    spec = f"k={write('k.c', SOURCE)},function=right|no_tail|aligned|loses_nan|flushes"
    checked = benchbench.check(saved(ABS.replace("[4, 8]", "[64, 128]")), runtimes=spec, edges=True)
    assert [(one.runtime.removeprefix("k,function="), one.case) for one in checked.failures] == [
        ("no_tail", "size=33"),
        ("aligned", "size=4,buffers=unaligned"),
        ("flushes", "size=1,X[0]=1.4e-45"),
        ("flushes", "size=1,X[0]=-1.4e-45"),
        ("loses_nan", "size=8,X[0]=nan"),
    ]
    text = said(checked.render())
    assert checked.exit_status() == 1 and "The smallest is size=33." in text and "right passes" in text


@pytest.mark.slow
def test_each_planted_bug_fails_at_its_edge():
    spec = f"k={DATA / 'planted_bugs.c'},function=exp_over|exp_nanlane|exp_nanbody|exp_overread"
    saved(ABS.replace("Abs", "Exp").replace(".X", ".input").replace("[4, 8]", "[64]"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edges, "_SIZES", range(9))
        failures = benchbench.check("small.toml", runtimes=spec, edges=True).failures
    assert {one.runtime.removeprefix("k,function="): one.case for one in failures} == {
        "exp_over": "size=1,input[0]=88.714",
        "exp_nanlane": "size=2,input[:]=nan",
        "exp_nanbody": "size=8,input[0]=nan",
        "exp_overread": "size=1,buffers=guarded-end",
    }
    assert "it reads or writes past the end of a tensor" in failures[0].reason
    spec = f"k={DATA / 'planted_bugs.c'},function=exp_tail5|exp_tail32"
    failures = benchbench.check("small.toml", runtimes=spec, edges=True).failures
    assert [one.case for one in failures] == ["size=5", "size=51"]


@pytest.mark.slow
def test_dimensions_are_large_together_and_no_state_is_carried(write, few_sizes, monkeypatch):
    monkeypatch.setattr(edges.special_values, "of", lambda *_: {})
    text = 'model.op = "MatMul"\naxes = { M = [12], N = [32], K = [8] }\n'
    text += 'inputs.A = { dtype = "float32", shape = ["$M", "$K"] }\n'
    text += 'inputs.B = { dtype = "float32", shape = ["$K", "$N"], constant = true }'
    spec = (
        f"k={write('k.c', PRODUCTS)},function=keeps_b|bad_corner,arguments=A B Y A.shape[0] B.shape[1] "
        "A.shape[1]"
    )
    (failure,) = benchbench.check(saved(text), runtimes=spec, edges=True).failures
    assert "bad_corner" in failure.runtime and failure.is_edge


@pytest.mark.slow
def test_a_generated_forest_has_edges(few_sizes):
    text = 'model = { generator = "tree_ensemble", trees = 2, features = 4, batch = 99 }'
    checked = benchbench.check(saved(text), runtimes="onnxruntime", edges=True)
    assert sum(one.is_edge and one.verdict == "PASS" for one in checked.findings) > 10


@pytest.mark.slow
def test_any_runtime_gets_an_integer_type_s_ends_but_for_one_that_overflows(few_sizes):
    mine = runtime("y = np.minimum(np.abs(x.astype(int)), 126).astype(x.dtype)")
    text = ABS.replace('"float32"', '"int8"\nintegers = [-9, 9]')
    checked = benchbench.check(saved(text), runtimes=mine, edges=True)
    assert [one.case for one in checked.failures] == ["size=1,X[0]=-127", "size=1,X[0]=127"]


def test_each_dimension_is_varied_alone_whether_it_has_an_axis_or_not():
    text = 'model.op = "MatMul"\naxes = { M = [64], N = [64] }\n'
    text += 'inputs.A = { dtype = "float32", shape = ["$M", 64] }\n'
    text += 'inputs.B = { dtype = "float32", shape = [64, "$N"] }'
    assert names(text)[:3] == ["M=257,N=7,A.shape[1]=5", "M=3,N=7,A.shape[1]=257", "M=3,N=257,A.shape[1]=5"]


def test_the_dimensions_of_a_graph_and_of_a_forest():
    graph = 'model = { text = "g (float[n,4] X) => (float[n,4] Y) { Y = Neg(X) }", dims.n = 99 }'
    forest = 'model = { generator = "tree_ensemble", trees = 2, features = 4, batch = 99 }'
    for text, shape in ((graph, (257, 4)), (forest, (257, 4))):
        sizes, *_ = edges.series(edges.smallest(plans(text)[0]))
        assert benchbench.models.plan(sizes.cases[-1]).inputs[0].shape == shape


def test_what_onnx_leaves_open_is_not_tried():
    assert not [name for name in names(ABS.replace("Abs", "Relu")) if "nan" in name]
    sums = ABS.replace("Abs", "ReduceSum")
    assert not [name for name in names(sums.replace("float32", "int32")) if "X[" in name]
    sizes, *_ = edges.series(edges.smallest(plans(sums)[0]))
    assert [edges.is_possible(case) for case in sizes.cases[:2]] == [False, True]
