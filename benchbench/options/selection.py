"""Parses `--select`, which gives values for some axes."""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from ..common.axes import AxisValues, Dotted, Value, label
from ..common.errors import BenchbenchError

Selection = Mapping[str, Any] | Iterable[str] | str | None


def split_at_commas(text: str) -> list[str]:
    """Split text at the commas that are outside brackets and quotes."""
    items, depth, start = [], 0, 0
    for match in re.finditer(r"""(?<!\w)(?:"(?:\\.|[^"\\])*"|'[^']*')|[\[\]{},]""", text):
        if match[0] in ("[", "{"):
            depth += 1
        elif match[0] in ("]", "}"):
            depth -= 1
        elif match[0] == "," and depth == 0:
            items.append(text[start : match.start()])
            start = match.end()
    return [item.strip() for item in [*items, text[start:]]]


def _value(text: str, whole: str) -> Value:
    """Read one selected value as TOML does, or else as text."""
    if not text:
        raise BenchbenchError(f"--select {whole}: a value is missing. Write AXIS=V or AXIS=V,V.")
    if re.fullmatch(r"0\d\d", text):
        raise BenchbenchError(f"--select {whole}: commas separate values. Write 1000 or 1e3 for a thousand.")
    if re.fullmatch(r"[1-9]\d{0,2}\.000", text):
        return Dotted(text)
    try:
        value = tomllib.loads(f"v = {text}")["v"]
        json.dumps(value)  # a date is taken as text
    except (ValueError, TypeError, RecursionError):
        return text
    return value


def parse_selection(select: Selection) -> AxisValues:
    """Turn `["size=100,1e3"]` into `{"size": [100, 1000]}`. A mapping is taken as it is."""
    if select is None:
        return {}
    if isinstance(select, Mapping):
        return {
            axis: list(values) if isinstance(values, list | tuple | range) else [values]
            for axis, values in select.items()
        }
    chosen: AxisValues = {}
    for item in [select] if isinstance(select, str) else select:
        name, equals, values = item.partition("=")
        if not equals or not name.strip():
            raise BenchbenchError(f"--select {item}: write AXIS=V[,V...], such as size=100,1000.")
        chosen.setdefault(name.strip(), []).extend(_value(text, item) for text in split_at_commas(values))
    return chosen


def warnings(select: Selection) -> list[str]:
    """Warn of each list that may have been meant as one number, such as 1,000."""
    if select is None or isinstance(select, Mapping):
        return []
    items = [select] if isinstance(select, str) else select
    matches = (re.fullmatch(r"([^=]+)=\s*([1-9]\d?),([1-9][05]0)\s*", item) for item in items)
    return [
        f"--select {match[0]} is ambiguous. It is read as two values, {match[2]} and {match[3]}. "
        f"For one, write {match[1]}={match[2]}{match[3]}."
        for match in filter(None, matches)
    ]


def spell_selection(select: Selection) -> list[str]:
    """Spell each axis as it is typed after `--select`."""
    return [f"{axis}={','.join(map(label, values))}" for axis, values in parse_selection(select).items()]
