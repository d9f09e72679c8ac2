"""A CSV file as a table of text. Only the model knows whether 007 is a number."""

import csv
import io
import json
import re
from pathlib import Path
from typing import NamedTuple

from ..common.text import count, shorten
from .files import Unreadable

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)|true|false", re.IGNORECASE)


class Sheet(NamedTuple):
    names: list[str] | None  # None: it has no header
    rows: dict[int, list[str]]  # by line
    has_decimal_commas: bool  # or may have
    warnings: list[str]  # each completes a sentence that starts with the file's name


def _is_value(cell: str) -> bool:
    return cell.lower() in MISSING or bool(_NUMBER.fullmatch(cell))


def _separator(lines: list[str]) -> str:
    """A semicolon or a tab comes before a comma, which may then be a decimal one."""
    first = re.sub(r'"[^"]*"', "", next((line for line in lines if line.strip()), ""))
    if found := [sign for sign in ";\t|," if sign in first]:
        is_numeric = all(map(_is_value, map(str.strip, first.split(found[0]))))
        return found[0] if is_numeric else max(found, key=first.count)
    is_from_savetxt = len(first.split()) > 1 and (first[0] == "#" or all(map(_is_value, first.split())))
    has_commas = not is_from_savetxt and all(_is_value(line.strip()) for line in lines[1:] if "," in line)
    return " " if is_from_savetxt else ";" if has_commas else ","


def _cells(path: Path) -> tuple[dict[int, list[str]], str]:
    """By line, with the separator. Excel may name that in a first line."""
    data = path.read_bytes()
    try:
        lines = io.StringIO(data.decode(json.detect_encoding(data)), newline=None).readlines()
    except UnicodeDecodeError:
        raise Unreadable("is not UTF-8 text. Save it as CSV UTF-8.") from None
    named = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    separator = named[1] if named else _separator(lines)
    if named:
        lines[0] = "\n"
    if separator == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    cells = {}
    for row in reader:
        cells[reader.line_num] = [cell.strip() for cell in row]
    return cells, separator


def _header(first: list[str]) -> tuple[bool, list[str]]:
    """Whether the first line has names, and a doubt if it could be either."""
    if not all(map(_is_value, first)):
        return True, []
    shown = shorten(",".join(first), 40)
    numbers = [str(number) for number in range(len(first))]
    if first in (numbers, ["", *numbers[:-1]]):  # as pandas names the columns of an array
        advice = "If it is a row, put a line of names above it."
        return True, [f"starts with {shown}, which is ambiguous. It is read as the columns' names. {advice}"]
    if any(cell.lower() in MISSING or "e" in cell.lower() for cell in first if cell) or not all(first[1:]):
        return False, []
    advice = "If it is a header, delete it, or put a letter before each name."
    return False, [f"starts with {shown}, which is ambiguous. It is read as a row, and fed. {advice}"]


def read(path: Path) -> Sheet:
    """A row whose cells are all empty is a row of missing values. A blank line is one only in one column."""
    lines, separator = _cells(path)
    filled = [number for number, cells in lines.items() if any(cells)]
    if not filled:
        raise Unreadable("has no rows. Add at least one.")
    first = lines[filled[0]]
    if first[0].startswith("#"):  # as numpy.savetxt writes a header
        first = [first[0].lstrip("# "), *first[1:]] if first[0] != "#" or separator != " " else first[1:]
    has_names, warnings = _header(first)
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
    return Sheet(first if has_names else None, rows, separator != ",", warnings)
