"""Puts estimates into a pandas table."""

import pandas as pd

from ...analysis.estimates import FIGURES, Estimate
from ...common.axes import label

_COLUMNS = [name for name in FIGURES if name not in ("axes", "code_profile")]
_ALSO_AXES = ("threads", "callers")  # as axes, these hold the same values as the figures of their names


def _column(axis: str) -> str:
    """Name an axis's column. It gets a prefix where a figure has that name, as in a results file."""
    return f"axis_{axis}" if axis in _COLUMNS and axis not in _ALSO_AXES else axis


def frame(estimates: list[Estimate]) -> pd.DataFrame:
    rows = []
    for estimate in estimates:
        axes = {
            _column(axis): label(value) if isinstance(value, list | dict) else value
            for axis, value in estimate.axes.items()
        }
        lists = {"guessed": ", ".join(estimate.conditions.guessed), "flags": ", ".join(estimate.flags)}
        rows.append(estimate.to_dict() | lists | axes)
    of_axes = [_column(axis) for estimate in estimates for axis in estimate.axes]
    return pd.DataFrame(rows, columns=list(dict.fromkeys(["scenario", "case", *of_axes, *_COLUMNS])))
