"""An edit ends when it is decided."""

from collections import Counter

import pytest
from support import saved

import benchbench

pytestmark = pytest.mark.slow

KERNEL = """#include <math.h>
#include <unistd.h>
void k(const float *x, float *y, long n) {{ usleep({}); while (n--) y[n] = fabsf(x[n]); }}
"""


def turns(results):
    found = Counter()
    for process_run in results.recording.process_runs:
        found[process_run.runtime.partition("@")[0], process_run.serves] += len(
            set(process_run.samples["round"])
        )
    return found


def test_a_plain_edit_and_its_unchanged_rival_get_only_a_few_turns(write, exact_clock):
    write("rival.c", KERNEL.format(300))
    write("k.c", KERNEL.format(200))
    options = {"runtimes": ["rival=rival.c", "mine=k.c"], "select": "size=4", "plots": False}
    benchbench.run(saved(), repeat=3, **options)
    write("k.c", KERNEL.format(400))
    results = benchbench.run("small.toml", against="last", **options)
    assert results.comparison.counts() == {"slower": 1}
    assert turns(results) == {("rival", None): 9, ("mine", None): 9, ("mine", "mine"): 9}
    assert all(estimate.low_s for estimate in results.estimates)
