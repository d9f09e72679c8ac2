"""Runs a scikit-learn estimator or pipeline that was saved by joblib or pickle."""

from __future__ import annotations

import os
import sys
import timeit
from collections.abc import Callable, Iterator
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

_THREADED = ("sklearn.ensemble._forest", "sklearn.neighbors")  # Their `n_jobs` are threads when they predict.


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    """Yield every estimator inside a fitted one.

    It holds copies of its parts, which `set_params` would miss.
    """
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, (list, tuple)) or (isinstance(value, np.ndarray) and value.dtype == object):
        members = list(value.flat if isinstance(value, np.ndarray) else value)
    elif isinstance(value, dict):
        members = list(value.values())
    elif hasattr(value, "__dict__") and (
        hasattr(value, "get_params") or type(value).__module__.startswith("sklearn")
    ):
        yield value
        members = list(vars(value).values())
    else:
        members = []
    for member in members:
        yield from _parts(member, seen)


def _set_threads(estimator: Any, threads: int) -> list[Any]:
    """Give the threads to each part that can use them, and return those of them that are scikit-learn's own.

    Any other part, such as a ColumnTransformer, would start processes for its `n_jobs`, and gets one job.
    """
    pooled = []
    for part in _parts(estimator, set()):
        if "n_jobs" in vars(part):
            module = type(part).__module__
            part.n_jobs = threads if module.startswith((*_THREADED, "xgboost", "lightgbm")) else 1
            pooled += [part] if module.startswith(_THREADED) else []
        if hasattr(part, "get_booster") and hasattr(part, "_Booster"):
            part.get_booster().set_param("nthread", threads)
    return pooled


def _keep_threads_only_if_faster(pooled: list[Any], threads: int, call: Callable[[], object]) -> None:
    """Choose between one job and `threads`. joblib's pool costs milliseconds, which a small batch never
    repays.
    """

    def seconds(jobs: int) -> float:
        for part in pooled:
            part.n_jobs = jobs
        return min(timeit.repeat(call, number=1, repeat=2))

    if pooled and threads > 1 and seconds(threads) < seconds(1):
        for part in pooled:
            part.n_jobs = threads


def _in_the_fitted_type(estimator: Any, rows: Any) -> Any:
    """Widen float32 rows for a model such as KMeans, which takes only the type that it was fitted to."""
    centers = (getattr(part, "cluster_centers_", None) for part in _parts(estimator, set()))
    if not any(getattr(found, "dtype", None) == np.float64 for found in centers):
        return rows
    if isinstance(rows, np.ndarray):
        return rows.astype(np.float64) if rows.dtype == np.float32 else rows
    return rows.astype({name: np.float64 for name, dtype in rows.dtypes.items() if dtype == np.float32})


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
    pooled = _set_threads(estimator, threads)
    outputs = interface["outputs"] if interface else []
    has_classes = hasattr(estimator, "classes_") or any(output["is_label"] for output in outputs)
    wants_scores = has_classes and not (outputs and all(output["is_label"] for output in outputs))
    methods = [*(_OF_SCORES if wants_scores else ()), "predict", "transform"]
    method = next(name for name in methods if hasattr(estimator, name))
    call, names = getattr(estimator, method), getattr(estimator, "feature_names_in_", None)
    takes_text = hasattr(
        estimator.steps[0][1] if hasattr(estimator, "steps") else estimator, "build_analyzer"
    )

    def prepare(feeds: Feeds) -> Bound:
        rows: Any = matching.table(feeds, None if names is None else list(names))
        rows = rows.reshape(-1) if takes_text else _in_the_fitted_type(estimator, rows)
        _keep_threads_only_if_faster(pooled, threads, lambda: call(rows))

        def outputs() -> list[np.ndarray]:
            """Return the outputs in the export's form.

            The labels come from `predict`, and need not be those of the highest scores.
            """
            if not has_classes:
                return matching.in_order(interface, call(rows))
            are_shares = method == "predict_proba"
            return matching.of_classifier(
                interface, lambda: estimator.predict(rows), lambda: call(rows), are_shares
            )

        return bind(call, rows, outputs=outputs)

    return bound_runner(prepare, {"method": method})
