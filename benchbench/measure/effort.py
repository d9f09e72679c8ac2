"""Sets the budget of a sweep, and what each turn does with it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ..options.settings import Settings
from ..results.process_run import ProcessRun

BUDGET_S = 0.5  # for each case and runtime, pooled over a sweep
_TURNS_FUNDED, _MOST_BUDGET_S = 90, 4.0  # where turns are long, the default budget pays for so many
_SWEEP_S, _LEAST_BUDGET_S = 138.0, 0.4  # all default budgets together, unless that leaves each too little
_ROUNDS_SHARE, _LEAST_ROUNDS_S = 0.1, 0.1  # of the budget, for the rounds of one pass
USUAL_PASSES = 5
_TIMED_S = 0.0015  # of a turn, or a third of its warm-up if that is longer
_SAMPLES = 3  # in a turn, so that an interrupt spoils only one
_CALLERS_SAMPLES = 100  # of a turn's calls, chosen at random
_LATENCY_CALLS, _LATENCY_S = 40, 0.15  # in a turn, at most. Percentiles need many calls


@dataclass(frozen=True)
class Turns:
    """What one runtime does in each turn of one process run."""

    calls: int  # in a sample
    samples: int
    most: float  # turns. Infinite, unless -r or -t bounds them


def turn_s(call_s: float, warm_up_s: float) -> float:
    """Estimate the seconds that a turn takes."""
    return (max(warm_up_s, call_s) if warm_up_s else 0) + max(_TIMED_S, warm_up_s / 3, call_s)


def samples_in(process_runs: list[ProcessRun]) -> int:
    return sum(len(process_run.samples) for process_run in process_runs)


@dataclass(frozen=True)
class Effort:
    settings: Settings
    pairs: int = 1  # cases times runtimes, in the whole run
    passes: int | None = None  # for every case, in place of as many as it needs

    @property
    def cap_s(self) -> float:
        """Return the limit that -t sets, on the timed calls and on each stretch of untimed ones."""
        return self.settings.max_repeat_time or math.inf

    @property
    def takes_every_turn(self) -> bool:
        """Tell whether every turn counts, quiet or not, as with -r and with latencies."""
        return bool(self.settings.repeat or self.settings.is_latency)

    @property
    def asks_for_more(self) -> bool:
        """Tell whether the user wants more of a race than its verdict."""
        return bool(self.settings.precision is not None or self.settings.budget or self.settings.is_latency)

    def _default_budget_s(self, turns_s: list[float]) -> float:
        wanted = sum(min(max(BUDGET_S, _TURNS_FUNDED * seconds), _MOST_BUDGET_S) for seconds in turns_s)
        return min(wanted, max(_LEAST_BUDGET_S, _SWEEP_S / self.pairs) * len(turns_s))

    def budget_s(self, rows: Iterable[list[ProcessRun]]) -> float:
        """Return a sweep's budget, given the process runs of each case and runtime.

        One that cannot run adds nothing.
        """
        turns_s = [
            turn_s(process_runs[-1].samples["seconds"].min(), process_runs[-1].timing.warm_up_s or 0)
            if process_runs
            else 0.0
            for process_runs in rows
            if not process_runs or len(process_runs[-1].samples)
        ]
        return (
            self.settings.budget * len(turns_s) if self.settings.budget else self._default_budget_s(turns_s)
        )

    def rounds_s(self, turns_s: list[float]) -> float:
        """Return the seconds for the rounds of one block.

        A larger budget buys more passes, not longer ones.
        """
        budget_s = min(self._default_budget_s(turns_s), (self.settings.budget or math.inf) * len(turns_s))
        return math.inf if self.settings.repeat else max(_ROUNDS_SHARE * budget_s, _LEAST_ROUNDS_S)

    def is_open(self, process_runs: list[ProcessRun]) -> bool:
        """Tell whether this case and runtime may take more samples."""
        if not process_runs:
            return True
        if not len(process_runs[-1].samples) or samples_in(process_runs) >= (
            self.settings.repeat or math.inf
        ):
            return False
        return (
            sum(process_run.timed_s for process_run in process_runs)
            + process_runs[-1].samples["seconds"].min()
            <= self.cap_s
        )

    def turns(self, call_s: float, warm_up_s: float, earlier: list[ProcessRun]) -> Turns:
        """Plan the turns of one process. The limits of -r and -t are spread over the passes that are left."""
        settings, passes, most = self.settings, self.passes or USUAL_PASSES, math.inf
        if settings.repeat:
            passes = min(
                settings.repeat,
                passes if settings.caller_counts else max(passes, min(10, settings.repeat // 8)),
            )
            most = math.ceil((settings.repeat - samples_in(earlier)) / max(1, passes - len(earlier)))
        if settings.caller_counts:  # one turn gives a process its share
            return (
                Turns(1, int(most), 1)
                if settings.repeat
                else Turns(1, _CALLERS_SAMPLES, 1 if settings.max_repeat_time else most)
            )
        in_turn = max(1, round(max(_TIMED_S, warm_up_s / 3) / call_s))
        calls, samples = max(1, round(in_turn / _SAMPLES)), min(in_turn, _SAMPLES)
        if settings.latency:
            calls, samples = 1, max(1, min(_LATENCY_CALLS, int(_LATENCY_S / call_s)))
        if settings.repeat:
            samples = 1
        if settings.max_repeat_time:
            left_s = settings.max_repeat_time - sum(process_run.timed_s for process_run in earlier)
            affordable = max(1, int(left_s / max(1, passes - len(earlier)) / call_s))
            calls = min(calls, affordable)
            samples = min(samples, affordable // calls)
            most = min(most, max(1, affordable // (calls * samples)))
        return Turns(calls, samples, most)
