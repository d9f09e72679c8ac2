"""A scikit-learn estimator or pipeline, from joblib or pickle."""

from __future__ import annotations

import os
import sys
from typing import Any

import joblib
import numpy as np
import sklearn

from ..protocol import Interface
from . import matching
from .common import BadOption, Bound, Feeds, Run, bind, bound_runner

VERSION = sklearn.__version__
CONCURRENT = True

_OF_SCORES = ("predict_proba", "decision_function", "transform")


def _with_threads(estimator: Any, threads: int) -> None:
    """A fitted ensemble or transformer holds copies of its parts, which `set_params` would miss."""
    if hasattr(estimator, "n_jobs"):
        estimator.n_jobs = threads
    if hasattr(estimator, "get_booster"):
        estimator.get_booster().set_param("nthread", threads)
    parts = [part[1] for name in ("steps", "transformers_") for part in getattr(estimator, name, ())]
    for part in [
        *parts,
        *getattr(estimator, "named_estimators_", {}).values(),
        getattr(estimator, "best_estimator_", None),
    ]:
        if part is not None:
            _with_threads(part, threads)


def _unpickled(path: str) -> Any:
    sys.path += [os.path.dirname(path), os.getcwd()]  # for the user's own transformers
    try:
        return joblib.load(path)
    except ModuleNotFoundError as error:
        raise BadOption(f"its file needs the module {error.name}. Install that, or add @PYTHON") from None


def load(model: bytes, threads: int, model_path: str, interface: Interface | None = None) -> Run:
    estimator = _unpickled(model_path)
    if type(estimator).__name__ == "Booster":
        raise BadOption(
            "its file holds a bare booster. Save that with its own save_model, and give that file"
        )
    if not hasattr(estimator, "predict") and not hasattr(estimator, "transform"):
        raise BadOption(
            f"its file holds a {type(estimator).__name__}, which cannot predict. Save the estimator alone"
        )
    _with_threads(estimator, threads)
    outputs = interface["outputs"] if interface else []
    has_classes = hasattr(estimator, "classes_") or any(one["is_label"] for one in outputs)
    wants_scores = has_classes and not (outputs and all(one["is_label"] for one in outputs))
    methods = [*(_OF_SCORES if wants_scores else ()), "predict", "transform"]
    method = next(name for name in methods if hasattr(estimator, name))
    call, names = getattr(estimator, method), getattr(estimator, "feature_names_in_", None)
    takes_text = hasattr(
        estimator.steps[0][1] if hasattr(estimator, "steps") else estimator, "build_analyzer"
    )

    def prepare(feeds: Feeds) -> Bound:
        rows: Any = matching.table(feeds, None if names is None else list(names))
        rows = rows.reshape(-1) if takes_text else rows

        def outputs() -> list[np.ndarray]:
            """The labels are `predict`'s, which need not be those of the highest scores."""
            if not has_classes:
                return matching.in_order(interface, call(rows))
            are_shares = method == "predict_proba"
            return matching.of_classifier(
                interface, lambda: estimator.predict(rows), lambda: call(rows), are_shares
            )

        return bind(call, rows, outputs=outputs)

    return bound_runner(prepare, {"method": method})
