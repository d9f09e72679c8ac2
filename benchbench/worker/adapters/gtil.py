"""Runs a forest with treelite's GTIL, which its makers call a legible reference and not a fast one.

tl2cgen is the fast one.
"""

from __future__ import annotations

import ctypes
import functools

import numpy as np
import treelite

from . import treelite_models
from .common import PREBUILT, SWITCH, Bound, Run, bind, check_options

VERSION = treelite.__version__
CONCURRENT = True

convert = treelite_models.convert


def validate(options: dict[str, str]) -> None:
    check_options(options, PREBUILT)


def _bound(forest: treelite.Model, threads: int, x: np.ndarray) -> Bound:
    """Bind the C function that `predict` calls."""
    config, scores = (
        treelite.gtil.gtil.GTILConfig(nthread=threads, predict_type="default"),
        treelite.gtil.predict(forest, x),
    )
    arguments = (
        *(forest.handle, x.ctypes.data_as(ctypes.c_void_p), x.dtype.name.encode(), ctypes.c_uint64(len(x))),
        *(scores.ctypes.data_as(ctypes.c_void_p), config.handle),
    )
    function = treelite.core._LIB.TreeliteGTILPredict

    def outputs() -> np.ndarray:
        function(*arguments)
        return scores

    return bind(function, *arguments, outputs=outputs, keep=(config, forest))


def load(model: bytes, threads: int, converted: bytes | None = None, prebuilt: str = "off") -> Run:
    forest = treelite.Model.deserialize_bytes(convert(model) if converted is None else converted)
    settings = {
        "threads": threads,
        "kernels": "GTIL, treelite's reference",
        "prebuilt": SWITCH[prebuilt.lower()],
    }
    predict = functools.partial(treelite.gtil.predict, forest, nthread=threads)
    bound = functools.partial(_bound, forest, threads) if settings["prebuilt"] else None
    return treelite_models.runner_of(model, predict, bound, settings)
