"""Reads a scenario file as a TOML document, with clear messages for the usual mistakes."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit

from ..common import limits, units
from ..common.errors import BenchbenchError
from ..common.text import decoded, shorten

# tomllib takes quadratic time over a very long dotted key.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){50}""")
_HINTS = (
    ("^```", "Remove the Markdown fences."),
    ("[\u201c\u201d\u2018\u2019]", "Replace the curly quotes with straight ones."),
    ("[\u00a0\u200b\u2212\ufeff]", "It holds an invisible or typographic character; retype the line."),
    (r"=\s*(True|False|TRUE|FALSE|yes|no|on|off)\b", "Truth values are written true and false."),
    (r'"[^"]*\\[^"]*"', "Write paths with forward slashes, or in single quotes."),
    (r"\d,\d{3}\b", "Write large numbers as 10_000 or 1e4."),
    (r"=\s*\[?\s*[A-Za-z$]", "Text needs quotes."),
    (r"^\s*[\w-]+\s*:", "TOML writes key = value."),
)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limits.SCENARIO_BYTES + 1)
    except OSError as error:
        raise BenchbenchError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None
    if len(data) > limits.SCENARIO_BYTES:
        raise BenchbenchError(
            f"{path}: a scenario file may hold {units.size(limits.SCENARIO_BYTES)} at most. "
            'Move large values to a .npy file, and name it with file = "...".'
        )
    try:
        return decoded(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BenchbenchError(f"{path}: line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def leaves(value: Any, where: tuple[str, ...] = (), depth: int = 0) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield every scalar in a document, with the keys that lead to it."""
    if depth > limits.NESTING:
        raise RecursionError
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*where, key), depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, where, depth + 1)
    else:
        yield where, value


def parse(text: str, source: str) -> dict[str, Any]:
    try:
        if _DEEP_KEY.search(text):
            raise RecursionError
        document = tomllib.loads(text.rstrip("\x1a"))  # old Windows tools end a file with Ctrl-Z
        for where, value in leaves(document):
            if not isinstance(value, str | int | float):
                raise BenchbenchError(
                    f"{source}: {'.'.join(where)}: {value} was read as a date. Put it in quotes."
                )
            if isinstance(value, int) and abs(value) >= 2**64:
                raise BenchbenchError(f"{source}: {'.'.join(where)}: the number does not fit in 64 bits.")
    except RecursionError:
        raise BenchbenchError(
            f"{source}: it nests deeper than {limits.NESTING} levels. Flatten it."
        ) from None
    except ValueError as error:
        message = f"{source}: not valid TOML: {error}."
        if number := re.search(r"at line (\d+)", str(error)):
            line = shorten([*text.split("\n"), ""][int(number[1]) - 1].strip(), 100)
            hint = next((hint for sign, hint in _HINTS if re.search(sign, line)), "")
            message += f" The line is: {line}  {hint}".rstrip()
        raise BenchbenchError(message) from None
    return document


def to_toml(value: object) -> str:
    """Write one value on one line, with any table in it inline."""
    wrapper = tomlkit.inline_table()
    wrapper["value"] = value
    return tomlkit.item(wrapper.item("value")).as_string()


def to_key(name: str) -> str:
    return tomlkit.key(name).as_string()


def write(tables: dict[str, Any]) -> str:
    return tomlkit.dumps(tables)
