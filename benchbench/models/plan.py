"""What a case will need, known before any of it is built."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np
import onnx

from .. import limits, units
from ..scenario.cases import Case
from ..worker.protocol import Tolerances
from . import files
from .inputs import Tensor
from .work import Work

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Plan:
    case: Case
    inputs: list[Tensor]
    outputs: dict[str, str | None]  # name -> dtype, where it is known
    build: Callable[[Arrays], onnx.ModelProto] | None  # from the constants. None: the user's file, as it is
    work: Work = field(default_factory=Work)
    model_bytes: int = 0
    files: tuple[Path, ...] = ()  # the user's model, then its external data
    evaluate: Callable[[Arrays], list[np.ndarray]] | None = None  # the generator's own evaluator
    is_random: bool = False  # its outputs differ from call to call

    @property
    def rotation(self) -> int:
        return max(tensor.rotation for tensor in self.inputs)

    @property
    def size(self) -> int:
        """The bytes that one runtime must hold."""
        inputs = sum(tensor.size * (1 if tensor.constant else self.rotation) for tensor in self.inputs)
        return inputs + self.work.output_bytes + self.model_bytes

    def tolerances(self, output: str) -> Tolerances:
        """The file's own. An element of a sequence, `Y[0]`, takes those of `Y`."""
        recipe = self.case.recipe
        found: dict[str, float] = {}
        own = recipe.outputs.get(output, recipe.outputs.get(output.rpartition("[")[0]))
        for table in filter(None, (recipe.check, own)):
            found |= table.model_dump(include=set(Tolerances.__annotations__), exclude_none=True)
        return cast(Tolerances, found)

    def golden(self, output: str, variant: int) -> np.ndarray | None:
        """An output's golden values, for the rows of the input files that this turn of the rotation uses."""
        written = self.case.recipe.check.expected.get(output)
        if written is None:
            return None
        array = files.read(self.case, f"check.expected.{output}", written)
        fed = [tensor for tensor in self.inputs if not tensor.constant]
        sliced = next((t for t in fed if t.file_rows and array.ndim and len(array) == t.file_rows), None)
        if variant and (sliced is None or any(t.rotation > 1 and not t.file_rows for t in fed)):
            return None
        array = array[sliced.rows(variant)] if sliced else array
        return files.convert(array, self.outputs[output])

    def validate(self) -> None:
        case = self.case
        if all(tensor.constant for tensor in self.inputs):
            raise case.error(
                "inputs",
                "the model has no input that is not constant, so a runtime would fold it away and "
                "nothing would be timed. Add an input, or remove constant = true from one.",
            )
        stored = self.model_bytes + sum(tensor.size for tensor in self.inputs if tensor.constant)
        if self.build and stored > limits.MODEL_BYTES:
            raise case.error(
                "inputs",
                f"the model would hold {units.size(stored)}, and ONNX allows 2 GiB. "
                "Feed the large constants as inputs, or use a model file with external data.",
            )
        for key, names in (("outputs", case.recipe.outputs), ("check.expected", case.recipe.check.expected)):
            case.require_known(key, "output", names, self.outputs)
        for name, written in case.recipe.check.expected.items():
            files.read(case, f"check.expected.{name}", written)
