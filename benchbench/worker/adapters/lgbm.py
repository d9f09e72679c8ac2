"""Runs a LightGBM model from its own text file."""

from __future__ import annotations

import re

import lightgbm
import numpy as np

from ..protocol import Interface
from . import matching
from .common import Bound, Feeds, Run, bind, bound_runner

VERSION = lightgbm.__version__
CONCURRENT = True


def load(model: bytes, threads: int, interface: Interface | None = None) -> Run:
    text = model.decode("utf-8-sig").replace("\r\n", "\n")
    booster = lightgbm.Booster(model_str=text)
    is_classifier = re.search("^objective=(binary|multiclass)", text, re.MULTILINE) is not None

    def prepare(feeds: Feeds) -> Bound:
        bound = bind(
            booster.predict, matching.table(feeds, None), outputs=lambda: outputs(np.asarray(bound()))
        )
        bound.keywords["num_threads"] = threads
        return bound

    def outputs(predicted: np.ndarray) -> list[np.ndarray]:
        return matching.of_booster(interface, predicted, is_classifier)

    return bound_runner(prepare, {"threads": threads})
