"""A recording's visits, grouped by case and runtime, and the time that each group stands for."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..axes import label
from ..enums import RowFlag, Status
from ..results.records import Recording, Visit, worst
from . import processes, quiet
from .intervals import Mean
from .processes import Processes

_LONG_CALL_S = 0.1  # the readings around a longer call say little about its inside


@dataclass(frozen=True)
class State:
    """The one state of the machine that all the times of a sweep stand for. Its figures are logarithms."""

    clock: float = 0.0  # the typical reading, which every time is brought to
    is_busy: bool = False
    slowdown: float = 0.0  # of the contention probe in that state, if it is busy
    shared: float = 0.0  # the share of a process's variance that is the machine's, not its own


def _has_time(visits: list[Visit], times_wrong_outputs: bool) -> bool:
    status = worst(visits).status
    is_trusted = status == Status.OK or (status == Status.MISMATCH and times_wrong_outputs)
    return is_trusted and all(len(visit.samples) for visit in visits)


@dataclass(eq=False)
class Measurement:
    """One case and runtime, on one machine."""

    visits: list[Visit]
    level: float  # the control's quiet level
    is_latency: bool
    times_wrong_outputs: bool  # as with --check warn
    # These are known once the whole sweep has been seen.
    state: State = field(default_factory=State)
    passes: np.ndarray = field(init=False)  # `processes.by_pass` of all its runtime's cases that are like it
    slope: float = 0.0  # with which it is brought to the sweep's clock

    @property
    def head(self) -> Visit:
        return self.visits[0]

    @property
    def outcome(self) -> Visit:
        return worst(self.visits)

    @property
    def is_timed(self) -> bool:
        return _has_time(self.visits, self.times_wrong_outputs)

    @functools.cached_property
    def samples(self) -> np.ndarray:
        return np.concatenate([visit.samples for visit in self.visits])

    @functools.cached_property
    def flags(self) -> list[RowFlag]:
        found = {flag for visit in self.visits for flag in visit.flags}
        return [flag for flag in RowFlag if flag in found and self.is_timed]

    @property
    def spent_s(self) -> float:
        """The wall time that it was charged."""
        return sum(visit.visit_s for visit in self.visits)

    @functools.cached_property
    def is_controlled(self) -> bool:
        """Whether the control may choose and adjust its samples."""
        return not self.is_latency and self.samples["seconds"].min() <= _LONG_CALL_S

    @functools.cached_property
    def is_quiet(self) -> np.ndarray:
        """For each sample."""
        return quiet.mask(self.samples, self.level)

    @property
    def missed_quiet(self) -> bool:
        """It met no quiet moment, so its time may be that of a busy machine."""
        return self.is_controlled and not self.is_quiet.any()

    @functools.cached_property
    def kept(self) -> list[np.ndarray]:
        """For each visit, which of its samples count."""
        mask = np.ones(len(self.samples), bool)
        if self.is_controlled:
            mask = quiet.counted(self.samples, self.level)
        return np.split(mask, np.cumsum([len(visit.samples) for visit in self.visits])[:-1])

    @functools.cached_property
    def table(self) -> Processes:
        table = processes.reduce(self.visits, self.kept)
        return table.without_stray_clocks() if self.is_controlled else table

    @functools.cached_property
    def time(self) -> Mean:
        """Log seconds per call, in the sweep's state."""
        time = self.table.mean(self.slope, self.state.clock)
        if self.missed_quiet and not self.state.is_busy:
            return time.add_error(self, quiet.slowdown(self.samples, self.level) / 2)
        return time


ByRuntime = dict[str, Measurement]  # one case on one machine, by label


def _shared(timed: list[Measurement]) -> float:
    """The mean correlation, from pass to pass, between measurements that have only the machine in common.

    Those are of different runtimes, if there are several. A lone measurement has its lag-one autocorrelation.
    """
    passes = sorted({at for one in timed for at in one.table.passes})
    errors = [one.table.mean(one.slope).errors for one in timed]
    rows = np.array([[own.get(at, 0.0) for at in passes] for own in errors])
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    if len(rows) == 1:
        return max(0.0, float(rows[0, 1:] @ rows[0, :-1]))
    runtimes = np.array([one.head.runtime for one in timed])
    if len(set(runtimes)) > 1:
        rows = np.array([rows[runtimes == runtime].mean(axis=0) for runtime in set(runtimes)])
    products = np.sum(rows.sum(axis=0) ** 2) - np.sum(rows**2)  # of every row with every other
    return max(0.0, float(products) / (len(rows) * (len(rows) - 1)))


