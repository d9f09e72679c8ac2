"""Runs a forest that tl2cgen has compiled to C. Each is compiled once, and kept in benchbench's cache."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import os
import platform
import shutil
import sys
import tempfile

import numpy as np
import tl2cgen
import treelite

from ..loaded_code import CONVERTED
from . import treelite_models
from .common import PREBUILT, SWITCH, Bound, Run, Unavailable, bind, check_options

VERSION = tl2cgen.__version__
KEEPS_CONVERSIONS = True
CONCURRENT = True

_TREES_PER_FILE = 100  # a compiler takes far longer over one large file
_SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")


def validate(options: dict[str, str]) -> None:
    check_options(options, PREBUILT)


def _toolchain() -> str:
    for name, program in (("gcc", "gcc"), ("clang", "clang"), ("msvc", "cl")):
        if shutil.which(program):
            return name
    raise Unavailable("tl2cgen needs a C compiler. Install gcc or clang")


def convert(model: bytes, folder: str | None = None) -> str:
    """Compile the model's forest unless that has been done before, and return the path of its library."""
    folder = tempfile.mkdtemp() if folder is None else folder
    key = f"{VERSION} {treelite.__version__} {platform.machine()}".encode() + treelite_models.identity(model)
    path = os.path.join(folder, CONVERTED + hashlib.sha256(key).hexdigest()[:32] + _SUFFIX)
    if not os.path.exists(path):
        forest = treelite.Model.deserialize_bytes(treelite_models.convert(model))
        os.makedirs(folder, exist_ok=True)
        draft = f"{path}.{os.getpid()}{_SUFFIX}"  # a worker may be ended while it writes
        files = {"parallel_comp": 1 + forest.num_tree // _TREES_PER_FILE}
        tl2cgen.export_lib(forest, _toolchain(), draft, files)
        os.replace(draft, path)
    return path


def _bound(predictor: tl2cgen.Predictor, x: np.ndarray) -> Bound:
    """Bind the C function that `predict` calls.

    It adds to its output, so the output is zeroed before a call that is checked.
    """
    matrix = tl2cgen.DMatrix(x)
    scores = predictor.predict(matrix)
    function = tl2cgen.libloader._LIB.TL2cgenPredictorPredictBatch
    arguments = predictor.handle, matrix.handle, 0, 0, scores.ctypes.data_as(ctypes.c_void_p)

    def outputs() -> np.ndarray:
        scores.fill(0)
        function(*arguments)
        return scores

    return bind(function, *arguments, outputs=outputs, keep=(predictor, matrix))


def load(model: bytes, threads: int, converted: str | None = None, prebuilt: str = "off") -> Run:
    predictor = tl2cgen.Predictor(convert(model) if converted is None else converted, nthread=threads)
    predict, matrix = predictor.predict, tl2cgen.DMatrix
    settings = {"threads": threads, "prebuilt": SWITCH[prebuilt.lower()]}
    bound = functools.partial(_bound, predictor) if settings["prebuilt"] else None
    return treelite_models.runner_of(model, lambda x: predict(matrix(x)), bound, settings)
