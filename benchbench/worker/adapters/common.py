"""Holds what the built-in runtimes share: option checks, and the object that `load` returns."""

from __future__ import annotations

import functools
import operator
import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Callable

import numpy as np

from ..protocol import Node, Trait

Feeds = dict[str, np.ndarray]
Run = Callable[[Any], Any]  # from what `prepare` made of the feeds, to the runtime's own kind of outputs
Hooks = dict[str, Callable[..., object]]
SWITCH = {
    "true": True,
    "on": True,
    "yes": True,
    "1": True,
    "false": False,
    "off": False,
    "no": False,
    "0": False,
}


_FEWEST_PROFILED, _MOST_PROFILED, _PROFILE_S = 7, 41, 0.5
DENORMALS = [Trait.DENORMAL_WEIGHTS, Trait.DENORMAL_INPUTS]
PREBUILT = {"prebuilt": SWITCH}


# Calls its argument, with no Python frame. The first is the quicker, and came with Python 3.11.
CALL = getattr(operator, "call", functools.partial.__call__)


class Unavailable(Exception):
    """Something that the runtime needs is not installed."""


class Refused(NotImplementedError):
    """The library does not support the model. The message is the library's own, and may quote the model."""


class Bound(functools.partial):
    """A call whose inputs and outputs were bound once."""

    outputs: Callable[[], object]  # where its last call left them
    keep: object  # whatever its pointers lead into


class BadOption(Exception):
    """The runtime was asked for something that it does not have."""


def _hint(word: str, known: Collection[str]) -> str:
    import difflib

    near = difflib.get_close_matches(word, list(known), n=1)
    return f"Did you mean '{near[0]}'?" if near else f"Choose from: {', '.join(known)}."


def unknown_option(name: str, known: Collection[str]) -> BadOption:
    return BadOption(f"unknown option '{name}'. {_hint(name, known) if known else 'It takes no options.'}")


def check_options(options: dict[str, str], choices: Mapping[str, Collection[str]]) -> None:
    for name, value in options.items():
        if name not in choices:
            raise unknown_option(name, choices)
        if value.lower() not in [choice.lower() for choice in choices[name]]:
            raise BadOption(f"option {name} cannot be '{value}'. {_hint(value, choices[name])}")


def runner(call: Run, settings: Mapping[str, object], **hooks: Callable[..., object]) -> Run:
    """Return `call` with `describe` and the other hooks attached."""
    run = functools.partial(call)
    vars(run).update({"describe": lambda: settings, **hooks})
    return run


def bind(
    call: Callable[..., object], *arguments: object, outputs: Callable[[], object], keep: object = None
) -> Bound:
    bound = Bound(call, *arguments)
    bound.outputs, bound.keep = outputs, keep
    return bound


def bound_runner(
    prepare: Callable[[Feeds], Bound], settings: Mapping[str, object], **hooks: Callable[..., object]
) -> Run:
    """Return the runner for the option `prebuilt`, whose timed call goes straight to what `prepare` bound."""
    return runner(CALL, settings, prepare=prepare, outputs_of=lambda bound: bound.outputs(), **hooks)


def profiled_calls(call: Callable[[], object]) -> Iterator[float]:
    """Make the calls of a profile, and yield the seconds of each."""
    end = time.perf_counter() + _PROFILE_S
    for number in range(_MOST_PROFILED):
        start = time.perf_counter()
        if number >= _FEWEST_PROFILED and start > end:
            break
        call()
        yield time.perf_counter() - start


def median_nodes(seen: list[Node], calls_s: list[float]) -> list[Node]:
    """Return each node with its median time over several calls. `calls_s` has the times of those calls."""
    groups: dict[tuple[str, str], list[Node]] = {}
    for node in seen:
        groups.setdefault((node["name"], node["op"]), []).append(node)
    for group in groups.values():
        seconds = float(np.median([node["seconds"] for node in group]))
        group[-1].update({"seconds": seconds, "share": seconds / float(np.median(calls_s))})
    return [group[-1] for group in groups.values()]


def is_native(dtype: np.dtype) -> bool:
    """Tell whether numpy itself has the dtype.

    Those that ml_dtypes adds must be handed to runtimes as raw bytes.
    """
    return dtype.isbuiltin != 2


def bits(dtype: np.dtype) -> int:
    for prefix, width in (("int4", 4), ("uint4", 4), ("float4", 4), ("int2", 2), ("uint2", 2)):
        if dtype.name.startswith(prefix):
            return width
    return dtype.itemsize * 8


def pack(array: np.ndarray) -> np.ndarray:
    """Return the array's bytes as ONNX lays them out.

    ONNX packs 4-bit and 2-bit values, and ml_dtypes spends a byte on each.
    """
    data, width = array.reshape(-1).view(np.uint8), bits(array.dtype)
    if width >= 8:
        return data
    return np.packbits(
        np.unpackbits(data[:, None], axis=1, count=width, bitorder="little"), bitorder="little"
    )


def unpack(data: np.ndarray, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    width = bits(dtype)
    if width < 8:
        spread = np.unpackbits(data, count=int(np.prod(shape)) * width, bitorder="little")
        data = np.packbits(spread.reshape(-1, width), axis=1, bitorder="little").reshape(-1)
    return data.view(dtype).reshape(shape)