def _find_slopes(timed: list[Measurement]) -> None:
    """One case alone says too little of how it follows the clock, so a runtime's cases are pooled."""
    groups = defaultdict(list)
    for one in timed:
        groups[one.head.runtime, one.head.is_large].append(one)
    for group in groups.values():
        passes = processes.by_pass([one.table for one in group])
        slope = processes.slope(passes)
        for one in group:
            one.passes = passes
            one.slope = slope.value if slope.is_clear and one.is_controlled else 0.0


def _state(timed: list[Measurement]) -> State:
    loads = np.concatenate([quiet.loads(one.samples) / one.level for one in timed])
    # Times that rest on all their samples are those of a busy machine as soon as most samples are.
    least_quiet = quiet.SELDOM if any(one.is_controlled for one in timed) else 0.5
    is_busy = bool(np.mean(loads <= quiet.MARGIN) < least_quiet)
    return State(
        clock=float(np.median(np.concatenate([one.table.clocks[one.table.counted] for one in timed]))),
        is_busy=is_busy,
        slowdown=float(np.log(np.median(loads))) if is_busy else 0.0,
        shared=_shared(timed),
    )


def of_sweep(
    visits: list[Visit], known_levels: Mapping[int, float], is_latency: bool, times_wrong_outputs: bool = True
) -> dict[str, ByRuntime]:
    """The visits of one scenario on one machine, by the name of their case."""
    groups: dict[tuple[str, str], list[Visit]] = defaultdict(list)
    for visit in visits:
        groups[visit.case, visit.runtime].append(visit)
    levels = quiet.levels(visits, known_levels)
    cases: dict[str, ByRuntime] = defaultdict(dict)
    for (case, runtime), own in groups.items():
        level = levels.get(own[0].cpus, 1.0)
        cases[case][runtime] = Measurement(own, level, is_latency, times_wrong_outputs)
    if timed := [one for case in cases.values() for one in case.values() if one.is_timed]:
        _find_slopes(timed)
        state = _state(timed)
        for one in timed:
            one.state = state
    return dict(cases)


def timed_heads(recording: Recording) -> list[Visit]:
    """The first visit of each case and runtime that has a time. No figure is computed."""
    groups: dict[tuple[str, ...], list[Visit]] = defaultdict(list)
    for visit in recording.visits:
        groups[visit.scenario, visit.case, visit.runtime, visit.machine].append(visit)
    scenarios = recording.footer.scenarios
    return [
        own[0] for own in groups.values() if _has_time(own, scenarios[own[0].scenario].times_wrong_outputs)
    ]


def by_case(recording: Recording) -> list[ByRuntime]:
    """Each case and machine in the sweep's order. Earlier builds follow the scenario's own runtimes."""
    footer, cases = recording.footer, []
    sweeps: dict[tuple[str, str], list[Visit]] = defaultdict(list)
    for visit in recording.visits:
        sweeps[visit.scenario, visit.machine].append(visit)
    for (name, machine), visits in sweeps.items():
        scenario = footer.scenarios[name]
        levels, warns = footer.machines[machine].quiet_levels, scenario.times_wrong_outputs
        for case in of_sweep(visits, levels, scenario.is_latency, warns).values():
            cases.append({runtime: case[runtime] for runtime in scenario.runtimes if runtime in case} | case)
    places = {
        name: {
            axis: {label(value): at for at, value in enumerate(values)}
            for axis, values in record.axes.items()
        }
        for name, record in footer.scenarios.items()
    }

    def place(case: ByRuntime) -> tuple[int, list[int], str]:
        head = next(iter(case.values())).head
        axes, order = head.axes, places[head.scenario]
        ranks = [
            order[axis].get(label(axes[axis]), -1) if axis in axes else len(order[axis]) for axis in order
        ]
        return list(footer.scenarios).index(head.scenario), ranks, footer.machines[head.machine].name

    return sorted(cases, key=place)
