"""Axis values, and the names that cases take from them."""

import json
import math
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeGuard

from .dtypes import dtype_name
from .text import without_home

Value: TypeAlias = "bool | int | float | str | list[Value] | dict[str, Value]"
Axes = dict[str, Value]  # one case's value on each axis
AxisValues = dict[str, list[Value]]  # several values for each axis


LAYER_AXES = ("op", "layer", "node")  # of a model's layers. Only `check` has a case for each node
WHOLE_MODEL: Axes = {"op": "model"}  # the axes that the whole model has beside its layers


class Dotted(float):
    """A number that was typed as 1.000, which is a thousand in much of the world."""


def canonical(value: Any) -> Any:
    """Return the one form of an axis value that JSON holds, so that 1e6 and 1_000_000 are equal.

    Results are meant to be shared, so a path loses its home folder.
    """
    if isinstance(value, str) and ("/" in value or "\\" in value):
        return without_home(value)
    if isinstance(value, float):
        if not math.isfinite(value):
            return str(value)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, list | tuple):
        return [canonical(item) for item in value]
    if isinstance(value, Mapping):
        return {key: canonical(item) for key, item in value.items()}
    return value


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def label(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{','.join(map(label, value))}]"
    if isinstance(value, Mapping):
        return "+".join(_entry_label(key, item) for key, item in value.items())
    return str(value)


def _entry_label(key: str, item: object) -> str:
    return f"{key}{label(item)}" if isinstance(item, list) else f"{key}:{label(item)}"


def case_name(axes: Axes) -> str:
    if not axes:
        return "default"
    return ",".join(f"{name}={label(value)}" for name, value in axes.items())


def point(axes: Axes) -> str:
    """Return what identifies a case, whatever the order of its axes."""
    return json.dumps(sorted((name, label(canonical(value))) for name, value in axes.items()))


def _is_same(recorded: Value, wanted: Value) -> bool:
    """Tell whether a recorded axis value is the wanted one, which may spell an element type in any way."""
    text = label(canonical(wanted))
    return label(recorded) in (text, dtype_name(text))


def matches(axes: Axes, wanted: AxisValues) -> bool:
    return all(
        name in axes and any(_is_same(axes[name], value) for value in values)
        for name, values in wanted.items()
    )
