"""Fits sentences and tables to the width of a terminal."""

import re
import shutil
import textwrap
from typing import NamedTuple

from rich.cells import cell_len

_NARROWEST = 60
_WIDEST_TEXT = 100  # longer lines are hard to read
_GAP = "  "
_GLUE = "\0"  # a space at which no line breaks. Users' text has no such character by now
# A figure and its word, and a flag and its value.
_KEPT_TOGETHER = re.compile(r"(?<=[\d×]) (?=[^\W\d])|(?<=--input) |(?<=--budget) |(?<=--select) ")
_LEAST_FOR_PROSE = 30  # characters across, for a last column to be wrapped in


class Cells(NamedTuple):
    """The heading and the cells of one column."""

    name: str
    is_numeric: bool
    cells: list[str]

    @property
    def width(self) -> int:
        return max(map(cell_len, (self.name, *self.cells)))


def width() -> int:
    """Return the terminal's width. It is 80 where the output goes to no terminal and COLUMNS is not set."""
    return max(_NARROWEST, shutil.get_terminal_size((80, 24)).columns)


def wrap(line: str, hanging: str = "") -> str:
    """Wrap a line to the terminal, with `hanging` before each further line."""
    glued = _KEPT_TOGETHER.sub(_GLUE, line)
    indent = line[: len(line) - len(line.lstrip())] + hanging
    return textwrap.fill(
        glued,
        min(width(), _WIDEST_TEXT),
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    ).replace(_GLUE, " ")


def wrap_facts(line: str) -> list[str]:
    """Wrap a line of facts at the dots between them, so that none is broken."""
    lines: list[str] = []
    for fact in filter(None, line.split(" · ")):
        if lines and len(f"{lines[-1]} · {fact}") <= width():
            lines[-1] += f" · {fact}"
        else:
            lines.append(wrap(fact))
    return lines


def fits(columns: list[Cells], indent: str = "") -> bool:
    return len(indent) + sum(column.width + len(_GAP) for column in columns) - len(_GAP) <= width()


def _lines(columns: list[Cells]) -> list[str]:
    padded = []
    for column in columns:
        cells, size = (column.name, *column.cells), column.width
        gaps = [" " * (size - cell_len(cell)) for cell in cells]
        padded.append([g + c if column.is_numeric else c + g for g, c in zip(gaps, cells, strict=True)])
    return [_GAP.join(line).rstrip() for line in zip(*padded, strict=True)]


def _blank_repeats(group: list[Cells]) -> list[Cells]:
    keys = list(zip(*(column.cells for column in group), strict=True))
    return [
        column._replace(
            cells=["" if at and keys[at] == keys[at - 1] else c for at, c in enumerate(column.cells)]
        )
        for column in group
    ]


def _under_headings(group: list[Cells], columns: list[Cells]) -> list[str]:
    """Lay out a table with each group's name on a line of its own."""
    header, *rows = (_GAP + line for line in _lines(columns))
    names = [" ".join(filter(None, cells)) for cells in zip(*(column.cells for column in group), strict=True)]
    lines = [header]
    for at, row in enumerate(rows):
        lines += [row] if at and names[at] == names[at - 1] else [wrap(names[at]), row]
    return lines


def _side_by_side(keys: list[Cells], others: list[Cells], indent: str) -> list[list[Cells]]:
    """Split columns into as few tables as fit the terminal, each with the `keys` at its left."""
    parts = [[*keys]]
    for column in others:
        if len(parts[-1]) > len(keys) and not fits([*parts[-1], column], indent):
            parts.append([*keys])
        parts[-1].append(column)
    return parts


def _with_prose_wrapped(columns: list[Cells]) -> list[str] | None:
    """Lay out a table whose last column holds sentences, wrapped within it.

    Returns None if there is no room for that.
    """
    *others, last = columns
    indent = sum(column.width + len(_GAP) for column in others)
    if last.is_numeric or last.width <= _LEAST_FOR_PROSE or width() - indent < _LEAST_FOR_PROSE or not others:
        return None
    texts = (
        textwrap.fill(cell, width() - indent, break_long_words=False, break_on_hyphens=False)
        for cell in (last.name, *last.cells)
    )
    return [
        (
            start.ljust(indent + len(start) - cell_len(start)) + text.replace("\n", "\n" + " " * indent)
        ).rstrip()
        for start, text in zip(_lines(others), texts, strict=True)
    ]


def table(group: list[Cells], keys: list[Cells], others: list[Cells]) -> str:
    """Lay out a table for the terminal.

    Rows that follow each other share the cells of `group`, and `keys` tell them apart.
    """
    group_once = _blank_repeats(group)
    if not fits(group + keys + others) and (lines := _with_prose_wrapped(group_once + keys + others)):
        return "\n".join(lines)
    beside, under = _side_by_side(group_once + keys, others, ""), _side_by_side(keys, others, _GAP)
    if not group or (len(beside) <= len(under) and all(map(fits, beside))):
        return "\n\n".join("\n".join(_lines(part)) for part in beside)
    return "\n\n".join("\n".join(_under_headings(group, part)) for part in under)
