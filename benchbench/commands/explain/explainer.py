"""Runs the steps of `explain`, from the race of the whole model to the reproducers."""

import dataclasses
import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from ... import models
from ...analysis.comparison import Criteria
from ...analysis.estimates import Estimate, estimate
from ...analysis.verdicts import Change
from ...common.enums import Metric, Verdict
from ...models.plan import Plan
from ...models.subgraphs import Subgraphs
from ...options.settings import Settings
from ...planning import capture
from ...planning.job import Job
from ...planning.sweeps import PlannedCase
from ...racing.pairs import Pair, race_pairs
from ...results.findings import Culprit
from ...results.recording import Recording
from . import passes, reproducer
from .racer import SubgraphRacer
from .search import PieceFinding, SubgraphSearch

_DIFFERENT = {Verdict.SLOWER, Verdict.FASTER}
_OPS_IN_A_NAME = 3


@dataclass(frozen=True)
class Explained:
    recording: Recording  # the race of the whole model
    change: Change  # in the case that changed most
    culprits: list[Culprit] = field(default_factory=list)
    call_share: float = 0.0  # of the change, that lies in the call itself
    obstacle: str = ""  # why the model could not be cut
    is_one_piece: bool = False
    ideal: float = 1.0  # the ratio that needs no explanation
    pieces: list[Estimate] = field(default_factory=list)  # the culprits, on both sides
    unconfirmed: list[str] = field(default_factory=list)  # the operators of each undecided candidate
    files: dict[str, bytes] = field(default_factory=dict)  # of the reproducers, by their paths in the folder


def _importance(change: Change) -> tuple[bool, bool, float]:
    size = abs(math.log(change.ratio)) if change.ratio else -1.0
    return change.verdict == Verdict.SLOWER, change.verdict in _DIFFERENT, size


def _call_gap_s(old: Estimate, new: Estimate, ideal: float) -> float:
    return (
        new.conditions.empty_call_s - ideal * old.conditions.empty_call_s
        if old.conditions.empty_call_s and new.conditions.empty_call_s
        else 0.0
    )


def _ops(side: Estimate) -> list[str]:
    return [node["op"] for node in side.profile]


