"""How much measuring a case gets. Pure functions of what has been measured so far."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..options.settings import Settings
from ..results.records import Visit
from ..stats.intervals import FEWEST_PROCESSES, ROUGH_ABOVE, Interval
from ..stats.latency import calls_needed
from ..stats.measurements import ByRuntime, Measurement
from .races import RaceState

History = Mapping[str, list[Visit]]  # one case's visits so far, by label, the baseline first

BUDGET_S = 0.85  # for each case and runtime, pooled over a sweep
_TURNS_FUNDED = 150  # where turns are long, the default budget pays for this many,
_MOST_BUDGET_S = 4.0  # up to this
_SWEEP_S = 138.0  # all default budgets together,
_LEAST_BUDGET_S = 0.4  # unless that leaves each less than this
_ROUNDS_SHARE = 0.05  # of the budget, spent on the rounds of one pass
_WAITING_SHARE = 0.2  # of the budget, for which one pass may go on to meet quiet moments
_LEAST_ROUNDS_S = 0.1  # so that a block is worth the start of its interpreters
_STOPPING_PASSES = 5  # before an interval may end a case
_MOST_PASSES = 30  # at the default budget
_AFFORDABLE_S = 15.0  # a case that has cost less gets its trusted passes whatever the default budget says
_ROUGH_PASSES = 9  # at most, while too few processes count, or a dearer case's time is too rough to draw
_ANSWERING_PASSES = 4  # before a decided race may end a case
_OVERTIME_S = 20.0  # on top of the default budget, for close races and for p95
_TIMED_S = 0.0015  # of a turn, or a third of its settling if that is longer
_SAMPLES = 3  # in a turn, so that an interrupt spoils only one
_CROWD_SAMPLES = 100  # of a turn's calls, chosen at random
_LATENCY_CALLS, _LATENCY_S = 40, 0.15  # in a turn, at most. Percentiles need many calls


@dataclass(frozen=True)
class Turns:
    """What one runtime does in each turn of one visit."""

    calls: int  # in a sample
    samples: int
    most: float  # turns. Infinite, unless -r or -t bounds them


def _timed_s(settle_s: float) -> float:
    return max(_TIMED_S, settle_s / 3)


def turn_s(call_s: float, settle_s: float | None) -> float:
    """About how long a turn takes."""
    if not settle_s:
        return max(_TIMED_S, call_s)
    return max(settle_s, call_s) + max(_timed_s(settle_s), call_s)


def _samples(visits: list[Visit]) -> int:
    return sum(len(visit.samples) for visit in visits)


def _spent_s(case: History) -> float:
    return sum(visit.visit_s for visits in case.values() for visit in visits)


def _last_pass_s(case: History) -> float:
    return sum(visits[-1].visit_s for visits in case.values() if visits)


def _is_crowded(case: ByRuntime) -> bool:
    return any(one.is_timed and one.is_crowded for one in case.values())


@dataclass(frozen=True)
class Effort:
    settings: Settings
    pairs: int = 1  # cases times runtimes, in the whole run
    passes: int | None = None  # for every case, in place of as many as it needs

    @property
    def cap_s(self) -> float:
        """The limit that -t sets, on the timed calls and on each stretch of untimed ones."""
        return math.inf if self.settings.max_repeat_time is None else self.settings.max_repeat_time

    def _default_budget_s(self, turns_s: list[float]) -> float:
        wanted = sum(min(max(BUDGET_S, _TURNS_FUNDED * one), _MOST_BUDGET_S) for one in turns_s)
        return min(wanted, max(_LEAST_BUDGET_S, _SWEEP_S / self.pairs) * len(turns_s))

    def budget_s(self, turns_s: list[float]) -> float:
        """The pooled budget of some cases and runtimes, given how long a turn of each takes."""
        return (
            self.settings.budget * len(turns_s) if self.settings.budget else self._default_budget_s(turns_s)
        )

    def rounds_s(self, turns_s: list[float]) -> float:
        """For how long the rounds of one block go on. A larger budget buys more passes, not longer ones."""
        budget_s = min(self.budget_s(turns_s), self._default_budget_s(turns_s))
        return max(_ROUNDS_SHARE * budget_s, _LEAST_ROUNDS_S)

    def waiting_s(self, turns_s: list[float]) -> float:
        """For how long a block may go on after its rounds, for the processes that lack quiet turns.

        With -r, the count of samples is given. A latency counts every sample, quiet or not.
        """
        if self.settings.repeat or self.settings.is_latency:
            return 0.0
        return _WAITING_SHARE * self.budget_s(turns_s)

    def sweep_budget_s(self, sweep: Mapping[str, History]) -> float:
        """A runtime that cannot run a case adds nothing."""
        turns_s = []
        for visits in (visits for case in sweep.values() for visits in case.values()):
            if not visits:
                turns_s.append(0.0)
            elif len(visits[-1].samples):
                turns_s.append(turn_s(visits[-1].samples["seconds"].min(), visits[-1].settle_s))
        return self.budget_s(turns_s)

    def expected_s(self, sweep: Mapping[str, History], pending: list[str]) -> float:
        """About how long the whole sweep will take, for the progress bar."""
        required_s = sum(map(_spent_s, sweep.values()))
        for case in (sweep[name] for name in pending):
            passes = max(len(visits) for visits in case.values())
            pass_s = _last_pass_s(case)
            if passes == 1:  # about half of the first pass goes on building, checking and tracing
                pass_s /= 2
            required_s += max(1, _STOPPING_PASSES - passes) * pass_s
        return max(required_s, self.sweep_budget_s(sweep), BUDGET_S)

    def is_open(self, visits: list[Visit]) -> bool:
        """Whether this case and runtime may take more samples."""
        if not visits:
            return True
        if not len(visits[-1].samples) or (self.settings.repeat and _samples(visits) >= self.settings.repeat):
            return False
        one_more = float(visits[-1].samples["seconds"].min())
        return sum(visit.timed_s for visit in visits) + one_more <= self.cap_s

    def turns(self, call_s: float, settle_s: float, earlier: list[Visit]) -> Turns:
        if self.settings.caller_counts:
            return self._turns_of_callers(earlier)
        if self.settings.latency:
            calls, samples = 1, max(1, min(_LATENCY_CALLS, int(_LATENCY_S / call_s)))
        else:
            in_turn = max(1, round(_timed_s(settle_s) / call_s))
            calls, samples = max(1, round(in_turn / _SAMPLES)), min(in_turn, _SAMPLES)
        passes, bounds = _STOPPING_PASSES, []
        if self.settings.repeat:
            samples = 1
            passes = min(self.settings.repeat, max(_STOPPING_PASSES, min(10, self.settings.repeat // 8)))
            bounds.append(
                math.ceil((self.settings.repeat - _samples(earlier)) / max(1, passes - len(earlier)))
            )
        if self.settings.max_repeat_time:
            left_s = self.settings.max_repeat_time - sum(visit.timed_s for visit in earlier)
            affordable = max(1, int(left_s / max(1, passes - len(earlier)) / call_s))
            calls = min(calls, affordable)
            samples = min(samples, affordable // calls)
            bounds.append(max(1, affordable // (calls * samples)))
        return Turns(calls, samples, min(bounds, default=math.inf))

    def _turns_of_callers(self, earlier: list[Visit]) -> Turns:
        """With -r, one turn gives a process its share of the samples. With -t, it has one turn too."""
        repeat = self.settings.repeat
        if repeat is None:
            return Turns(1, _CROWD_SAMPLES, 1 if self.settings.max_repeat_time else math.inf)
        passes_left = max(1, min(repeat, self.passes if self.passes else _STOPPING_PASSES) - len(earlier))
        return Turns(1, math.ceil((repeat - _samples(earlier)) / passes_left), 1)

    def is_precise(self, case: list[Measurement]) -> bool:
        """An interval is narrowest just when its processes happen to agree, and stopping then would
        spoil its coverage. So it must be tight at 99%."""

        def intervals() -> Iterator[Interval]:
            yield from (one.time for one in case)
            yield from (case[0].time.minus(other.time) for other in case[1:])

        is_trusted = all(one.counted.sum() >= _STOPPING_PASSES and not one.is_disturbed for one in case)
        return is_trusted and all(
            interval.half_width(0.99) <= math.log1p(self.settings.precision_share) for interval in intervals()
        )

    def pending(
        self, sweep: Mapping[str, History], measured: Mapping[str, ByRuntime], races: Mapping[str, RaceState]
    ) -> list[str]:
        """The names of the cases that get another pass. What one does not need, the others may spend.

        A close race, and a latency that lacks its p95, may go on past the default budget. Crowded cases go on
        together: their times change from pass to pass, and agree only over the same passes.
        """
        required, pressing, wanted = [], [], []
        for name, case in sweep.items():
            labels = [label for label, visits in case.items() if self.is_open(visits)]
            if not labels:
                continue
            passes = min(len(case[label]) for label in labels)
            if self.passes is not None and not self.settings.repeat:
                required += [name] if passes < self.passes else []
                continue
            if races.get(name) is RaceState.DECIDED and passes >= _ANSWERING_PASSES and self._is_default:
                continue
            if self.settings.repeat or passes < self._least_passes(case, measured.get(name, {})):
                required.append(name)
            elif (
                self.settings.is_latency
                and any(_samples(case[label]) < calls_needed("p95") for label in labels)
            ) or (passes < self._most_passes and races.get(name) is RaceState.CLOSE):
                pressing.append(name)
            elif passes < self._most_passes and not self.is_precise([measured[name][one] for one in labels]):
                wanted.append(name)
        crowded = {name for name, case in measured.items() if _is_crowded(case)}
        if crowded.intersection(required):
            required += [name for name in wanted if name in crowded]
            wanted = [name for name in wanted if name not in crowded]
        budget_s = self.sweep_budget_s(sweep)
        overtime_s = 0.0 if self.settings.budget else _OVERTIME_S
        left_s = budget_s - sum(map(_spent_s, sweep.values()))
        for names, allowed_s in (
            (required + pressing + wanted, left_s),
            (required + pressing, left_s + overtime_s),
        ):
            if sum(_last_pass_s(sweep[name]) for name in names) <= allowed_s:
                return names
        return required

    def _least_passes(self, case: History, measured: ByRuntime) -> int:
        if self.settings.budget:
            return FEWEST_PROCESSES
        timed = [one for one in measured.values() if one.is_timed]
        if any(one.counted.sum() < FEWEST_PROCESSES for one in timed):
            return _ROUGH_PASSES
        if _spent_s(case) < _AFFORDABLE_S:
            return _STOPPING_PASSES
        is_rough = any(one.time.half_width() > math.log(ROUGH_ABOVE) for one in timed)
        return _ROUGH_PASSES if is_rough else FEWEST_PROCESSES

    @property
    def _is_default(self) -> bool:
        settings = self.settings
        return (settings.precision, settings.budget, settings.repeat) == (
            None,
        ) * 3 and not settings.is_latency

    @property
    def _most_passes(self) -> float:
        return (
            _MOST_PASSES * max(1, self.settings.budget / BUDGET_S) if self.settings.budget else _MOST_PASSES
        )
