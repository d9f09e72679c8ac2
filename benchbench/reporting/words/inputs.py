"""Describes the inputs that benchbench made up because the user gave none."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable

from ...analysis.estimates import Estimate
from ...common.axes import label
from ...results.process_run import MadeUp

_FEW = 3  # inputs whose names differ only in a number, such as a decoder's layers. More share a line


def _range(texts: Iterable[str]) -> str:
    """Return values that differ from case to case as "a or b", or as "first to last" if there are more than
    two.
    """
    distinct = list(dict.fromkeys(texts))
    return " or ".join(distinct) if len(distinct) <= 2 else f"{distinct[0]} to {distinct[-1]}"


def _fed(records: list[MadeUp]) -> str:
    """Describe what one input was given, across all its cases."""
    shapes = _range(label(record["shape"]) for record in records)
    text = f"{_range(record['dtype'] for record in records)}{shapes if shapes != '[]' else ''}"
    text += f", {_range(record['fed'] for record in records)}"
    if guessed := next((record for record in reversed(records) if record["decides"]), None):
        return f"{text}. Guessed, and it sets {guessed['decides']}: --input {shlex.quote(guessed['flag'])}"
    return text


def lines(records: Iterable[MadeUp], scenario: str | None = None) -> list[str]:
    """Return a heading and a line for each input that was made up, or nothing if there is none."""
    by_name: dict[str, list[MadeUp]] = defaultdict(list)
    for record in records:
        by_name[record["name"]].append(record)
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, of_input in by_name.items():
        alike[re.sub(r"\d+", "N", name), _fed(of_input)].append(name)
    found = []
    for (_, fed), names in alike.items():
        shown = names if len(names) <= _FEW else [f"{names[0]} to {names[-1]}"]
        found += [f"  {name}: {fed}" for name in shown]
    whose = f" of {scenario}" if scenario else ""
    return [f"Made-up inputs{whose} (give real ones with --input or --inputs):", *found] if found else []


def made_up_lines(estimates: list[Estimate]) -> list[str]:
    cases = {row.case: row.measurement.head for row in estimates if row.measurement.head.work.made_up}
    return lines(record for head in cases.values() for record in head.work.made_up)
