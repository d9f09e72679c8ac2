"""Races the pieces of a model, as the cases of one scenario."""

import dataclasses
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper

from ...analysis.comparison import Criteria
from ...analysis.estimates import Estimate, estimate
from ...analysis.verdicts import Change
from ...common.errors import BenchbenchError
from ...models.subgraphs import Subgraph
from ...options.settings import Settings
from ...planning.job import Job, plan_job
from ...racing.pairs import Pair, race_pairs
from ...scenario import scenario

_QUICK_S = 0.05  # a budget that buys the fewest passes
_EMPTY = '<ir_version: 7, opset_import: ["": 13]> empty (float[1] X) => (float[1] Y) { Y = Identity(X) }'


class SubgraphRace(NamedTuple):
    """The race of one piece of a model on both sides."""

    change: Change
    old: Estimate
    new: Estimate


def _save(cut: Subgraph, folder: Path) -> None:
    """Save a piece with its inputs and outputs, as the model zoo does. No reference then has to run it."""
    folder.mkdir()
    onnx.save(cut.model, folder / "model.onnx")
    outputs = cut.outputs if len(cut.outputs) == len(cut.model.graph.output) else {}
    for side, arrays in (("input", cut.inputs), ("output", outputs)):
        for number, (name, array) in enumerate(arrays.items()):
            onnx.save_tensor(numpy_helper.from_array(array, name), folder / f"{side}_{number}.pb")


@dataclass(frozen=True)
class SubgraphRacer:
    """Races pieces of a model on two runtimes. The caller holds the machine's lock."""

    pair: Pair
    settings: Settings
    criteria: Criteria
    custom_ops: list[str]

    def _job(self, numbers: list[int], folder: Path) -> Job:
        libraries = ", ".join(map(scenario.quoted, self.custom_ops))
        text = f'model = {{ file = "$file", test_data = "$piece", custom_ops = [{libraries}] }}\n'
        text += "".join(
            f'[[cases]]\npiece = "{number}"\nfile = "{number}/model.onnx"\n' for number in numbers
        )
        return plan_job(
            [scenario.parse(text, "pieces", "a piece", folder)],
            list(self.pair),
            self.settings,
            prepares=False,
        )

    def _can_plan(self, number: int, folder: Path) -> bool:
        try:
            self._job([number], folder)
        except BenchbenchError:
            return False
        return True

    def race(
        self, cuts: list[Subgraph], code_profiles: int = 0, **changed: object
    ) -> list[SubgraphRace | None]:
        """Race some pieces, with the `changed` settings. A piece that a side cannot run gets None.

        Where it is profiled, only the first `code_profiles` have their code profiled too.
        """
        with tempfile.TemporaryDirectory(prefix="benchbench-") as scratch:
            for number, cut in enumerate(cuts):
                _save(cut, Path(scratch, str(number)))
            numbers = [number for number in range(len(cuts)) if self._can_plan(number, Path(scratch))]
            if not numbers:
                return [None] * len(cuts)
            settings = dataclasses.replace(self.settings, **changed)  # type: ignore[arg-type]
            job = self._job(numbers, Path(scratch))
            cases = [
                dataclasses.replace(planned, profiles_code=number < code_profiles)
                for number, planned in zip(numbers, job.cases, strict=True)
            ]
            job = dataclasses.replace(job, cases=cases)
            raced = race_pairs(job, [self.pair], settings, self.criteria)
        sides = {(row.case, row.runtime): row for row in estimate(raced.recording)}
        races = {
            change.axes["piece"]: SubgraphRace(
                change, *(sides[change.case, runtime.label] for runtime in self.pair)
            )
            for change in raced.changes
            if change.ratio
        }
        return [races.get(str(number)) for number in range(len(cuts))]

    def gap_of_an_empty_model(self) -> float:
        """Return the seconds that the new side takes more for any model."""
        model, values = onnx.parser.parse_model(_EMPTY), np.zeros(1, np.float32)
        (race,) = self.race([Subgraph(model, {"X": values}, {"Y": values})])
        return (
            race.change.new_s - race.change.old_s if race and race.change.new_s and race.change.old_s else 0.0
        )

    def quick_race(self, cuts: list[Subgraph]) -> list[SubgraphRace | None]:
        """Race some pieces just long enough to choose among them."""
        return self.race(cuts, budget=_QUICK_S)
