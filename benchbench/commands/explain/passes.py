"""Finds the optimizer passes that make onnxruntime slow to load a model."""

import dataclasses

from ... import models
from ...analysis.comparison import Criteria
from ...analysis.verdicts import Change
from ...common.enums import Metric
from ...machine.placement import Placement
from ...measure.session import Session
from ...options.settings import Settings
from ...planning.job import Job
from ...racing.pairs import Pair, race_pairs
from ...results.findings import Culprit
from ...runtimes.runtime_spec import RuntimeSpec
from ...runtimes.workload import Workload
from ...worker.protocol import TimePasses

_MOST_PASSES = 4
_LEAST_SHARE = 0.05


def _seconds_by_pass(job: Job, runtime: RuntimeSpec, settings: Settings) -> dict[str, float]:
    if runtime.what != "onnxruntime":
        return {}
    with Session(Placement.find(settings.cpu_list, settings.pin), settings.timeout_s, []) as session:
        workload = Workload(models.plan(job.cases[0].case), session.workspace.folder / "passes")
        worker = session.references(1, 0).factory.get(runtime)
        workload.load(worker, runtime, threads=1)
        return worker.ask(TimePasses(), 5 * worker.timeout_s)


def _without(runtime: RuntimeSpec, name: str) -> RuntimeSpec:
    names = f"{runtime.options.get('disabled_optimizers', '')} {name}".strip()
    return dataclasses.replace(runtime, label=name, options=runtime.options | {"disabled_optimizers": names})


def culprits(job: Job, pair: Pair, change: Change, settings: Settings) -> list[Culprit]:
    """Find the passes that slow the load of a job's one case.

    Each side's log names suspects, and a race tries each.
    """
    assert change.old_s and change.new_s
    fast, slow = pair if change.new_s > change.old_s else pair[::-1]
    gap_s, (before, after) = (
        abs(change.new_s - change.old_s),
        (_seconds_by_pass(job, runtime, settings) for runtime in (fast, slow)),
    )
    gains = {name: seconds - before.get(name, 0.0) for name, seconds in after.items()}
    names = [
        name for name in sorted(gains, key=lambda name: -gains[name]) if gains[name] >= _LEAST_SHARE * gap_s
    ]
    pairs = [Pair(_without(slow, name), slow) for name in names[:_MOST_PASSES]]
    changes = (
        race_pairs(job, pairs, settings, Criteria(change.threshold, Metric.LOAD)).changes if pairs else []
    )
    found = [
        Culprit(
            op=str(other.old_runtime),
            nodes=[],
            ratio=other.ratio,
            low=other.low,
            high=other.high,
            share=gains[str(other.old_runtime)] / gap_s,
            folder="",
            places=0,
            inputs=[],
            old_s=other.old_s,
            new_s=other.new_s,
        )
        for other in changes
        if other.ratio
        and (other.high or 0) > 1  # it is ruled out only if the load is surely no quicker without it
    ]
    return sorted(found, key=lambda culprit: -culprit.share)
