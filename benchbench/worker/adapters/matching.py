"""Gives a framework's outputs the order, shapes and types that its ONNX export has."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Callable

import numpy as np

from .. import tensors
from ..protocol import Interface, Wanted
from .common import BadOption, Feeds


def _shaped(array: np.ndarray, wanted: Wanted) -> np.ndarray:
    """Give an output the export's rank and dtype. A vector may become a column, or a column a vector."""
    rank, dtype = len(wanted["shape"]) if wanted["shape"] is not None else array.ndim, wanted["dtype"]
    if rank == array.ndim + 1 == 2:
        array = array[:, None]
    elif rank == array.ndim - 1 == 1 and array.shape[1] == 1:
        array = array[:, 0]
    if dtype == "string":
        return array.astype(str).astype(object)
    # Scores in a map are float32. A cast between kinds would hide that the outputs do not correspond.
    is_same_kind = tensors.is_inexact(array.dtype.name) == tensors.is_inexact(dtype or "float32")
    if array.dtype.kind not in "OUS" and (is_same_kind or wanted["is_label"]):
        return array.astype(tensors.dtype_of(dtype or "float32"))
    return array


def of_classifier(
    interface: Interface | None,
    labels: Callable[[], object],
    scores: Callable[[], np.ndarray],
    are_shares: bool,
) -> list[np.ndarray]:
    """Return a classifier's labels and scores as its export gives them.

    With two classes, one column may stand for both. `are_shares` says that a row's scores add up to 1.
    """

    def matched(wanted: Wanted) -> np.ndarray:
        if wanted["is_label"]:
            return _shaped(np.asarray(labels()), wanted)
        found = scores()
        found, shape = found.reshape(len(found), -1), wanted["shape"] or [None, None]
        wants_one = len(shape) == 1 or shape[-1] == 1
        if found.shape[1] == 1 and not wants_one:
            found = np.hstack([1 - found if are_shares else -found, found])
        return _shaped(found[:, 1:] if wants_one and found.shape[1] == 2 else found, wanted)

    return list(map(matched, interface["outputs"])) if interface else [np.asarray(labels()), scores()]


def of_booster(interface: Interface | None, predicted: np.ndarray, is_classifier: bool) -> list[np.ndarray]:
    """Return a booster's predictions as its export gives them.

    A booster only numbers its classes, so their labels come from the export.
    """
    if not is_classifier:
        return in_order(interface, predicted)
    shares = predicted if predicted.ndim == 2 else np.stack([1 - predicted, predicted], axis=1)
    classes = interface["classes"] if interface and len(interface["classes"]) == shares.shape[1] else None
    best = shares.argmax(axis=1)
    return of_classifier(
        interface, lambda: np.array(classes)[best] if classes else best, lambda: shares, True
    )


def _leaves(value: object, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, str(key))
    elif isinstance(value, (list, tuple)):
        for key, item in zip(getattr(value, "_fields", [name] * len(value)), value):
            yield from _leaves(item, key)
    elif value is not None:
        yield name, np.asarray(value.toarray() if hasattr(value, "toarray") else value)


def in_order(interface: Interface | None, outputs: object) -> list[np.ndarray]:
    """Flatten nested tuples and dicts into the export's outputs.

    They are matched by name if they have the export's names, and otherwise by position.
    """
    leaves = list(_leaves(outputs))
    if interface is None:
        return [array for _, array in leaves]
    wanted, by_name = interface["outputs"], dict(leaves)
    if all(output["name"] in by_name for output in wanted):
        return [_shaped(by_name[output["name"]], output) for output in wanted]
    if len(leaves) != len(wanted):
        described = ", ".join(f"{name} {array.dtype}{list(array.shape)}".strip() for name, array in leaves)
        raise BadOption(
            f"its outputs cannot be matched. It gives: {described}. The ONNX model gives: "
            f"{', '.join(output['name'] for output in wanted)}. Export the same outputs, or name them alike"
        )
    return [_shaped(array, output) for (_, array), output in zip(leaves, wanted)]


def _simplified(name: str) -> str:
    return "".join(filter(str.isalnum, name))


def _input_of_each(columns: Sequence[str], inputs: Sequence[str]) -> dict[str, str]:
    """Map each column to the input of the same name, or else to one with the same letters and digits."""
    renamed = [name for name in inputs if name not in columns]
    found = {}
    for column in columns:
        if column in inputs:
            found[column] = column
        elif alike := [name for name in renamed if _simplified(name) == _simplified(column)]:
            found[column] = alike[0]
            renamed.remove(alike[0])
    return found


def table(feeds: Feeds, names: Sequence[str] | None) -> object:
    """Return the inputs as a matrix, or as a DataFrame for a model that was fitted to named columns.

    An exporter makes an input of each column that is used, and replaces the signs in its name.
    """
    arrays = {name: array.reshape(len(array), -1) for name, array in feeds.items()}
    if names is None:
        kinds = {array.dtype == object for array in arrays.values()}
        return np.hstack([array.astype(object) if len(kinds) > 1 else array for array in arrays.values()])
    import pandas

    inputs = _input_of_each(names, list(arrays))
    if len(inputs) == len(arrays) and all(array.shape[1] == 1 for array in arrays.values()):
        return pandas.DataFrame({column: arrays[name][:, 0] for column, name in inputs.items()})
    columns = [column for array in arrays.values() for column in array.T]
    if len(columns) != len(names):
        raise BadOption(
            f"it takes the {len(names)} columns {', '.join(names[:8])}, and the ONNX model's inputs "
            f"{', '.join(feeds)} have {len(columns)}. Give the model that was exported"
        )
    return pandas.DataFrame(dict(zip(names, columns)))
