"""Each case over several runs, and the steps in it."""

from collections import defaultdict
from dataclasses import dataclass

from ..results.records import Recording
from .comparison import Terms, of_runs
from .estimates import Estimate
from .verdicts import Change

_STEPS = ("slower", "faster", "incomparable")


@dataclass(frozen=True)
class Moment:
    run: int  # its place among the runs, from the oldest
    estimate: Estimate
    step: Change | None  # how it really differs from the moment before it, on the same machine


def trace(runs: list[tuple[Recording, list[Estimate]]], threshold: float = 0.05) -> list[list[Moment]]:
    """One line for each scenario, case, runtime and machine. The runs are in the order of time."""
    lines: dict[tuple[str, ...], list[Moment]] = defaultdict(list)
    for index, (recording, estimates) in enumerate(runs):
        timed = {
            (e.scenario, e.measurement.head.point, e.runtime, e.machine): e for e in estimates if e.median_s
        }
        earlier = {lines[key][-1].run for key in timed if key in lines}
        changes = {
            (run, change.scenario, change.case, change.runtime, change.machine): change
            for run in earlier
            for change in of_runs(runs[run][0], recording, Terms(threshold, only_new=True))[0]
            if change.verdict in _STEPS
        }
        for key, e in timed.items():
            step = (
                changes.get((lines[key][-1].run, e.scenario, e.case, e.runtime, e.machine))
                if key in lines
                else None
            )
            lines[key].append(Moment(index, e, step))
    return list(lines.values())
