"""How long a runtime takes to settle after it is woken, found from its own calls.

A woken worker has cold caches and a sleeping pool. A *trace* is a long turn, in which the time of a call
is read in windows that double in length. Several traces are laid over each other, and the runtime has
settled where they become level (Welch's procedure for the warm-up of a simulation).
"""

import math
from dataclasses import dataclass, field

import numpy as np

_WOKEN_S = 0.001  # the end of the first window
_SHORTEST_S = 0.004  # the end of the second. Nothing before it is ever timed
_TRACE_S = 0.064
_EXTENSION = 2  # further windows, for a runtime that is still changing when a trace ends
_SLOW_CALL_S = 0.1  # a call this long refills the caches in a negligible share of its own time
_TRACES = 3  # before a slow settling is believed
_LEVEL = 0.04  # a window this near the last one, on a log scale, has settled
_COLD = 1.5  # a runtime that is this much slower just after a wake may settle slowly, whatever a trace says
_MARGIN = 1.5
_LARGE_WORK_S = 0.02  # at least, for a last-level cache to take in a working set: noise often hides that
_MOST_SHARED_S = 0.032


def shared_s(own_s: list[float], is_large: bool) -> float:
    """The least that every runtime of a case is given. Near the limit of `_LEVEL`, chance decides which
    gets longer, and that must not show as a speedup."""
    longest_s = min(max(own_s), _MOST_SHARED_S)
    return max(longest_s, _LARGE_WORK_S) if is_large else longest_s


@dataclass
class Settling:
    """What is known of one case on one runtime. It lasts from pass to pass."""

    call_s: float  # roughly: it only sizes the windows
    traces: list[np.ndarray] = field(default_factory=list)  # each window's log time, less the last one's
    is_extended: bool = False
    settle_s: float = field(init=False)  # of untimed calls in a turn. Above zero, it is at least one call

    def __post_init__(self) -> None:
        self.settle_s = self._estimate()

    @property
    def ends_s(self) -> list[float]:
        """When each window of a trace ends, from the wake."""
        first = max(_SHORTEST_S, self.call_s)
        windows = max(4, 1 + round(math.log2(_TRACE_S / first)))
        if self.is_extended:
            windows += _EXTENSION
        return [_WOKEN_S, *(first * 2**window for window in range(windows))]

    @property
    def woken_ratio(self) -> float:
        """A call's time just after a wake, over its settled time."""
        return math.exp(np.median([trace[0] for trace in self.traces]))

    @property
    def is_still_changing(self) -> bool:
        """Even the last window but one differs from the last."""
        return self._last_unsettled_window() == len(self.ends_s) - 2

    def wants_trace(self, in_this_process: int) -> bool:
        """One trace will do for a runtime that settles at once. Any other is traced in every process."""
        if self.call_s > _SLOW_CALL_S:
            return False
        if not self.traces:
            return True
        is_in_doubt = self.settle_s > _SHORTEST_S or self.woken_ratio > _COLD
        return is_in_doubt and (len(self.traces) < _TRACES or not in_this_process)

    def add(self, seconds: list[float]) -> None:
        self.traces.append(np.log(seconds) - math.log(seconds[-1]))
        if len(self.traces) >= _TRACES and not self.is_extended and self.is_still_changing:
            self.traces, self.is_extended = [], True
        self.settle_s = self._estimate()

    def _last_unsettled_window(self) -> int:
        """The end of the run of windows that most traces find slower than the last, or most find faster."""
        if not self.traces:
            return 1
        low, high = np.quantile(self.traces, [0.25, 0.75], axis=0)
        is_off = (low > _LEVEL) | (high < -_LEVEL)
        return 1 + int(np.argmin(is_off[2:]))

    def _estimate(self) -> float:
        if self.call_s > _SLOW_CALL_S:
            return 0.0
        window = self._last_unsettled_window()
        return _MARGIN * self.ends_s[window] if window > 1 else _SHORTEST_S
