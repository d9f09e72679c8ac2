"""How much measuring a case gets. Pure functions of what has been measured so far."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from ..results.records import Visit
from ..stats import pairing
from ..stats.intervals import Interval
from ..stats.series import Series

K = TypeVar("K")
Progress = Mapping[str, list[Visit]]  # one case's visits, by label, the baseline first

PRECISION = 0.015
BUDGET_S = 0.85  # for each case and runtime, pooled over a block
_LEAST_BUDGET_S, _SWEEP_S = 0.4, 90.0
_FEWEST_PASSES = 3  # for an interval
_TRUSTED_PASSES = 5  # before an interval may end a case
_MOST_PASSES = 60
_AFFORDABLE_S = 15.0  # a case that has cost less gets its trusted passes whatever the default budget says
_WAIT = 2  # times the budget
_SHARES = 4  # of the pooled budget that one case may take
# Samples are short, since a neighbour comes and goes within milliseconds. Pools need longer to wake.
_SAMPLE_S, _POOLED_SAMPLE_S = 0.0004, 0.001
_SLOW_S = 0.05  # a call that needs no untimed one before it
_ROUNDS = 24
_VISIT_S, _LATENCY_VISIT_S = 0.04, 1.0
_LATENCY_CALLS = 10  # in a turn, at most


@dataclass(frozen=True)
class Turns:
    """What one runtime does in one visit."""

    untimed: int
    calls: int
    rounds: int


def _samples(visits: list[Visit]) -> int:
    return sum(len(visit.samples) for visit in visits)


@dataclass(frozen=True)
class Effort:
    warmup: int | None = None
    repeat: int | None = None
    max_repeat_time: float | None = None
    precision: float = PRECISION
    budget: float | None = None
    latency: bool = False
    pairs: int = 1  # cases times runtimes, in the whole sweep

    @property
    def share(self) -> float:
        """The budget of one case and runtime. By default it shrinks in a sweep that would take long."""
        return self.budget or min(BUDGET_S, max(_LEAST_BUDGET_S, _SWEEP_S / self.pairs))

    @staticmethod
    def passes_at(pass_s: float) -> int:
        """The fewest passes that a case gets by default, if each costs so much."""
        return max(_FEWEST_PASSES, min(_TRUSTED_PASSES, math.ceil(_AFFORDABLE_S / max(pass_s, 1e-3))))

    def is_open(self, visits: list[Visit]) -> bool:
        """Whether this case and runtime may take more samples."""
        if not visits:
            return True
        if not len(visits[-1].samples) or _samples(visits) >= (self.repeat or math.inf):
            return False
        one_more = float(visits[-1].samples[:, 1].min())
        return sum(visit.timed_s for visit in visits) + one_more <= (self.max_repeat_time or math.inf)

    def turns(self, call_s: float, earlier: list[Visit], threads: int, cases: int) -> Turns:
        """`cases` share the pass. The fewer they are, the more rounds each takes for a process's start."""
        call_s = max(call_s, 2e-8)
        calls = max(1, round((_SAMPLE_S if threads == 1 else _POOLED_SAMPLE_S) / call_s))
        untimed = 0 if call_s > _SLOW_S else max(1, calls // 2)
        if self.latency:
            calls = 1 if self.repeat else min(calls, _LATENCY_CALLS)
            rounds = max(3, min(250 // calls, int(_LATENCY_VISIT_S / (calls * call_s))))
        else:
            stretch = 2 if cases < 3 else 1
            rounds = max(3 if call_s < 0.5 else 1, int(stretch * min(_ROUNDS, _VISIT_S / (calls * call_s))))
        passes = _TRUSTED_PASSES
        if self.repeat:
            passes = min(self.repeat, max(_TRUSTED_PASSES, min(10, self.repeat // 8)))
            rounds = math.ceil((self.repeat - _samples(earlier)) / max(1, passes - len(earlier)))
        if self.max_repeat_time:
            left = self.max_repeat_time - sum(visit.timed_s for visit in earlier)
            share = left / max(1, passes - len(earlier))
            calls = max(1, min(calls, int(share / call_s)))
            rounds = min(rounds, max(1, int(share / (calls * call_s))))
        return Turns(untimed, calls, rounds)

    def is_precise(self, progress: Progress, level: float) -> bool:
        """An interval is narrowest just when its processes happen to agree, and stopping then would
        spoil its coverage. So it must be tight at 99%, both with the last pass and without it."""
        going = [visits for visits in progress.values() if self.is_open(visits)]

        def intervals() -> Iterator[Interval | None]:
            for end in (None, -1):
                series = [Series(visits[:end], level, self.latency) for visits in going]
                yield from (None if one.is_disturbed else one.time() for one in series)
                yield from (pairing.ratio(series[0], other) for other in series[1:])

        return all(one and one.reach(0.99) <= math.log1p(self.precision) for one in intervals())

    def _is_disturbed(self, progress: Progress, level: float) -> bool:
        going = (Series(visits, level, self.latency) for visits in progress.values() if self.is_open(visits))
        return any(series.is_disturbed and not series.unfiltered for series in going)

    def pending(self, block: Mapping[K, Progress], level: float) -> list[K]:
        """The cases that need another pass. What one case does not need, the others may spend."""
        spent = {
            key: sum(v.visit_s for visits in case.values() for v in visits) for key, case in block.items()
        }
        shares = {
            key: self.share * sum(not visits or bool(_samples(visits)) for visits in case.values())
            for key, case in block.items()
        }
        used, pool = sum(min(spent[key], _SHARES * shares[key]) for key in block), sum(shares.values())
        # By default, a case that has met only a busy machine waits for a quiet spell, if the sweep is short.
        patient = not self.budget and used < pool * min(_WAIT, _SWEEP_S / self.pairs / self.share)
        wanted = []
        for key, case in block.items():
            passes = min((len(visits) for visits in case.values() if self.is_open(visits)), default=None)
            if passes is None:
                continue
            if self.repeat or passes < _FEWEST_PASSES:
                needed = True
            elif passes < _TRUSTED_PASSES:
                needed = spent[key] < max(shares[key], 0 if self.budget else _AFFORDABLE_S)
            else:
                funded = used < pool or (patient and self._is_disturbed(case, level))
                affordable = funded and spent[key] < _SHARES * shares[key] and passes < _MOST_PASSES
                needed = affordable and not self.is_precise(case, level)
            wanted += [key] * needed
        return wanted
