"""Defines the base of every generator, and the blueprint that one returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import onnx
from pydantic import model_validator

from ..common.tables import ScenarioTable


class TensorType(NamedTuple):
    dtype: str
    shape: tuple[int, ...]  # the batch comes first


@dataclass(frozen=True)
class Blueprint:
    """The description of a generated model.

    Making one allocates nothing, since its functions are called only for a case that is run.
    """

    inputs: dict[str, TensorType]
    outputs: dict[str, TensorType]
    nodes: Callable[[], list[onnx.NodeProto]]
    opsets: dict[str, int]  # by domain
    model_bytes: int = 0  # roughly
    evaluate: Callable[[dict[str, np.ndarray]], list[np.ndarray]] | None = (
        None  # where onnx.reference is slow
    )


class Refusal(Exception):
    """The keys ask for a model that cannot be built."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(key, message)
        self.key, self.message = key, message


class Generator(ScenarioTable):
    """The base of a generator of models. Its fields are the keys that it takes under [model]."""

    @model_validator(mode="before")
    @classmethod
    def _has_required_keys(cls, data: Any) -> Any:
        if missing := [
            key for key, field in cls.model_fields.items() if field.is_required() and key not in data
        ]:
            key = missing[0]
            raise ValueError(f'the generator needs {key}. Add {key} = 10, or {key} = "${key}" with an axis')
        return data

    def blueprint(self) -> Blueprint:
        raise NotImplementedError
