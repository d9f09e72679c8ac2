"""Parses `--input`, which gives values for some of a model's inputs."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from ..common import hiding, limits
from ..common.errors import BenchbenchError
from ..common.text import shorten
from .selection import split_at_commas

Inputs = Mapping[str, Any] | Iterable[str] | str | None
Table = dict[str, Any]  # as under [inputs.NAME]

_FILES = (".npy", ".npz", ".pb", ".csv", ".tsv", ".parquet")


def _literal(text: str, depth: int = 0) -> Any:
    """Parse a value or a nested list.

    Its items stay text, since only the model knows whether 007 is a number.
    """
    if depth > limits.RANK or text.startswith("[") != text.endswith("]"):
        raise ValueError
    if text.startswith("["):
        return [_literal(item, depth + 1) for item in split_at_commas(text[1:-1]) if item]
    if len(text) > 1 and text[0] == text[-1] == '"':
        return json.loads(text)
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == "'" else text


def _table(name: str, value: Any) -> Table:
    if isinstance(value, os.PathLike) or (isinstance(value, str) and value.lower().endswith(_FILES)):
        return {"file": os.path.abspath(os.path.expanduser(value))}
    if hasattr(value, "tolist"):
        value = value.tolist()
    elif isinstance(value, str) and value.strip().startswith(("[", '"')):
        try:
            value = _literal(value.strip())
        except ValueError:
            raise BenchbenchError(
                f"--input {name}={shorten(value, 60)}: its brackets or quotes do not match. Write a list as "
                "[1,2,3], and put text that starts with a bracket in double quotes."
            ) from None
    return {"values" if isinstance(value, list | tuple | dict) else "fill": value}


def _pairs(inputs: Inputs) -> list[tuple[str, Any]]:
    if inputs is None:
        return []
    if isinstance(inputs, Mapping):
        return list(inputs.items())
    pairs = []
    for item in [inputs] if isinstance(inputs, str) else inputs:
        name, equals, value = item.partition("=")
        if not equals or not name.strip():
            raise BenchbenchError(
                f"--input {item}: write NAME=VALUE. A file of several inputs goes with --inputs."
            )
        pairs.append((name.strip(), hiding.restored(f"--input {name}", value)))
    return pairs


def parse_inputs(inputs: Inputs) -> dict[str, Table]:
    """Turn `["steps=100"]` or `{"steps": 100}` into a table for each input."""
    tables: dict[str, Table] = {}
    for name, value in _pairs(inputs):
        if name in tables:
            raise BenchbenchError(f"--input {name} is given twice. Keep one.")
        tables[name] = _table(name, value)
    return tables


def spell_inputs(inputs: Inputs) -> list[str]:
    """Spell each input as it is typed after `--input`."""

    def spell(value: Any) -> str:
        if isinstance(value, str | os.PathLike):
            return os.fspath(value)
        return json.dumps(value.tolist() if hasattr(value, "tolist") else value, separators=(",", ":"))

    return [f"{name}={spell(value)}" for name, value in _pairs(inputs)]
