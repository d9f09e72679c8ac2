"""Inputs in the columns of the user's CSV and parquet files."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..common.errors import suggest
from ..worker.tensors import is_inexact
from . import csv_files
from .files import Unreadable

if TYPE_CHECKING:
    import pandas as pd

SUFFIXES = (".csv", ".tsv", ".parquet")
_TRUTHS = {"true": "1", "false": "0"}
_GROUPED = r"[-+]?[1-9]\d{0,2},\d{3}"  # thousands, or three decimals
_DOTTED = r"[-+]?[1-9]\d{0,2}\.\d{3}"
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]*,\d+")


def _read_csv(path: Path) -> "pd.DataFrame":
    """Read a CSV file as a table of text, whose rows have the numbers of their lines."""
    import pandas as pd

    sheet = csv_files.read(path)
    table = pd.DataFrame(list(sheet.rows.values()), index=list(sheet.rows), columns=sheet.names, dtype=object)
    if sheet.names:
        is_unnamed, is_empty = table.columns == "", (table == "").all().to_numpy()
        is_index = (
            np.arange(len(sheet.names)) == 0
        )  # pandas writes one. An empty column follows a last separator
        table = table.loc[:, ~(is_unnamed & (is_index | is_empty))]
    table.attrs = {"has_decimal_commas": sheet.has_decimal_commas, "doubts": sheet.warnings}
    cells = (cell for row in sheet.rows.values() for cell in row)
    table.attrs["has_a_decimal_comma"] = any(_DECIMAL_COMMA.fullmatch(cell) for cell in cells)
    return table


@functools.lru_cache(maxsize=4)
def _read(path: Path, _changed: int) -> "pd.DataFrame":
    import pandas as pd

    if path.suffix.lower() == ".parquet":
        table = pd.read_parquet(path)
        table.index = pd.RangeIndex(1, len(table) + 1)
    else:
        table = _read_csv(path)
    if table.empty:
        raise Unreadable("has no rows. Add at least one.")
    return table.rename(columns=str)


def names(path: Path) -> list[str]:
    return [name for name in _read(path, path.stat().st_mtime_ns).columns if name]


def warnings(path: Path) -> list[str]:
    """Return a sentence for each thing in the file that could be read in another way."""
    return [
        f"'{path.name}' {doubt}" for doubt in _read(path, path.stat().st_mtime_ns).attrs.get("doubts", [])
    ]


def _simplified(name: str) -> str:
    """Simplify a column's name as exporters do, who turn its spaces and signs into underscores."""
    return re.sub(r"[\W_]+", "_", name).strip("_").casefold()


def matching(name: str, columns: Sequence[str]) -> list[str]:
    """Return the columns that may stand for an input."""
    exact = [column for column in columns if column == name]
    return exact or [column for column in columns if _simplified(column) == _simplified(name)]


def _numbers(column: "pd.Series", dtype: str, has_decimal_commas: bool, table_has_commas: bool) -> np.ndarray:
    import pandas as pd

    cells = (
        column.astype(object).where(column.notna(), "").astype(str).str.strip().str.lower().replace(_TRUTHS)
    )
    dotted = cells[cells.str.fullmatch(_DOTTED)]
    if table_has_commas and len(dotted):
        raise Unreadable(
            f"has '{dotted.iloc[0]}' in row {dotted.index[0]} of column '{column.name}', beside numbers with "
            f"decimal commas. Write it as {dotted.iloc[0].replace('.', '')} or as "
            f"{dotted.iloc[0].replace('.', ',')}0."
        )
    with_comma = cells[cells.str.contains(",")]
    is_unambiguous = not with_comma.str.fullmatch(_GROUPED).all() and not cells.str.contains(r"\.").any()
    if has_decimal_commas and is_unambiguous:
        cells = cells.str.replace(",", ".")
    numbers = pd.to_numeric(cells, errors="coerce")
    is_bad = (
        numbers.isna() & ~cells.isin(csv_files.MISSING)
        if is_inexact(dtype)
        else numbers.isna() | (numbers % 1 != 0)
    )
    if is_bad.any():
        row, cell = next(iter(column[is_bad].items()))
        raise Unreadable(
            f"has '{cell}' in row {row} of column '{column.name}', where the model takes {dtype}. "
            f"Write a plain number, such as {'1234.5' if is_inexact(dtype) else '1234'}."
        )
    return numbers.to_numpy(np.float64 if is_inexact(dtype) else np.int64)


def _values(table: "pd.DataFrame", at: int, dtype: str) -> np.ndarray:
    column = table.iloc[:, at]
    if isinstance(column.iloc[0], np.ndarray):  # a list in each row
        return np.array(column.map(np.ndarray.tolist).tolist())
    if dtype == "string":
        return column.astype(object).where(column.notna(), "").astype(str).to_numpy(object)
    if column.dtype.kind == "f" and is_inexact(dtype):
        return column.to_numpy(np.float64, na_value=np.nan)
    attributes = (table.attrs.get(name, False) for name in ("has_decimal_commas", "has_a_decimal_comma"))
    return _numbers(column, dtype, *attributes)


def read(
    path: Path, name: str, dtype: str, dims: Sequence[int | str] | None, skips_empty_rows: bool
) -> np.ndarray:
    """Read the column with an input's name, or else all columns as one matrix.

    `dims` are the input's dimensions.
    """
    table = _read(path, path.stat().st_mtime_ns)
    if skips_empty_rows:
        table = table.loc[(table.astype(str) != "").any(axis=1)]
    columns = list(table.columns)
    found = matching(name, columns)
    if len(found) > 1:
        raise Unreadable(f"has {len(found)} columns for the input '{name}'. Keep one.")
    if found:
        array = _values(table, columns.index(found[0]), dtype)
        rank = array.ndim if dims is None else len(dims)
        return array.reshape(array.shape + (1,) * (rank - array.ndim)) if rank else array[0, ...]
    if dims is not None and len(dims) == 2 and isinstance(dims[1], int) and dims[1] < len(columns):
        table = table.loc[
            :, [str(column).strip() != "" for column in table.astype(str).sum()]
        ]  # spare separators
        columns = list(table.columns)
    if dims is None or len(dims) != 2 or (isinstance(dims[1], int) and dims[1] != len(columns)):
        as_matrix = (
            f" As a matrix it takes {dims[1]} columns, not {len(columns)}." if dims and dims[1:2] else ""
        )
        if len(columns) == 2 and table.attrs.get("has_decimal_commas") is False:
            as_matrix += " If its commas are decimal ones, start it with a line of the column's name."
        raise Unreadable(f"has no column '{name}'. {suggest(name, columns)}{as_matrix}")
    return np.column_stack([_values(table, at, dtype) for at in range(len(columns))])
