"""Users' text made safe to print, to share and to use as a file name."""

import getpass
import hashlib
import io
import os
import re
import shlex
from collections.abc import Callable, Iterable
from typing import Any

import webencodings

_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PATH = re.compile(r"(?<![\w.:/\\)\]~-])(?:~|[A-Za-z]:)?(?:[/\\][^\s/\\'\":,;()<>]+){2,}")
_CREDENTIALS = re.compile(r"(?<=://)[^/\s@]+@")


def plain(text: object) -> str:
    """Make text one line, with its control characters spelled out so that they cannot drive a terminal."""
    return _HIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def plain_lines(text: object) -> str:
    return "\n".join(plain(line) for line in str(text).split("\n"))


def sentence(text: object) -> str:
    """End a text with a full stop, unless it has one or is a question."""
    return str(text) if str(text).endswith((".", "?")) else f"{text}."


def joined(separator: str, *parts: str | None) -> str:
    """Join those of the parts that are not empty."""
    return separator.join(part for part in parts if part)


def shorten(text: str, limit: int) -> str:
    """Cut text down to `limit` characters. Both ends are kept, since long names often differ at the end."""
    if len(text) <= limit:
        return text
    tail = (limit - 1) // 2
    return f"{text[: limit - 1 - tail]}…{text[-tail:]}"


def listing(names: Iterable[object], limit: int = 4) -> str:
    items = [str(name) for name in names]
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return "; ".join(items[:limit]) + more


def in_a_sentence(names: Iterable[str]) -> str:
    *others, last = names
    return joined(" and ", ", ".join(others), last)


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}es" if noun.endswith("s") else f"{number:,} {noun}s"


def in_all(cases: int) -> str:
    return "in both cases" if cases == 2 else f"in all {cases:,} cases"


def file_name(*parts: str) -> str:
    """Return a file name that depends only on `parts`, stays in its folder, and differs when they differ.

    Parts are joined by a dot, which no part keeps. A digest is added whenever something is lost, which
    includes letter case, since some file systems ignore it.
    """
    safe = [re.sub(r"[^A-Za-z0-9_=,+-]", "_", part) for part in parts]
    name = ".".join(safe)
    if safe == list(parts) and all(parts) and len(name) <= 100 and name == name.lower() and name[0] != "-":
        return name
    digest = hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:8]
    return f"{name[:100].lstrip('-.')}~{digest}"


def without_home(text: str) -> str:
    """Remove the home folder from a text, and the user's name from any path or address in it."""
    home = os.path.expanduser("~")
    if len(home) > 1:
        text = re.sub(rf"(?<![\w.]){re.escape(home)}(?![\w.-])", "~", text)
    try:
        user = re.escape(getpass.getuser())
    except (KeyError, OSError):
        return _CREDENTIALS.sub("", text)
    text = re.sub(rf"(?<=[/\\-]){user}(?=[/\\])|(?<=[/\\]){user}(?![\w.-])", "USER", text)
    return _CREDENTIALS.sub("", text)


def in_every_text(change: Callable[[str], str], value: Any) -> Any:
    """Apply `change` to every text and every key in a JSON value."""
    if isinstance(value, dict):
        return {change(key): in_every_text(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [in_every_text(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def without_paths(text: str) -> str:
    """Cut each absolute path in a text down to its last name, which makes the text fit for a results file."""
    return _PATH.sub(lambda match: re.split(r"[/\\]", match[0])[-1], without_home(text))


def without_folders(command: str) -> str:
    """Cut every path in a command down to its last name, for a report that goes to a bug tracker."""
    return shlex.join(re.sub(r"[^=,@]*[/\\](?=[^|])", "", word) for word in shlex.split(command))


def decoded(data: bytes) -> str:
    """Decode a text file as UTF-8, or as its byte-order mark says.

    Every line then ends in a plain newline.
    """
    return io.StringIO(webencodings.decode(data, "utf-8", errors="strict")[0], newline=None).read()
