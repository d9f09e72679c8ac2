"""Nothing but the runtime's call is in its time, on the real clock and at the default effort."""

import pytest
from support import runtime, saved

import benchbench

pytestmark = pytest.mark.slow

SPIN_S = 50e-6
KERNEL = f"""#include <math.h>
#include <time.h>
static double now(void) {{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}}
void k(const float *x, float *y, long n) {{
    double end = now() + {SPIN_S};
    while (n--) y[n] = fabsf(x[n]);
    while (now() < end) {{}}
}}
"""


def test_a_call_that_spins_for_a_known_time_is_given_that_time(write):
    spinning = runtime(f"end = time.perf_counter() + {SPIN_S}\nwhile time.perf_counter() < end: pass")
    results = benchbench.run(saved(), runtimes=[spinning, write("k.c", KERNEL)], select="size=4", plots=False)
    assert [SPIN_S < estimate.median_s < 1.5 * SPIN_S for estimate in results.estimates] == [True, True]
