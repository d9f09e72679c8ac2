"""Finds how long a woken worker must make untimed calls, since its caches are cold and its pool is asleep."""

from collections import defaultdict

import numpy as np

TRACE_S = 0.064  # the warm-up of a turn that is traced
_SHORTEST_S = 0.004
_S_PER_MIB = 0.005  # for a cache to take in the work. Noise often hides that in a trace
_MOST_FOR_SIZE_S = 0.02
_LEVEL = 0.04  # on a log scale
_MARGIN = 1.5
_TRACES = 3  # a slow warm-up shows in every one, and noise seldom does


def needed_s(trace: list[tuple[float, float]]) -> float:
    """Return the warm-up that a trace shows to be needed: until its calls are as quick as those of its last
    half.
    """
    starts, seconds = np.array(trace).T
    final, end_s = np.median(seconds[len(seconds) // 2 :]), _SHORTEST_S
    while end_s < TRACE_S / 2 and (later := starts >= end_s).any():
        window = later & (starts <= max(2 * end_s, starts[later][0]))
        if abs(np.log(np.median(seconds[window]) / final)) <= _LEVEL:
            break
        end_s *= 2
    return _MARGIN * end_s if end_s > _SHORTEST_S else _SHORTEST_S


class WarmUp:
    """The warm-up of one case.

    All its runtimes get the longest that any needs, so that it cannot show as a speedup.
    """

    def __init__(self, size: int) -> None:
        self._least_s = max(_SHORTEST_S, min(_S_PER_MIB * size / 2**20, _MOST_FOR_SIZE_S))
        self._needs: dict[str, list[float]] = defaultdict(list)  # by label, from each trace

    @property
    def seconds(self) -> float:
        return max([self._least_s, *(min(needs) for needs in self._needs.values() if needs)])

    def recall(self, label: str, enough_s: float) -> None:
        """Spare a build its trace, if the least warm-up was enough for it in an earlier run."""
        if enough_s <= self._least_s and not self._needs[label]:
            self._needs[label].append(enough_s)

    def wants_trace(self, label: str) -> bool:
        needs = self._needs[label]
        return not needs or (len(needs) < _TRACES and min(needs) > self._least_s)

    def add(self, label: str, trace: list[tuple[float, float]]) -> None:
        self._needs[label].append(needed_s(trace))
