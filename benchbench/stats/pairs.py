"""A recording's visits, grouped by case and runtime."""

from collections import defaultdict
from dataclasses import dataclass

from ..axes import label
from ..results.records import Recording, Visit, worst
from . import quiet
from .series import Series


@dataclass(frozen=True)
class Pair:
    """One case and runtime, on one machine."""

    visits: list[Visit]
    level: float  # the control's quiet level
    latency: bool
    tolerant: bool  # wrong outputs were timed all the same

    @property
    def head(self) -> Visit:
        return self.visits[0]

    @property
    def outcome(self) -> Visit:
        return worst(self.visits)

    @property
    def is_timed(self) -> bool:
        status = self.outcome.status
        trusted = status == "ok" or (status == "mismatch" and self.tolerant)
        return trusted and all(len(visit.samples) for visit in self.visits)

    def series(self) -> Series:
        return Series(self.visits, self.level, self.latency)


def by_case(recording: Recording) -> list[dict[str, Pair]]:
    """For each case and machine, in the sweep's order, its pairs by label."""
    groups: dict[tuple[str, str, str], dict[str, list[Visit]]] = defaultdict(lambda: defaultdict(list))
    for visit in recording.visits:
        groups[visit.scenario, visit.case, visit.machine][visit.runtime].append(visit)
    scenarios, levels = recording.footer.scenarios, quiet.levels(recording)
    places = {
        name: {
            axis: {label(value): at for at, value in enumerate(values)}
            for axis, values in record.axes.items()
        }
        for name, record in scenarios.items()
    }

    def pair(visits: list[Visit]) -> Pair:
        head, settings = visits[0], scenarios[visits[0].scenario].settings
        level = levels.get((head.machine, head.thread_count), 1.0)
        return Pair(visits, level, bool(settings.get("latency")), settings.get("check") == "warn")

    def place(case: dict[str, Pair]) -> tuple[int, list[int], str]:
        head = next(iter(case.values())).head
        axes, order = head.axes, places[head.scenario]
        ranks = [
            order[axis].get(label(axes[axis]), -1) if axis in axes else len(order[axis]) for axis in order
        ]
        return list(scenarios).index(head.scenario), ranks, recording.footer.machines[head.machine].name

    cases = [
        {name: pair(group[name]) for name in scenarios[scenario].runtimes if name in group}
        for (scenario, _, _), group in groups.items()
    ]
    return sorted(cases, key=place)
