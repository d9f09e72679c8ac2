"""OpenCV's dnn module."""

from __future__ import annotations

import functools

import cv2
import numpy as np

from .common import PREBUILT, SWITCH, Bound, Feeds, Run, bind, bound_runner, check_options, runner

VERSION = cv2.__version__
UNSUPPORTED = ("OpenCV(",)  # it has one kind of error for all that it cannot do

# Left to itself, 5.0 falls back to its classic engine without a word. 5.1 has dropped that, and renamed this.
_ENGINE = "ENGINE_NEW" if hasattr(cv2.dnn, "ENGINE_NEW") else "ENGINE_OPENCV"
_TYPES = ("float32", "float64", "int8", "uint8", "int16", "uint16", "int32", "int64", "bool")


def validate(options: dict[str, str]) -> None:
    check_options(options, PREBUILT)


def load(model: bytes, threads: int, output_names: list[str], prebuilt: str = "off") -> Run:
    cv2.setNumThreads(threads)
    source, chosen = np.frombuffer(model, np.uint8), getattr(cv2.dnn, _ENGINE)
    net = cv2.dnn.readNetFromONNX(source, chosen)
    settings = {
        "threads": cv2.getNumThreads(),
        "engine": _ENGINE,
        "prebuilt": SWITCH[prebuilt.lower()],
    }

    def prepare(feeds: Feeds) -> list[tuple[cv2.Mat, str]]:
        for array in feeds.values():
            if array.dtype.name not in _TYPES:
                raise NotImplementedError(f"OpenCV's dnn does not compute in {array.dtype.name}")
        return [(cv2.Mat(array, wrap_channels=False), name) for name, array in feeds.items()]

    def call(inputs: list[tuple[cv2.Mat, str]]) -> object:
        for array, name in inputs:
            net.setInput(array, name)
        return net.forward(output_names)

    def bound(nets: list[cv2.dnn.Net], feeds: Feeds) -> Bound:
        """A net holds its inputs, so each set of them needs its own."""
        own = nets.pop() if nets else cv2.dnn.readNetFromONNX(source, chosen)
        for array, name in prepare(feeds):
            own.setInput(array, name)
        return bind(own.forward, output_names, outputs=lambda: own.forward(output_names))

    if settings["prebuilt"]:
        return bound_runner(functools.partial(bound, [net]), settings)
    return runner(call, settings, prepare=prepare)
