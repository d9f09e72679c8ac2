"""Each case over several runs, and the steps in it."""

from collections import defaultdict
from dataclasses import dataclass

from ..common.enums import Verdict
from ..results.recording import Recording
from .comparison import Criteria, compare_runs
from .estimates import Estimate
from .verdicts import Change

_STEPS = (Verdict.SLOWER, Verdict.FASTER, Verdict.INCOMPARABLE)


@dataclass(frozen=True)
class Observation:
    run: int  # its place among the runs, from the oldest
    estimate: Estimate
    step: Change | None  # how it really differs from the observation before it


Series = list[Observation]  # of one scenario, case, runtime and machine


def trace(runs: list[tuple[Recording, list[Estimate]]]) -> list[Series]:
    """The runs are in the order of time."""
    series: dict[tuple[str, ...], Series] = defaultdict(list)
    for index, (recording, estimates) in enumerate(runs):
        timed = {
            (e.scenario, e.measurement.head.point, e.runtime, e.machine): e for e in estimates if e.median_s
        }
        previous = {key: series[key][-1].run for key in timed if key in series}
        steps: dict[tuple[int | None, str, str, str, str], Change] = {
            (run, change.scenario, change.case, change.runtime, change.machine): change
            for run in set(previous.values())
            for change in compare_runs([runs[run][0]], recording, Criteria(only_new=True)).changes
            if change.verdict in _STEPS
        }
        for key, e in timed.items():
            step = steps.get((previous.get(key), e.scenario, e.case, e.runtime, e.machine))
            series[key].append(Observation(index, e, step))
    return list(series.values())
