"""Writes the Python that turns the scores of treelite or tl2cgen into the outputs of an ONNX forest.

It is source text, so that the very code that is timed can be handed to the user by `tune`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

_EXPRESSIONS = {
    "scores": "scores",
    "labels": "classes[scores.argmax(axis=1)]",
    "maps": "[dict(zip(keys, row)) for row in scores.tolist()]",
}


class Form(NamedTuple):
    """The outputs in which a model gives the result of its forest."""

    kinds: list[str]  # for each output: "scores", "labels", or the "maps" of a ZipMap
    dtype: str  # of the scores
    is_binary: bool  # one score stands for both of two classes

    @property
    def has_classes(self) -> bool:
        return self.kinds != ["scores"] * len(self.kinds)

    def source(self) -> list[str]:
        """Return the body of a function of `scores`, which may also use numpy as `np`, and `classes`."""
        return [
            f"scores = scores.reshape(len(scores), -1).astype({self.dtype!r}, copy=False)",
            *(["scores = np.concatenate([1 - scores, scores], axis=1)"] if self.is_binary else []),
            *(["keys = classes.tolist()"] if "maps" in self.kinds else []),
            f"return [{', '.join(_EXPRESSIONS[kind] for kind in self.kinds)}]",
        ]

    def function(self, classes: np.ndarray | None) -> Callable[[np.ndarray], list[Any]]:
        names: dict[str, Any] = {"np": np, "classes": classes}
        exec("\n    ".join(["def outputs(scores):", *self.source()]), names)
        return cast(Callable[[np.ndarray], list[Any]], names["outputs"])
