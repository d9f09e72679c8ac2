"""A sweep's visits, grouped by case and runtime, and the time that each group stands for."""

import functools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..axes import label
from ..enums import RowFlag, Status
from ..results.records import Recording, Visit, worst
from . import distance, processes, quiet
from .intervals import Interval, mean

_LONG_CALL_S = 0.1  # the readings around a longer call say little about its inside


class Group(NamedTuple):
    """The cases that are pooled to tell whether work follows the clock. One says too little."""

    runtime: str
    is_large: bool
    is_controlled: bool


def _scatter(logs: np.ndarray) -> float:
    """The sum of the absolute deviations from the median, which a wild sample does not swamp."""
    return float(np.abs(logs - np.median(logs)).sum())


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
        return not self.sweep.is_latency and float(self.samples["seconds"].min()) <= _LONG_CALL_S

    @functools.cached_property
    def is_quiet(self) -> np.ndarray:
        """For each sample."""
        return quiet.loads(self.samples) <= quiet.MARGIN * self.level

    @property
    def began_quiet(self) -> np.ndarray:
        return quiet.load(self.samples, "before") <= quiet.MARGIN * self.level

    @functools.cached_property
    def is_at_distance(self) -> np.ndarray:
        """For each sample, whether its CPUs were as far apart as the sweep's, where that is asked of it."""
        if self.sweep.is_busy or not self.is_controlled:
            return np.ones(len(self.samples), bool)
        return distance.is_usual(self.samples["handover_s"], self.sweep.handovers[self.head.cpus])

    @property
    def is_disturbed(self) -> bool:
        """Its time may be that of a busy machine."""
        return self.sweep.is_busy or (self.is_controlled and not self.is_in_state.any())

    def by_visit(self, column: np.ndarray) -> list[np.ndarray]:
        """Something that each sample has, split by process."""
        return np.split(column, np.cumsum([len(visit.samples) for visit in self.visits])[:-1])

    @property
    def group(self) -> Group:
        return Group(self.head.runtime, self.head.is_large, self.is_controlled)

    @property
    def is_in_state(self) -> np.ndarray:
        """For each sample, whether the control read the sweep's state around it."""
        return (self.is_quiet & self.is_at_distance) | self.sweep.is_busy

    @functools.cached_property
    def clocks(self) -> np.ndarray:
        """For each sample, the logarithm of its faster clock reading. A disturbance only adds."""
        return np.log(np.minimum(self.samples["clock_before"], self.samples["clock_after"]))

    @property
    def is_scaled(self) -> bool:
        return self.group in self.sweep.scaled

    @functools.cached_property
    def seconds(self) -> np.ndarray:
        """Of each sample, at the sweep's clock. A core may change its clock from one turn to the next."""
        seconds = self.samples["seconds"]
        return seconds * np.exp(self.sweep.clock - self.clocks) if self.is_scaled else seconds

    @property
    def has_typical_time(self) -> bool:
        """Large work has none on a busy machine, whose neighbours share its memory too."""
        return self.is_controlled and not (self.sweep.is_busy and self.head.is_large)

    @functools.cached_property
    def kept(self) -> list[np.ndarray]:
        """For each process, the samples that stand for the sweep's state.

        The control errs both ways: it reads every CPU of a pool, though a call may need only one, and a burst
        can pass between two readings. So it only says what a typical sample takes, and those near that count.
        Its word alone is taken in a process that was mostly quiet, which may have a speed of its own.
        """
        if not self.has_typical_time:
            return self.by_visit(np.ones(len(self.samples), bool))
        if self.is_disturbed:
            return self.by_visit(quiet.is_typical(self.seconds, self.is_quiet, self.sweep.is_busy))
        eligible, counts = self.is_at_distance, np.zeros(len(self.samples), bool)
        counts[eligible] = quiet.is_typical(self.seconds[eligible], self.is_quiet[eligible], is_busy=False)
        was_mostly_quiet = [np.full(len(own), own.mean() > 0.5) for own in self.by_visit(self.is_quiet)]
        return self.by_visit(counts | (np.concatenate(was_mostly_quiet) & self.is_in_state))

    @functools.cached_property
    def table(self) -> processes.Processes:
        points = self.by_visit(np.column_stack([np.log(self.seconds), self.clocks]))
        return processes.reduce([visit.pass_ for visit in self.visits], points, self.kept)

    @property
    def peers(self) -> np.ndarray:
        """The `deviations` of the cases that are like it, before any scaling."""
        clocks, values = self.sweep.deviations[self.group]
        return np.array([clocks, values + clocks if self.is_scaled else values])

    @property
    def gap_to_state(self) -> float:
        """The log distance by which its samples may miss the sweep's state, as a longer run's would not."""
        if self.sweep.is_busy:
            return quiet.gap_to_slower_state(self.seconds) if self.has_typical_time else 0.0
        if not self.is_disturbed:
            return 0.0
        if not self.is_quiet.any():
            return quiet.slowdown(self.samples, self.level)
        handovers = self.samples["handover_s"][self.is_quiet]
        return float(np.median(distance.gaps(handovers, self.sweep.handovers[self.head.cpus])))

    @property
    def handover(self) -> Interval | None:
        """Log seconds, while the samples that count were taken. None where it was not read."""
        passes, values = [], []
        for visit, kept in zip(self.visits, self.kept, strict=True):
            handovers = visit.samples["handover_s"][kept]
            if handovers.any():
                passes.append(visit.pass_)
                values.append(np.log(handovers[handovers > 0]).mean())
        return mean(passes, np.array(values)) if values else None

    @functools.cached_property
    def time(self) -> Interval:
        """Log seconds per call, in the sweep's state."""
        time = mean(self.table.passes.tolist(), self.table.values, self.table.counted)
        gap = self.gap_to_state
        return replace(time, errors={**time.errors, self: gap / 2}) if gap else time


