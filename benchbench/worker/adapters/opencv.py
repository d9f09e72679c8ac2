"""Runs a model with OpenCV's dnn module."""

from __future__ import annotations

import functools

import cv2
import numpy as np

from .common import DENORMALS, PREBUILT, SWITCH, Bound, Feeds, Run, bind, bound_runner, check_options, runner

VERSION = (
    cv2.version.opencv_version if hasattr(cv2, "version") else cv2.__version__
)  # a wheel's has four parts
UNSUPPORTED = ("OpenCV(",)  # it has one kind of error for all that it cannot do

# Left to itself, 5.0 falls back to its classic engine without a word. 5.1 has dropped that, and renamed this.
_ENGINE = "ENGINE_NEW" if hasattr(cv2.dnn, "ENGINE_NEW") else "ENGINE_OPENCV"
_TYPES = ("float32", "float64", "int8", "uint8", "int16", "uint16", "int32", "int64", "bool")

Inputs = list[tuple[np.ndarray, str]]


def validate(options: dict[str, str]) -> None:
    check_options(options, PREBUILT)


def _inputs(feeds: Feeds) -> Inputs:
    for array in feeds.values():
        if array.dtype.name not in _TYPES:
            raise NotImplementedError(f"OpenCV's dnn does not compute in {array.dtype.name}")
    return [(array, name) for name, array in feeds.items()]


def _listed(outputs: np.ndarray | tuple[np.ndarray, ...]) -> list[np.ndarray]:
    return [outputs] if isinstance(outputs, np.ndarray) else list(outputs)


def load(model: bytes, threads: int, output_names: list[str], prebuilt: str = "off") -> Run:
    cv2.setNumThreads(threads)
    read = functools.partial(
        cv2.dnn.readNetFromONNX, np.frombuffer(model, np.uint8), getattr(cv2.dnn, _ENGINE)
    )
    net, asked = read(), (output_names,) if len(output_names) > 1 else ()  # names make it slower
    set_input, forward, unused = net.setInput, functools.partial(net.forward, *asked), [net]

    def call(inputs: Inputs) -> object:
        for array, name in inputs:
            set_input(array, name)
        return forward()

    def bound(feeds: Feeds) -> Bound:
        """Bind one set of inputs. A net holds its inputs, so each set gets its own net."""
        net = unused.pop() if unused else read()
        for array, name in _inputs(feeds):
            net.setInput(array, name)
        return bind(net.forward, *asked, outputs=lambda: net.forward(*asked))

    settings = {"threads": cv2.getNumThreads(), "engine": _ENGINE, "prebuilt": SWITCH[prebuilt.lower()]}
    if settings["prebuilt"]:
        return bound_runner(bound, settings, collect=_listed, shortcuts=lambda: DENORMALS)
    return runner(call, settings, prepare=_inputs, collect=_listed, shortcuts=lambda: DENORMALS)
