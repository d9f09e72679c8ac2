"""Reads a CSV file as a table of text. Only the model knows whether 007 is a number."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

from ..common.text import count, decoded, shorten
from .files import Unreadable

# What people, R, pandas, C and spreadsheets write where a number is missing.
MISSING = (
    *("", "?", "na", "n/a", "<na>", "nan", "-nan", "+nan", "nan(ind)", "-nan(ind)", "null", "none"),
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:[.,' \u00a0\u202f]\d{3})+(?:[.,]\d+)?"
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)|true|false", re.IGNORECASE)


class CsvSheet(NamedTuple):
    names: list[str] | None  # None: it has no header
    rows: dict[int, list[str]]  # by line
    has_decimal_commas: bool  # or may have
    warnings: list[str]  # each completes a sentence that starts with the file's name


def _is_value(cell: str) -> bool:
    return cell.strip().lower() in MISSING or _is_number(cell)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()) or re.fullmatch(_THOUSANDS, cell.strip()))


def _separator(lines: list[str]) -> str:
    """Find the separator of a CSV file.

    A semicolon or a tab comes before a comma, which may then be a decimal one.
    """
    first = re.sub(r'"[^"]*"', "", next((line for line in lines if line.strip()), ""))
    if found := [sign for sign in ";\t|," if sign in first]:
        is_numeric = all(map(_is_value, map(str.strip, first.split(found[0]))))
        return found[0] if is_numeric else max(found, key=first.count)
    is_from_savetxt = len(first.split()) > 1 and (first[0] == "#" or all(map(_is_value, first.split())))
    has_commas = not is_from_savetxt and all(_is_value(line.strip()) for line in lines[1:] if "," in line)
    return " " if is_from_savetxt else ";" if has_commas else ","


def _cells(path: Path) -> tuple[dict[int, list[str]], str]:
    """Return the cells of each line, and the separator, which Excel may name in a first line."""
    try:
        lines = io.StringIO(decoded(path.read_bytes())).readlines()
    except UnicodeDecodeError:
        raise Unreadable("is not UTF-8 text. Save it as CSV UTF-8.") from None
    named = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    separator = named[1] if named else _separator(lines)
    if named:
        lines[0] = "\n"
    if separator == " ":
        lines = [line.strip() for line in lines]
    reader, cells = csv.reader(lines, delimiter=separator, skipinitialspace=True), {}
    start = 0
    for row in reader:
        quoted = {
            text.replace('""', '"') for text in _QUOTED.findall("".join(lines[start : reader.line_num]))
        }
        start = reader.line_num
        cells[start] = [cell if cell in quoted else cell.strip() for cell in row]  # spaces in quotes are data
    return cells, separator


def _header(first: list[str], rows: list[list[str]]) -> tuple[bool, list[str]]:
    """Tell whether the first line has names, with a warning if it could be read either way.

    A line with a number in it is data. If it also has a word above a column of numbers, it is refused.
    """
    shown, numbers = shorten(",".join(first), 40), [str(number) for number in range(len(first))]
    as_a_row = "If it is a header, delete it, or put a letter before each name."
    if first in (numbers, ["", *numbers[:-1]]):  # as pandas names the columns of an array
        advice = "If it is a row, put a line of names above it."
        return True, [f"starts with {shown}, which is ambiguous. It is read as the columns' names. {advice}"]
    words = [place for place, cell in enumerate(first) if not _is_value(cell)]
    if words and not any(_is_number(cell) and cell.lower() not in ("true", "false") for cell in first):
        return True, []
    for place in words:
        below = [row[place] for row in rows if place < len(row)]
        if below and all(map(_is_value, below)):
            raise Unreadable(
                f"starts with {shown}, which could be names or a row. If they are names, put a letter before "
                f"each. If it is a row, write a number or nothing in place of '{shorten(first[place], 20)}'."
            )
    if (
        words
        or any(cell.lower() in MISSING or "e" in cell.lower() for cell in first if cell)
        or not all(first[1:])
    ):
        return False, []
    return False, [f"starts with {shown}, which is ambiguous. It is read as a row, and fed. {as_a_row}"]


def read(path: Path) -> CsvSheet:
    """Read a CSV file.

    A row of empty cells is a row of missing values, and so is a blank line if there is one column.
    """
    lines, separator = _cells(path)
    filled = [number for number, cells in lines.items() if any(cells)]
    if not filled:
        raise Unreadable("has no rows. Add at least one.")
    first = lines[filled[0]]
    if first[0].startswith("#") and not _is_value(first[0]):  # as numpy.savetxt writes a header
        first = [first[0].lstrip("# "), *first[1:]] if first[0] != "#" or separator != " " else first[1:]
    has_names, warnings = _header(first, [lines[number] for number in filled[1:]])
    start = filled[0] + 1 if has_names else min(number for number, cells in lines.items() if cells)
    end = max(number for number, cells in lines.items() if cells)
    rows = {
        n: cells
        for n, cells in lines.items()
        if start <= n <= end and (any(cells) or cells[1:] or not first[1:])
    }
    for number, cells in rows.items():
        if any(cells[len(first) :]) or (any(cells) and len(cells) < len(first)):
            raise Unreadable(
                f"has {count(len(cells), 'cell')} in line {number}, and {len(first)} in line {filled[0]}. "
                "Keep a line of names and the rows, with nothing above them, and a cell for every column."
            )
        rows[number] = (cells + [""] * len(first))[: len(first)]
    if empty := [number for number, cells in rows.items() if not any(cells)]:
        warnings.append(
            f"has {count(len(empty), 'empty row')}, from line {empty[0]}. Unless the model takes integers, "
            "an empty row is fed as missing values. Delete any that is no row of data."
        )
    return CsvSheet([name.strip() for name in first] if has_names else None, rows, separator != ",", warnings)
