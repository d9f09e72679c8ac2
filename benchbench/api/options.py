"""Checks on the options that several calls share. Messages use the command line's names."""

import math
import os
import re
from collections.abc import Iterable
from typing import Any

from .. import limits
from ..errors import BenchbenchError

PathLike = str | os.PathLike[str]


def listed(value: Any) -> list[Any]:
    """One value or several, as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def at_least(option: str, value: int | None, least: int) -> int | None:
    if value is not None and (
        isinstance(value, bool) or not isinstance(value, int) or not least <= value <= 10**7
    ):
        raise BenchbenchError(
            f"{option}: {value} is not a usable count. Give a whole number from {least} to 10000000."
        )
    return value


def seconds(option: str, value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise BenchbenchError(f"{option}: {value} is not a usable time. Give seconds above 0, such as 2.5.")
    return value


def thread_counts(value: int | str | Iterable[int | str] | None) -> list[int | str]:
    counts: list[int | str] = []
    for item in (part.strip().lower() for whole in listed(value) for part in str(whole).split(",")):
        if item != "all" and not (re.fullmatch("[0-9]{1,5}", item) and 1 <= int(item) <= limits.THREADS):
            raise BenchbenchError(
                f"--threads: '{item}' is not a thread count. Write 'all', a number from 1 up, "
                "or several, as in 1,2,4."
            )
        counts.append(item if item == "all" else int(item))
    return counts


def shard(value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    match = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", value)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BenchbenchError(f"--shard: '{value}' is not K/N with K from 1 to N. Write one such as 1/4.")
    return int(match[1]), int(match[2])


def tier(quick: bool, big: bool | None) -> str | None:
    if quick or os.environ.get("UNITTEST_GOING", "").lower() in ("1", "true"):
        return "quick"
    if big is None and (os.cpu_count() or 1) > 64:
        import psutil

        big = (psutil.cpu_count(logical=False) or 1) > 64
    return "big" if big else None
