"""Headings, sentences and tables, for a terminal or as Markdown. Whatever they hold stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rich.cells import cell_len

from ..text import plain, plain_lines, shorten

_ALWAYS = r"[\\`*\[\]|~$&<>]|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word is not emphasis
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_WIDEST_CELL = 400


def escape(text: str) -> str:
    """Markdown that shows `text` as it is, and links or notifies nobody."""
    text = re.sub(_ALWAYS, lambda match: _ENTITIES.get(match[0], "\\" + match[0]), plain(text))
    text = re.sub(r"^([#+=-])|(?<=\d)(\.)(?= )|(#)(?=\d)|(:)(?=//)", lambda match: "\\" + match[0], text)
    return re.sub(r"(?<!\w)@(?=\w)", "@&#8203;", text)


class Cells(NamedTuple):
    """One column."""

    name: str
    is_numeric: bool
    cells: list[str]


class Part(NamedTuple):
    text: str
    markdown: str


@dataclass(frozen=True)
class Table:
    """A header that starts with > marks a column of numbers. Columns that are empty are left out."""

    headers: list[str]
    rows: Sequence[Sequence[str]]
    group: int = 0  # in a terminal, so many leading cells are left blank while they repeat

    def columns(self) -> list[Cells]:
        found = [
            Cells(name.removeprefix(">"), name.startswith(">"), [row[at] for row in self.rows])
            for at, name in enumerate(self.headers)
        ]
        return [column for column in found if any(column.cells)]

    def text(self) -> str:
        padded = []
        keys = [row[: self.group] for row in self.rows]
        grouped = {name.removeprefix(">") for name in self.headers[: self.group]}
        for name, numeric, cells in self.columns():
            if name in grouped:
                cells = ["" if at and keys[at] == keys[at - 1] else cell for at, cell in enumerate(cells)]
            cells = [shorten(plain(cell), _WIDEST_CELL) for cell in (name, *cells)]
            size = max(map(cell_len, cells))
            gaps = [" " * (size - cell_len(cell)) for cell in cells]
            padded.append(
                [gap + cell if numeric else cell + gap for gap, cell in zip(gaps, cells, strict=True)]
            )
        return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))

    def markdown(self) -> str:
        columns = [
            [escape(name), "---:" if numeric else "---", *map(escape, cells)]
            for name, numeric, cells in self.columns()
        ]
        return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


@dataclass
class Document:
    """Each part is kept in both forms."""

    parts: list[Part] = field(default_factory=list)

    def heading(self, text: str) -> None:
        self.parts.append(Part(plain(text), f"### {escape(text)}"))

    def say(self, *lines: str) -> None:
        if lines:
            bullet = "- " if len(lines) > 1 else ""
            listed = "\n".join(bullet + escape(line) for line in lines)
            self.parts.append(Part("\n".join(map(plain, lines)), listed))

    def table(self, table: Table, folded_as: str | None = None) -> None:
        if table.rows:
            shown = table.markdown()
            folded = f"<details><summary>{folded_as}</summary>\n\n{shown}\n\n</details>"
            self.parts.append(Part(table.text(), folded if folded_as else shown))

    def code(self, text: str, language: str) -> None:
        text = plain_lines(text.strip("\n").expandtabs(4))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        self.parts.append(Part(text, f"{fence}{language}\n{text}\n{fence}"))

    def render(self, format: str) -> str:
        return "\n\n".join(part.markdown if format == "markdown" else part.text for part in self.parts) + "\n"
