"""Inputs that are sequences, maps or empty optionals. One that holds a tensor is fed as that tensor."""

from dataclasses import dataclass, field

import onnx

from ..scenario.cases import Case
from ..scenario.schema import Input
from ..worker.feeds import Value
from . import files
from .declarations import dtype_and_shape, dtype_from_onnx, without_optional
from .flow import Flow, attribute
from .inputs import Tensor, describe, literal

_KEYS = 8  # of a map, where the model has no vocabulary


@dataclass(frozen=True)
class Sequence(Tensor):
    """An input that is a sequence of tensors. Its first dimension runs over those tensors."""

    def feed(self, variant: int) -> Value:
        array = self.values(variant)
        return [array[at, ...] for at in range(len(array))]


@dataclass(frozen=True)
class Map(Tensor):
    keys: tuple[str | int, ...] = ()

    def feed(self, variant: int) -> Value:
        return dict(zip(self.keys, self.values(variant).tolist(), strict=True))


@dataclass(frozen=True)
class Whole(Tensor):
    """An input that is fed just as it was given."""

    value: Value = field(default=None, compare=False)

    @property
    def has_source(self) -> bool:
        return True

    @property
    def rotation(self) -> int:
        return 1

    def feed(self, variant: int) -> Value:
        return self.value


def element_type(kind: onnx.TypeProto) -> str | None:
    """Return the type of an input's elements, or None if it cannot be made up, as for a sequence of maps."""
    kind = without_optional(kind)
    if kind.HasField("sequence_type"):
        kind = kind.sequence_type.elem_type
    elif kind.HasField("map_type"):
        kind = kind.map_type.value_type
    return dtype_and_shape(kind)[0]


def given_whole(case: Case, value: onnx.ValueInfoProto, spec: Input) -> Whole | None:
    """Return an input that needs no making up: an optional that is left out, or
    a container from a .pb file.
    """
    name, dtype = value.name, str(element_type(value.type))
    if spec.omit and value.type.HasField("optional_type"):
        return Whole(case, name, dtype, (), spec)
    if spec.file and spec.file.lower().endswith(".pb") and not value.type.HasField("tensor_type"):
        stored = files.read_container(case, f"inputs.{name}.file", spec.file, value.type)
        return Whole(case, name, dtype, (), spec, value=stored)
    return None


def _vocabulary(name: str, key_type: str, flow: Flow) -> list[str | int]:
    for use in flow.direct_uses(name):
        if words := attribute(use.node, "string_vocabulary"):
            return [word.decode(errors="replace") for word in words]
        if numbers := attribute(use.node, "int64_vocabulary"):
            return numbers
    return [f"w{number}" if key_type == "string" else number for number in range(_KEYS)]


def describe_map(case: Case, value: onnx.ValueInfoProto, spec: Input, flow: Flow) -> Map:
    """Describe an input that is a map. Its keys are those under `values`, or else the model's vocabulary."""
    name, key_type = value.name, str(dtype_from_onnx(without_optional(value.type).map_type.key_type))
    keys = _vocabulary(name, key_type, flow)
    if isinstance(spec.values, dict):
        try:
            keys = literal(list(spec.values), key_type, None).tolist()
        except ValueError as error:
            raise case.error(f"inputs.{name}.values", f"the key {error}.") from None
        spec = spec.model_copy(update={"values": list(spec.values.values())})
    tensor = describe(case, name, spec, element_type(value.type), (len(keys),))
    return Map(**vars(tensor), keys=tuple(keys))
