"""Groups a recording's process runs by case and runtime."""

import math
from collections import defaultdict

from ..common.axes import LAYER_AXES, label
from ..results.metadata import Metadata
from ..results.process_run import ProcessRun
from ..results.recording import Recording
from . import overhead
from .measurements import ByRuntime, Measurement
from .noise import RunNoise


def by_case(recording: Recording) -> list[ByRuntime]:
    """Group the measurements by case and machine, in the sweep's order.

    A model's layers follow it, the heaviest first. Earlier builds follow the scenario's own runtimes.
    """
    metadata = recording.metadata
    process_runs: dict[tuple[str, str, str], dict[str, list[ProcessRun]]] = {}
    for process_run in recording.process_runs:
        labels = metadata.scenarios[process_run.scenario].runtimes
        case = process_runs.setdefault(
            (process_run.scenario, process_run.case, process_run.machine), {name: [] for name in labels}
        )
        case.setdefault(process_run.runtime, []).append(process_run)
    cases = []
    for (name, _, _), case in process_runs.items():
        record = metadata.scenarios[name]
        how = record.is_latency, record.times_wrong_outputs
        cases.append(
            {
                runtime: Measurement(process_runs, *how)
                for runtime, process_runs in case.items()
                if process_runs
            }
        )
    places = {
        name: {
            axis: {label(value): at for at, value in enumerate(values)}
            for axis, values in record.axes.items()
        }
        for name, record in metadata.scenarios.items()
    }

    def place(case: ByRuntime) -> tuple[int, list[int], float, str]:
        head = head_of(case)
        axes, order, heaviness = head.axes, places[head.scenario], _heaviness(case, metadata)
        ranks = [
            order[axis].get(label(axes[axis]), -1) if axis in axes else len(order[axis])
            for axis in order
            if heaviness is None or axis not in LAYER_AXES
        ]
        machine = metadata.machines[head.machine].name
        return list(metadata.scenarios).index(head.scenario), ranks, -(heaviness or 0.0), machine

    return sorted(cases, key=place)


def _heaviness(case: ByRuntime, metadata: Metadata) -> float | None:
    """Return a layer's time in all its places, infinity for its whole model, and None for any other case."""
    work = head_of(case).work
    if not work.layer_count:
        return math.inf if work.layer_tally else None
    timed = (row for row in case.values() if row.is_timed)
    return next((overhead.layer_total_s(row, metadata, row.time.interval.value) for row in timed), 0.0)


def head_of(case: ByRuntime) -> ProcessRun:
    return next(iter(case.values())).head


def run_noise(cases: list[ByRuntime]) -> dict[Measurement, RunNoise]:
    """Map each row that has a time to the noise of the run that it belongs to."""
    groups = defaultdict(list)
    for row in (row for case in cases for row in case.values() if row.is_timed):
        groups[row.head.scenario, row.head.machine, row.head.setup.cpus].append(row)
    return {row: noise for noise in map(RunNoise, groups.values()) for row in noise.rows}
