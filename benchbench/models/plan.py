"""Defines `Plan`, which says what a case will need before any of it is built."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np
import onnx

from ..common import limits, units
from ..scenario.cases import Case
from ..worker import tensors
from ..worker.feeds import Value
from ..worker.protocol import Tolerances
from . import files, node_attributes, sources
from .arithmetic import Rounding
from .declarations import Declared, Shape, Types
from .flow import Flow
from .inputs import Tensor
from .sources import Source
from .work import WorkSize

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Plan:
    case: Case
    inputs: list[Tensor]
    outputs: dict[str, Declared]
    build: Callable[[Arrays], onnx.ModelProto] | None  # from the constants. None: the user's file, as it is
    work: WorkSize = field(default_factory=WorkSize)
    model_bytes: int = 0
    source: Source | None = None  # if the model is the user's
    evaluate: Callable[[Arrays], list[np.ndarray]] | None = None  # the generator's own evaluator
    flow: Flow | None = None  # unless a generator builds it
    rounding: Rounding = field(default_factory=Rounding)
    types: Types = field(default_factory=dict)  # of its tensors, as far as inference finds them

    @property
    def files(self) -> tuple[Path, ...]:
        """Return the user's model file, and then its external data."""
        return self.source.files if self.source else ()

    @property
    def data_files(self) -> list[Path]:
        """Return the model's files, and those of its inputs and its golden outputs."""
        recipe = self.case.recipe
        named = [table.file for table in recipe.inputs.values() if table.file]
        paths = map(self.case.path, [*named, *recipe.check.expected.values()])
        return [*self.files, *filter(Path.is_file, paths)]

    @property
    def is_random(self) -> bool:
        return self.flow is not None and self.flow.is_random

    @property
    def rotation(self) -> int:
        return max(tensor.rotation for tensor in self.inputs)

    @property
    def size(self) -> int:
        """Return the bytes that one runtime must hold."""
        inputs = sum(tensor.size * (1 if tensor.constant else self.rotation) for tensor in self.inputs)
        return inputs + self.work.output_bytes + self.model_bytes

    @property
    def label(self) -> str | None:
        """Return the output that has a classifier's labels."""
        classifies = self.flow is not None and any(
            node.op_type.endswith("Classifier") for node in self.flow.nodes
        )
        exact = (
            name
            for name, declared in self.outputs.items()
            if declared.dtype and not tensors.is_inexact(declared.dtype)
        )
        return next((name for name in exact if classifies or "label" in name.lower()), None)

    @property
    def rows(self) -> int | None:
        """Return the number of rows in the first input that is not constant."""
        return next((tensor.shape[0] for tensor in self.inputs if tensor.shape and not tensor.constant), None)

    @property
    def stored_names(self) -> list[str]:
        """Name the tensors that the model holds: its constant inputs, and its weights."""
        names = [tensor.name for tensor in self.inputs if tensor.constant]
        if self.source and not self.source.is_ort:
            graph = self.source.outline.graph
            names += [weight.name for weight in graph.initializer]
            names += [value.name for value in graph.input[len(self.source.inputs) :]]
        return names

    @functools.cached_property
    def attributes(self) -> dict[str, node_attributes.AttributeValue]:
        """Return the attributes of the model's nodes, with their defaults."""
        if self.build:
            return node_attributes.of_model(self.build({}))
        return node_attributes.of_model(self.source.whole()) if self.source and not self.source.is_ort else {}

    def stored_values(self, name: str) -> np.ndarray:
        """Return the values of a constant input, a weight or an attribute."""
        if name not in self.stored_names:
            return np.asarray(self.attributes[name])
        if given := next((tensor for tensor in self.inputs if tensor.name == name), None):
            return given.values()
        assert self.source
        model = (
            self.source.whole() if self.source.path else sources.parse_text(str(self.case.recipe.model.text))
        )
        return next(
            onnx.numpy_helper.to_array(weight) for weight in model.graph.initializer if weight.name == name
        )

    def type_of(self, name: str) -> tuple[str | None, Shape | None]:
        """Return a tensor's type and shape as inference finds them, or else as the model declares them."""
        dtype, shape = self.types.get(name, (None, None))
        if name in self.outputs and (dtype is None or shape is None or None in shape):
            return self.outputs[name].dtype, self.outputs[name].shape
        return dtype, shape

    def tolerances(self, output: str) -> Tolerances:
        """Return an output's tolerances: the scenario's own, and what follows from the model's arithmetic."""
        recipe = self.case.recipe
        found: dict[str, float] = {
            "rounding": self.rounding.share,
            "is_quantized": self.rounding.is_quantized,
        }
        if self.flow and output in self.flow.selections:
            found["any_row_order"] = True
        if self.case.edge.keeps_denormals:
            found["keeps_denormals"] = True
        for table in filter(None, (recipe.check, recipe.outputs.get(output))):
            found |= table.model_dump(include=set(Tolerances.__annotations__) - {"dtype"}, exclude_none=True)
        return cast(Tolerances, found)

    def max_ulp(self, output: str) -> float | None:
        """Return the scenario's bound on an output's error in ULP, if it sets one."""
        tables = filter(None, (self.case.recipe.outputs.get(output), self.case.recipe.check))
        return next((table.max_ulp for table in tables if table.max_ulp is not None), None)

    def _read_golden(self, output: str) -> Value:
        written, key = self.case.recipe.check.expected[output], f"check.expected.{output}"
        container = self.outputs[output].container
        if container is not None and written.lower().endswith(".pb"):
            return files.read_container(self.case, key, written, container)
        return files.read(self.case, key, written, output)

    def golden(self, output: str, variant: int) -> Arrays:
        """Return an output's golden tensors, for the rows of the input files that this turn of the rotation
        uses.
        """
        if output not in self.case.recipe.check.expected:
            return {}
        array = self._read_golden(output)
        if not isinstance(array, np.ndarray):
            return {} if variant else tensors.flatten([array], [output])
        fed = [tensor for tensor in self.inputs if not tensor.constant]
        sliced = next((t for t in fed if t.file_rows and array.ndim and len(array) == t.file_rows), None)
        if variant and (sliced is None or any(t.rotation > 1 and not t.file_rows for t in fed)):
            return {}
        return {
            output: files.convert(
                array[sliced.rows(variant)] if sliced else array, self.outputs[output].dtype
            )
        }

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
        for name in case.recipe.check.expected:
            self._read_golden(name)
