"""Headings, sentences and tables, for a terminal or as Markdown. Whatever they hold stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...common.text import joined, plain, plain_lines, shorten
from . import terminal
from .terminal import Cells

_ALWAYS = r"[\\`*\[\]|~$&<>]|(?<![^\W_])_|_(?![^\W_])"  # an underscore inside a word is not emphasis
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_WIDEST_CELL = 400


def escape(text: str) -> str:
    """Escape text so that Markdown shows it as it is, and links or notifies nobody."""
    text = re.sub(_ALWAYS, lambda match: _ENTITIES.get(match[0], "\\" + match[0]), plain(text))
    text = re.sub(r"^([#+=-])|(?<=\d)(\.)(?= )|(#)(?=\d)|(:)(?=//)", lambda match: "\\" + match[0], text)
    return re.sub(r"(?<!\w)@(?=\w)", "@&#8203;", text)


def _printable(cell: str) -> str:
    return shorten(plain(cell), _WIDEST_CELL)


class Part(NamedTuple):
    text: str
    markdown: str


@dataclass(frozen=True)
class Table:
    """A table of text.

    A header that starts with > marks a column of numbers, and an empty column is left out.
    """

    headers: list[str]
    rows: Sequence[Sequence[str]]
    group: int = 0  # in a terminal, so many leading cells are given once while they repeat
    keys: int = 0  # so many further cells name the row, and are repeated if the table must be cut in two
    title: str = ""

    def columns(self, start: int = 0, end: int | None = None) -> list[Cells]:
        found = [
            Cells(name.removeprefix(">"), name.startswith(">"), [row[at] for row in self.rows])
            for at, name in list(enumerate(self.headers))[start:end]
        ]
        return [column for column in found if any(column.cells)]

    def _printable(self, start: int = 0, end: int | None = None) -> list[Cells]:
        return [
            Cells(_printable(name), is_numeric, [_printable(cell) for cell in cells])
            for name, is_numeric, cells in self.columns(start, end)
        ]

    def fits(self) -> bool:
        """Tell whether the table fits the terminal without being rearranged."""
        return terminal.fits(self._printable())

    def text(self) -> str:
        named = self.group + self.keys
        lines = terminal.table(
            self._printable(0, self.group), self._printable(self.group, named), self._printable(named)
        )
        return f"{terminal.wrap(plain(self.title))}\n{lines}" if self.title else lines

    def markdown(self) -> str:
        columns = [
            [escape(name), "---:" if numeric else "---", *(escape(cell.strip()) for cell in cells)]
            for name, numeric, cells in self.columns()
        ]
        return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def _sentences(lines: Sequence[str]) -> Part:
    """Make a paragraph of one line, or a list of several.

    In Markdown, an indented line is nested in the list.
    """
    if len(lines) == 1:
        return Part(terminal.wrap(plain(lines[0])), escape(lines[0].strip()))
    return Part(
        "\n".join(terminal.wrap(plain(line), hanging="  ") for line in lines),
        "\n".join(("  - " if line.startswith(" ") else "- ") + escape(line.strip()) for line in lines),
    )


def _joined(parts: list[Part], format: str) -> str:
    return "\n".join(f"{part.markdown if format == 'markdown' else part.text}\n" for part in parts)


@dataclass
class Document:
    """A report under construction. Each part is kept both for a terminal and as Markdown."""

    parts: list[Part] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)  # it stands last, where the eye ends
    next_step: str = ""
    next_command: str = ""  # it has the last line to itself, and is never wrapped, so that it can be pasted

    def heading(self, text: str, setting: str = "") -> None:
        lines = [terminal.wrap(plain(text)), *terminal.wrap_facts(plain(setting))]
        self.parts.append(Part("\n".join(lines), f"### {escape(text)}\n\n{escape(setting)}".rstrip()))

    def facts(self, line: str) -> None:
        """Add a line of facts, such as the CPU and the versions, with dots between them."""
        self.parts.append(Part("\n".join(terminal.wrap_facts(plain(line))), escape(line)))

    def say(self, *lines: str) -> None:
        if lines:
            self.parts.append(_sentences(lines))

    def table(self, table: Table, folded_as: str | None = None) -> None:
        if table.rows:
            shown = table.markdown()
            folded = f"<details><summary>{folded_as}</summary>\n\n{shown}\n\n</details>"
            self.parts.append(Part(table.text(), folded if folded_as else shown))

    def code(self, text: str, language: str) -> None:
        text = plain_lines(text.strip("\n").expandtabs(4))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        self.parts.append(Part(text, f"{fence}{language}\n{text}\n{fence}"))

    def render_body(self, format: str) -> str:
        return _joined(self.parts, format)

    def render_answer(self, format: str) -> str:
        lines = [*self.answer, self.next_step] if self.next_step else self.answer
        text = _joined([_sentences(lines)] if lines else [], format)
        return f"{text}  {plain(self.next_command)}\n" if self.next_command else text

    def render(self, format: str) -> str:
        return joined("\n", self.render_body(format), self.render_answer(format))
