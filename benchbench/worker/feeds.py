"""Passes the value of one input between processes.

It may be a tensor, a sequence, a map, or an empty optional.
"""

from __future__ import annotations

from typing import Any, Literal, TypedDict, Union

import numpy as np

from . import tensors
from .allocation import Alignment

Value = Union[np.ndarray, list[np.ndarray], dict[Any, Any], None]


class Feed(TypedDict):
    kind: Literal["tensor", "sequence", "map", "none"]
    parts: list[tensors.Handle]


def parts(value: Value) -> list[np.ndarray]:
    """Return the arrays that make up a value. A map has two: its keys and its values."""
    if isinstance(value, dict):
        return [np.array(list(value)), np.array(list(value.values()))]
    if isinstance(value, list):
        return [np.asarray(element) for element in value]
    return [] if value is None else [np.asarray(value)]


def copy(value: Value) -> Value:
    if isinstance(value, list):
        return [element.copy() for element in value]
    return None if value is None else value.copy()


def write(value: Value, stem: str) -> Feed:
    handles = [tensors.write(part, f"{stem}-{at}") for at, part in enumerate(parts(value))]
    if isinstance(value, dict):
        return Feed(kind="map", parts=handles)
    if isinstance(value, list):
        return Feed(kind="sequence", parts=handles)
    return Feed(kind="none" if value is None else "tensor", parts=handles)


def read(feed: Feed, alignment: Alignment = Alignment.ALIGNED) -> Value:
    arrays = [tensors.read(handle, alignment) for handle in feed["parts"]]
    if feed["kind"] == "map":
        return dict(zip(arrays[0].tolist(), arrays[1].tolist()))
    if feed["kind"] == "sequence":
        return arrays
    return arrays[0] if arrays else None
