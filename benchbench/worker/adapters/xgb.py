"""An XGBoost model, from its own JSON or UBJSON file."""

from __future__ import annotations

import json

import numpy as np
import xgboost

from ..protocol import Interface
from . import matching
from .common import Bound, Feeds, Run, bind, bound_runner

VERSION = xgboost.__version__
CONCURRENT = True


def load(model: bytes, threads: int, interface: Interface | None = None) -> Run:
    booster = xgboost.Booster(model_file=bytearray(model))
    booster.set_param("nthread", str(threads))
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if objective == "multi:softmax":  # it would give only the class
        booster.set_param("objective", "multi:softprob")
    # As its scikit-learn classes do after early stopping. A range that ends at 0 has every tree.
    keywords = {
        "iteration_range": (0, int(booster.attr("best_iteration") or -1) + 1),
        "validate_features": False,
    }

    def prepare(feeds: Feeds) -> Bound:
        bound = bind(
            booster.inplace_predict, matching.table(feeds, None), outputs=lambda: outputs(np.asarray(bound()))
        )
        bound.keywords.update(keywords)
        return bound

    def outputs(predicted: np.ndarray) -> list[np.ndarray]:
        return matching.of_booster(interface, predicted, objective.startswith(("binary:", "multi:")))

    return bound_runner(prepare, {"threads": threads})
