"""Estimates as a pandas table."""

import dataclasses

import pandas as pd

from ..axes import label
from ..stats.estimates import Estimate

_FIGURES = [
    field.name for field in dataclasses.fields(Estimate) if field.name != "axes" and field.name[0] != "_"
]


def _column(axis: str) -> str:
    """An axis that has the name of a figure gets a prefix. The threads axis is that figure."""
    return f"axis_{axis}" if axis in _FIGURES and axis != "threads" else axis


def frame(estimates: list[Estimate]) -> pd.DataFrame:
    rows = []
    for estimate in estimates:
        axes = {_column(k): label(v) if isinstance(v, list | dict) else v for k, v in estimate.axes.items()}
        rows.append(estimate.to_dict() | axes)
    of_axes = [_column(axis) for estimate in estimates for axis in estimate.axes]
    return pd.DataFrame(rows, columns=list(dict.fromkeys(["scenario", "case", *of_axes, *_FIGURES])))
