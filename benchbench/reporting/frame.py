"""Estimates as a pandas table."""

import dataclasses

import pandas as pd

from ..analysis.estimates import Estimate
from ..common.axes import label

_FIGURES = [
    field.name
    for field in dataclasses.fields(Estimate)
    if field.name not in ("axes", "code_profile") and field.name[0] != "_"
]


# An axis of one of these names takes the figure's column. The threads axis is that figure, and the others
# are newer than scenarios that may have such an axis.
_YIELDING = ("threads", *_FIGURES[_FIGURES.index("mean_s") :])


def _column(axis: str) -> str:
    """An axis that has the name of any other figure gets a prefix."""
    return f"axis_{axis}" if axis in _FIGURES and axis not in _YIELDING else axis


def frame(estimates: list[Estimate]) -> pd.DataFrame:
    rows = []
    for estimate in estimates:
        axes = {_column(k): label(v) if isinstance(v, list | dict) else v for k, v in estimate.axes.items()}
        rows.append(
            estimate.to_dict()
            | {"guessed": ", ".join(estimate.guessed), "flags": ", ".join(estimate.flags)}
            | axes
        )
    of_axes = [_column(axis) for estimate in estimates for axis in estimate.axes]
    return pd.DataFrame(rows, columns=list(dict.fromkeys(["scenario", "case", *of_axes, *_FIGURES])))
