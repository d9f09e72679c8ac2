"""Checks and parsers for the values of options. Each takes the flag's name, for its message."""

import math
import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..common import limits, units
from ..common.errors import BenchbenchError

PathLike = str | os.PathLike[str]
Threads = int | str  # a count, or "all"

_MOST_CALLS = 10_000_000


class Shard(NamedTuple):
    number: int  # from 1
    total: int


def listed(value: Any) -> list[Any]:
    """Turn a caller's one value, or several, into a list."""
    if value is None:
        return []
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [value]


def comma_separated(value: object) -> str:
    return ",".join(map(str, listed(value)))


def _check_count(flag: str, value: int, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= _MOST_CALLS:
        raise BenchbenchError(
            f"{flag}: {value} is not a usable count. Give a whole number from {least} to {_MOST_CALLS}."
        )


def check_count(flag: str, value: int) -> None:
    _check_count(flag, value, least=0)


def check_positive_count(flag: str, value: int) -> None:
    _check_count(flag, value, least=1)


def check_seconds(flag: str, value: float) -> None:
    if not 0 < value < math.inf:
        raise BenchbenchError(f"{flag}: {value} is not a usable time. Give seconds above 0, such as 2.5.")


def check_path(flag: str, value: object) -> None:
    if not isinstance(value, str | os.PathLike):
        raise BenchbenchError(f"{flag} takes the path of a file. Give values by name with --input.")


def parse_threads(flag: str, value: Threads | Iterable[Threads] | None) -> list[Threads]:
    counts: list[Threads] = []
    for item in (part.strip().lower() for whole in listed(value) for part in str(whole).split(",")):
        if item == "all":
            counts.append(item)
        elif re.fullmatch("[0-9]{1,5}", item) and 1 <= int(item) <= limits.THREADS:
            counts.append(int(item))
        else:
            raise BenchbenchError(
                f"{flag}: '{item}' is not a thread count. Write 'all', a number from 1 up, "
                "or several, as in 1,2,4."
            )
    return counts


def parse_callers(flag: str, value: int | str | Iterable[int] | None) -> list[int]:
    items = [part.strip() for whole in listed(value) for part in str(whole).split(",")]
    for item in items:
        if not re.fullmatch("[0-9]{1,5}", item) or not 1 <= int(item) <= limits.CALLERS:
            raise BenchbenchError(
                f"{flag}: '{item}' is not a usable number of callers. Write one from 1 to {limits.CALLERS}, "
                "or several, as in 1,2,4."
            )
    return list(dict.fromkeys(map(int, items)))


def parse_cache(flag: str, value: str | Iterable[str] | None) -> list[str]:
    states = [part.strip().lower() for whole in listed(value) for part in str(whole).split(",")]
    for state in states:
        if state not in ("warm", "cold"):
            raise BenchbenchError(
                f"{flag}: '{state}' is no state of the cache. Write warm, cold or warm,cold."
            )
    return list(dict.fromkeys(states))


def parse_duration(flag: str, value: str) -> float:
    try:
        return units.parse_duration(value)
    except ValueError as error:
        raise BenchbenchError(f"{flag}: {error}.") from None


def parse_cpus(flag: str, value: str | Iterable[int]) -> list[int]:
    text = comma_separated(value)
    cpus: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,4})(?:-(\d{1,4}))?\s*", part)
        ends = [int(end) for end in match.groups() if end] if match else []
        if not ends or ends[-1] < ends[0]:
            raise BenchbenchError(f"{flag}: '{text}' is not a list of CPUs. Write one such as 0-3,8.")
        cpus += range(ends[0], ends[-1] + 1)
    return list(dict.fromkeys(cpus))


def parse_shard(flag: str, value: str) -> Shard:
    match = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", value)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BenchbenchError(f"{flag}: '{value}' is not K/N with K from 1 to N. Write one such as 1/4.")
    return Shard(int(match[1]), int(match[2]))