ByRuntime = dict[str, Measurement]  # one case on one machine, by label


@dataclass(eq=False)
class Sweep:
    """One scenario on one machine. All its times stand for one state of that machine."""

    is_latency: bool
    times_wrong_outputs: bool  # as with --check warn
    timed: list[Measurement] = field(default_factory=list)

    @functools.cached_property
    def is_busy(self) -> bool:
        if not self.timed:
            return False
        is_quiet = np.concatenate([one.is_quiet for one in self.timed])
        if not any(one.is_controlled for one in self.timed):  # its times rest on all their samples
            return bool(is_quiet.mean() < 0.5)
        began_quiet = np.concatenate([one.began_quiet for one in self.timed])
        quiet_processes = [sum(int(own.any()) for own in one.by_visit(one.is_quiet)) for one in self.timed]
        is_seldom = bool(is_quiet.mean() < quiet.SELDOM)
        return is_seldom and not quiet.came_in_spells(began_quiet, is_quiet, quiet_processes)

    @functools.cached_property
    def handovers(self) -> dict[int | None, float]:
        """The usual one, by the number of CPUs."""
        found = defaultdict(list)
        for one in self.timed:
            found[one.head.cpus].append(one.samples["handover_s"][one.is_quiet])
        return {cpus: distance.usual(np.concatenate(parts)) for cpus, parts in found.items()}

    @functools.cached_property
    def clock(self) -> float:
        """The logarithm of the clock probe's typical reading."""
        return float(np.median(np.concatenate([one.clocks[one.is_in_state] for one in self.timed])))

    @functools.cached_property
    def scaled(self) -> set[Group]:
        """The work whose samples agree better once they are divided by the clock."""
        gains: dict[Group, float] = defaultdict(float)
        for one in self.timed:
            if one.is_controlled and one.is_in_state.any():
                logs, clocks = np.log(one.samples["seconds"][one.is_in_state]), one.clocks[one.is_in_state]
                gains[one.group] += _scatter(logs) - _scatter(logs - clocks)
        return {group for group, gain in gains.items() if gain > 0}

    @functools.cached_property
    def deviations(self) -> dict[Group, np.ndarray]:
        groups = defaultdict(list)
        for one in self.timed:
            groups[one.group].append(one.table)
        passes = 1 + max(visit.pass_ for one in self.timed for visit in one.visits)
        return {key: processes.deviations(tables, passes) for key, tables in groups.items()}

    @functools.cached_property
    def shared(self) -> float:
        """The share of a process's variance that is the machine's: it moves other runtimes too."""
        by_runtime = defaultdict(list)
        for group, (_, values) in self.deviations.items():
            by_runtime[group.runtime].extend(values)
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
