"""A sweep's visits, grouped by case and runtime, and the time that each group stands for."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..axes import label
from ..enums import RowFlag, Status
from ..results.records import Recording, Visit, worst
from . import processes, quiet
from .intervals import Interval, mean

_LONG_CALL_S = 0.1  # the readings around a longer call say little about its inside


@dataclass(eq=False)
class Measurement:
    """One case and runtime, on one machine."""

    visits: list[Visit]
    level: float  # the control's quiet level
    sweep: "Sweep"

    @property
    def head(self) -> Visit:
        return self.visits[0]

    @property
    def outcome(self) -> Visit:
        return worst(self.visits)

    @functools.cached_property
    def is_timed(self) -> bool:
        status = self.outcome.status
        is_trusted = status == Status.OK or (status == Status.MISMATCH and self.sweep.times_wrong_outputs)
        return is_trusted and all(len(visit.samples) for visit in self.visits)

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
        return not self.sweep.is_latency and self.samples["seconds"].min() <= _LONG_CALL_S

    @functools.cached_property
    def is_quiet(self) -> np.ndarray:
        """For each sample."""
        return quiet.loads(self.samples) <= quiet.MARGIN * self.level

    @property
    def is_disturbed(self) -> bool:
        """Its time may be that of a busy machine."""
        return self.sweep.is_busy or (self.is_controlled and not self.is_quiet.any())

    def by_visit(self, column: np.ndarray) -> list[np.ndarray]:
        """Something that each sample has, split by process."""
        return np.split(column, np.cumsum([len(visit.samples) for visit in self.visits])[:-1])

    @functools.cached_property
    def kept(self) -> list[np.ndarray]:
        """For each process, the samples that stand for the sweep's state.

        The control errs both ways: it reads every CPU of a pool, though a call may need only one, and a burst
        can pass between two readings. So it only says what a typical sample takes, and those near that count.
        Its word alone is taken in a process that was mostly quiet, which may have a speed of its own.
        """
        seconds = self.samples["seconds"]
        has_no_typical_time = self.sweep.is_busy and self.head.is_large  # neighbours share its memory too
        if not self.is_controlled or has_no_typical_time:
            return self.by_visit(np.ones(len(seconds), bool))
        typical = quiet.typical(seconds, self.is_quiet, self.sweep.is_busy)
        is_near = (seconds >= typical / quiet.MARGIN) & (seconds <= typical * quiet.MARGIN)
        if self.sweep.is_busy:
            return self.by_visit(is_near)
        pairs = zip(self.by_visit(is_near), self.by_visit(self.is_quiet), strict=True)
        return [near | is_quiet if is_quiet.mean() > 0.5 else near for near, is_quiet in pairs]

    @functools.cached_property
    def table(self) -> processes.Processes:
        return processes.reduce(self.visits, self.kept)

    @property
    def peers(self) -> np.ndarray:
        """The `deviations` of the cases that are like it. One case says too little about the clock."""
        return self.sweep.deviations[self.head.runtime, self.head.is_large]

    @functools.cached_property
    def is_scaled(self) -> bool:
        """Whether its values are brought to the sweep's clock."""
        return self.is_controlled and bool(processes.follows_clock(self.peers))

    @functools.cached_property
    def time(self) -> Interval:
        """Log seconds per call, in the sweep's state."""
        table = self.table
        values = table.values - table.clocks + self.sweep.clock if self.is_scaled else table.values
        time = mean(table.passes.tolist(), values, table.counted)
        if self.is_disturbed and not self.sweep.is_busy:  # it met no quiet moment, as a longer run would
            return replace(time, errors={**time.errors, self: quiet.slowdown(self.samples, self.level) / 2})
        return time


ByRuntime = dict[str, Measurement]  # one case on one machine, by label


@dataclass(eq=False)
class Sweep:
    """One scenario on one machine. All its times stand for one state of that machine."""

    is_latency: bool
    times_wrong_outputs: bool  # as with --check warn
    timed: list[Measurement] = field(default_factory=list)

    @functools.cached_property
    def is_busy(self) -> bool:
        # Times that rest on all their samples are those of a busy machine as soon as most samples are.
        least = quiet.SELDOM if any(one.is_controlled for one in self.timed) else 0.5
        return bool(self.timed) and bool(np.concatenate([one.is_quiet for one in self.timed]).mean() < least)

    @functools.cached_property
    def clock(self) -> float:
        """The logarithm of the clock probe's typical reading."""
        return float(np.median(np.concatenate([one.table.clocks[one.table.counted] for one in self.timed])))

    @functools.cached_property
    def deviations(self) -> dict[tuple[str, bool], np.ndarray]:
        """For each runtime's small cases, and for its large ones."""
        groups = defaultdict(list)
        for one in self.timed:
            groups[one.head.runtime, one.head.is_large].append(one.table)
        passes = 1 + max(visit.pass_ for one in self.timed for visit in one.visits)
        return {key: processes.deviations(tables, passes) for key, tables in groups.items()}

    @functools.cached_property
    def shared(self) -> float:
        """The share of a process's variance that is the machine's: it moves other runtimes too."""
        by_runtime = defaultdict(list)
        for (runtime, _), group in self.deviations.items():
            clocks, values = group
            by_runtime[runtime].extend(values - clocks if processes.follows_clock(group) else values)
        return max(0.0, processes.mean_correlation([np.array(rows) for rows in by_runtime.values()]))


def of_sweep(
    visits: list[Visit], known_levels: Mapping[int, float], is_latency: bool, times_wrong_outputs: bool = True
) -> dict[str, ByRuntime]:
    """The visits of one scenario on one machine, by the name of their case."""
    sweep, levels = Sweep(is_latency, times_wrong_outputs), quiet.levels(visits, known_levels)
    cases: dict[str, ByRuntime] = defaultdict(dict)
    for visit in visits:
        first = Measurement([], levels.get(visit.cpus, 1.0), sweep)
        cases[visit.case].setdefault(visit.runtime, first).visits.append(visit)
    sweep.timed = [one for case in cases.values() for one in case.values() if one.is_timed]
    return dict(cases)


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