@dataclass(frozen=True)
class Explainer:
    """Finds the pieces that explain a difference between two runtimes.

    The caller of `run` holds the machine's lock.
    """

    job: Job
    pair: Pair
    settings: Settings
    criteria: Criteria
    folder: Path
    with_real_values: bool

    def run(self) -> Explained:
        recording, changes = race_pairs(self.job, [self.pair], self.settings, self.criteria)
        change = max(changes, key=_importance)
        old, new = (row for row in estimate(recording) if row.case == change.case)
        ideal = self._ideal(old, new)
        if change.direction() is None and (ideal == 1 or change.ratio is None):
            return Explained(recording, change)
        is_of_load = self.criteria.metric == Metric.LOAD
        if is_of_load and (
            found := passes.culprits(self.job.only(change.case), self.pair, change, self.settings)
        ):
            return Explained(recording, change, found)
        planned = next(planned for planned in self.job.cases if planned.case.name == change.case)
        if self.pair.old.is_native or self.pair.new.is_native:
            return Explained(
                recording, change, [self._whole(models.plan(planned.case), change)], is_one_piece=True
            )
        try:
            subgraphs = capture.capture(
                models.plan(planned.case), self.pair, self.settings.timeout_s
            ).subgraphs
        except capture.CannotCut as obstacle:
            return Explained(recording, change, obstacle=str(obstacle))
        racer = self._racer(planned, change)
        call_gap_s = racer.gap_of_an_empty_model() if is_of_load else _call_gap_s(old, new, ideal)
        search = SubgraphSearch(subgraphs, racer, change, call_gap_s, ideal)
        findings, unconfirmed = search.run()
        culprits = [self._culprit(rank, finding, subgraphs) for rank, finding in enumerate(findings, 1)]
        files: dict[str, bytes] = {}
        for finding, folder in zip(findings, (Path(culprit.folder) for culprit in culprits), strict=True):
            contents = reproducer.files(finding, search.racer, folder, self.with_real_values)
            files |= {f"{folder.name}/{name}": data for name, data in contents.items()}
        pieces = [side for piece in findings for side in (piece.candidate.race.old, piece.candidate.race.new)]
        return Explained(
            recording,
            change,
            culprits,
            ideal=ideal,
            call_share=search.call_gap_s / search.change_s,
            is_one_piece=len(subgraphs.live) == 1,
            pieces=pieces,
            files=files,
            unconfirmed=["+".join(subgraphs.nodes[at].op_type for at in piece) for piece in unconfirmed],
        )

    def _ideal(self, old: Estimate, new: Estimate) -> float:
        """Return the ratio of perfect scaling if the two sides differ only in
        their threads, and otherwise 1.
        """
        sides = [dataclasses.replace(runtime, label="", spec="", threads=None) for runtime in self.pair]
        is_of_threads = sides[0] == sides[1] and self.criteria.metric == Metric.TIME
        return (
            min(1.0, old.conditions.threads / new.conditions.threads)
            if is_of_threads and old.conditions.threads and new.conditions.threads
            else 1.0
        )

    def _whole(self, plan: Plan, change: Change) -> Culprit:
        """Profile the whole model as one culprit, for a native kernel, which cannot be cut.

        One sample will do, since its time is known.
        """
        settings = dataclasses.replace(self.settings, profile=True, repeat=1)
        old, new = estimate(
            race_pairs(self.job.only(change.case), [self.pair], settings, self.criteria).recording
        )
        nodes = plan.flow.nodes if plan.flow else []
        assert change.ratio
        return Culprit(
            op="+".join(node.op_type for node in nodes) or str(plan.case.recipe.model.generator),
            nodes=[node.name or node.output[0] for node in nodes] or list(plan.outputs),
            ratio=change.ratio,
            low=change.low,
            high=change.high,
            share=1.0,
            folder="",
            places=1,
            inputs=[f"{tensor.dtype}{list(tensor.shape)}".replace(" ", "") for tensor in plan.inputs],
            old_s=change.old_s,
            new_s=change.new_s,
            old_profile=old.source.code_profile,
            new_profile=new.source.code_profile,
        )

    def _racer(self, planned: PlannedCase, change: Change) -> SubgraphRacer:
        """Make the racer of the pieces.

        Their outputs may be wrong, since the whole model's were checked already.
        """
        settings = dataclasses.replace(
            self.settings,
            quick=False,
            big=False,
            select=None,
            input=None,
            inputs=None,
            threads=planned.threads,
            check="warn",
        )
        return SubgraphRacer(
            self.pair, settings, Criteria(change.threshold, self.criteria.metric), planned.case.libraries()
        )

    def _culprit(self, rank: int, finding: PieceFinding, subgraphs: Subgraphs) -> Culprit:
        group, race, share = finding.candidate
        ops = [subgraphs.nodes[at].op_type for at in group[0]]
        name = "-".join([str(rank), *list(dict.fromkeys(ops))[:_OPS_IN_A_NAME]])
        folder = self.folder / re.sub(r"[^A-Za-z0-9-]", "_", name)[:80]
        assert race.change.ratio
        return Culprit(
            op="+".join(ops),
            nodes=[subgraphs.nodes[at].name for piece in group for at in piece],
            ratio=race.change.ratio,
            low=race.change.low,
            high=race.change.high,
            share=share,
            folder=str(folder),
            places=len(group),
            inputs=[
                f"{array.dtype.name}{list(array.shape)}".replace(" ", "")
                for array in finding.real.inputs.values()
            ],
            old_s=race.change.old_s,
            new_s=race.change.new_s,
            old_ran=_ops(race.old),
            new_ran=_ops(race.new),
            depends_on_values=finding.needs_its_values,
            traits=subgraphs.traits(group[0]),
            old_profile=race.old.source.code_profile,
            new_profile=race.new.source.code_profile,
        )
