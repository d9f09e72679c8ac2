"""Writes CSV with a row for each case and runtime."""

from ...analysis.estimates import Estimate
from ...common.text import plain
from ...results.metadata import Metadata
from .frame import frame


def _no_formula(cell: object) -> object:
    """Put a quote before text that starts as a formula does, which a spreadsheet would otherwise evaluate."""
    if not isinstance(cell, str):
        return cell
    return f"'{plain(cell)}" if cell.lstrip().startswith(("=", "+", "-", "@")) else plain(cell)


def export(estimates: list[Estimate], metadata: Metadata) -> str:
    table = frame(estimates).convert_dtypes().astype(object).map(_no_formula).rename(columns=_no_formula)
    return table.to_csv(index=False, lineterminator="\n")
