"""Runs an XGBoost model from its own JSON or UBJSON file."""

from __future__ import annotations

import json

import numpy as np
import xgboost

from ..protocol import Interface
from . import matching
from .common import Bound, Feeds, Run, bind, bound_runner

VERSION = xgboost.__version__
CONCURRENT = True


def _rounds(booster: xgboost.Booster, exported_trees: int) -> tuple[int, str]:
    """Return the rounds to predict with, and a remark if the export has kept those after the best.

    After early stopping, a booster holds further rounds. XGBoost's scikit-learn classes leave them out, and
    so does their export, but the export of a bare booster has them all. The race must be of the same trees.
    """
    held = booster.num_boosted_rounds()
    best = int(booster.attr("best_iteration") or held - 1) + 1
    trees = len(booster.get_dump()) if best < held else 0
    if not trees or exported_trees != trees:
        return best, ""
    return held, (
        f"the trees differ from those that early stopping chose. It chose {best * trees // held:,}, and the "
        f"export has all {trees:,}, so both sides were given all of them"
    )


def load(model: bytes, threads: int, interface: Interface | None = None) -> Run:
    booster = xgboost.Booster(model_file=bytearray(model))
    booster.set_param("nthread", str(threads))
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if objective == "multi:softmax":  # it would give only the class
        booster.set_param("objective", "multi:softprob")
    rounds, remark = _rounds(booster, interface["trees"] if interface else 0)
    keywords = {"iteration_range": (0, rounds), "validate_features": False}

    def prepare(feeds: Feeds) -> Bound:
        bound = bind(
            booster.inplace_predict, matching.table(feeds, None), outputs=lambda: outputs(np.asarray(bound()))
        )
        bound.keywords.update(keywords)
        return bound

    def outputs(predicted: np.ndarray) -> list[np.ndarray]:
        return matching.of_booster(interface, predicted, objective.startswith(("binary:", "multi:")))

    return bound_runner(prepare, {"threads": threads, **({"remark": remark} if remark else {})})
