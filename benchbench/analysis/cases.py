"""A recording's visits, grouped by case and runtime."""

from collections import defaultdict

from ..axes import label
from ..results.records import Recording, Visit
from .measurements import ByRuntime, Measurement
from .noise import RunNoise


def by_case(recording: Recording) -> list[ByRuntime]:
    """Each case and machine in the sweep's order. Earlier builds follow the scenario's own runtimes."""
    footer = recording.footer
    visits: dict[tuple[str, str, str], dict[str, list[Visit]]] = {}
    for visit in recording.visits:
        labels = footer.scenarios[visit.scenario].runtimes
        case = visits.setdefault((visit.scenario, visit.case, visit.machine), {name: [] for name in labels})
        case.setdefault(visit.runtime, []).append(visit)
    cases = []
    for (name, _, _), case in visits.items():
        record = footer.scenarios[name]
        how = record.is_latency, record.times_wrong_outputs
        cases.append({runtime: Measurement(own, *how) for runtime, own in case.items() if own})
    places = {
        name: {axis: {label(value): at for at, value in enumerate(own)} for axis, own in record.axes.items()}
        for name, record in footer.scenarios.items()
    }

    def place(case: ByRuntime) -> tuple[int, list[int], str]:
        head = head_of(case)
        axes, order = head.axes, places[head.scenario]
        ranks = [
            order[axis].get(label(axes[axis]), -1) if axis in axes else len(order[axis]) for axis in order
        ]
        return list(footer.scenarios).index(head.scenario), ranks, footer.machines[head.machine].name

    return sorted(cases, key=place)


def head_of(case: ByRuntime) -> Visit:
    return next(iter(case.values())).head


def run_noise(cases: list[ByRuntime]) -> dict[Measurement, RunNoise]:
    """For each row that has a time."""
    groups = defaultdict(list)
    for row in (row for case in cases for row in case.values() if row.is_timed):
        groups[row.head.scenario, row.head.machine, row.head.cpu_count].append(row)
    return {row: noise for noise in map(RunNoise, groups.values()) for row in noise.rows}
