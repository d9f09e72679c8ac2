"""check --edges."""

import pytest
from support import ABS, plans, runtime, said, saved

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


def names(text):
    """Of the last case of each kind of edge."""
    return [one.cases[-1].name for one in edges.series(edges.smallest(plans(text)[0]))]


@pytest.mark.slow
def test_the_smallest_failure_of_each_kind_is_named(write):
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
    assert checked.exit_status() == 1 and "The smallest is size=33." in text and "right passes 5" in text


@pytest.mark.slow
def test_any_runtime_gets_an_integer_type_s_ends_but_for_one_that_overflows():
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
    assert names(sums.replace("float32", "int32")) == ["size=257", "size=257,buffers=unaligned"]
    sizes, *_ = edges.series(edges.smallest(plans(sums)[0]))
    assert [edges.is_possible(case) for case in sizes.cases[:2]] == [False, True]
