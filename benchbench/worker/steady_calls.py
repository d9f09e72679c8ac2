"""Makes untimed calls while a profile is sampled. It works on Linux only."""

from __future__ import annotations

import math

from .protocol import Counted
from .timing import Timer

_BATCH_S = 0.005  # of calls, between two looks at the clock


def keep_calling(timer: Timer, seconds: float) -> Counted:
    import resource  # Windows lacks it

    batch = max(1, int(_BATCH_S / (timer.total_s / timer.calls if timer.calls else math.inf)))
    before, calls_before = resource.getrusage(resource.RUSAGE_SELF), timer.calls
    timer.turn(seconds, batch, calls=0, samples=0)
    after = resource.getrusage(resource.RUSAGE_SELF)
    faults = after.ru_minflt + after.ru_majflt - before.ru_minflt - before.ru_majflt
    system_s, user_s = after.ru_stime - before.ru_stime, after.ru_utime - before.ru_utime
    return {
        "page_faults": faults / (timer.calls - calls_before),
        "system_share": system_s / (system_s + user_s) if system_s else 0.0,
    }
