"""A recording's visits, grouped by case and runtime."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from ..axes import label
from ..results.records import Recording, Visit
from . import quiet
from .measurements import ByRuntime, Measurement, Sweep


def of_sweep(
    visits: list[Visit], known_levels: Mapping[int, float], is_latency: bool, times_wrong_outputs: bool = True
) -> dict[str, ByRuntime]:
    """The visits of one scenario on one machine, by the name of their case."""
    sweep, levels = Sweep(is_latency, times_wrong_outputs), {}
    for cpus in {visit.cpus for visit in visits if len(visit.samples)}:
        samples = np.concatenate([visit.samples for visit in visits if visit.cpus == cpus])
        own = quiet.level(quiet.load(samples, "after"))
        levels[cpus] = quiet.lower(own, known_levels.get(cpus) if cpus else None)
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
