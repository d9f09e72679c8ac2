"""Quantities as people type and read them."""

import math
import re

from .errors import BenchbenchError

_DURATIONS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0}


def parse_fraction(option: str, value: str | float) -> float:
    """Read a share such as `5%` or `0.05`. A bare number from 1 up is refused, since it could mean either."""
    text = str(value).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise BenchbenchError(f"{option}: '{text}' is not a share of zero or more. Write it as 5% or 0.05.")
    if text.endswith("%"):
        return number / 100
    if number >= 1:
        raise BenchbenchError(f"{option}: '{text}' is ambiguous. Write {number:g}% or {number * 100:g}%.")
    return number


def parse_duration(text: object) -> float:
    """Read a time such as `20ms`, and return its seconds."""
    match = re.fullmatch(r"(\d+\.?\d*(?:e[-+]?\d{1,2})?|\.\d+)\s*(\D+)", str(text).strip().lower())
    if not match or match[2] not in _DURATIONS or not 0 < float(match[1]) < math.inf:
        raise ValueError(f'{text!r} is not a duration. Give a unit (ns, us, ms, s), such as "20ms"')
    return float(match[1]) * _DURATIONS[match[2]]


def digits(value: float) -> str:
    """Format a number with three significant digits, keeping trailing zeros, and with no exponent at everyday
    sizes.
    """
    rounded = float(f"{value:.3g}")
    if not 1e-4 <= abs(rounded) < 1e6:
        return f"{rounded:.3g}"
    return f"{rounded:.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


def rounded_up(value: float) -> float:
    """Round up to one significant digit, for advice that is only rough."""
    step = 10.0 ** math.floor(math.log10(max(value, 0.1)))
    return round(math.ceil(max(value, 0.1) / step) * step, 1)


def seconds(value: float) -> str:
    for unit in ("s", "ms", "µs"):
        if value >= 0.9995 * _DURATIONS[unit]:
            return f"{digits(value / _DURATIONS[unit])} {unit}"
    return f"{digits(value * 1e9)} ns"


def size(value: float) -> str:
    for power, unit in ((4, "TiB"), (3, "GiB"), (2, "MiB"), (1, "KiB")):
        if value >= 1024**power:
            return f"{digits(min(value, 10**300) / 1024**power)} {unit}"
    return f"{value:.0f} B"


def rate(value: float, unit: str) -> str:
    for power, prefix in ((12, "T"), (9, "G"), (6, "M"), (3, "k")):
        if value >= 0.9995 * 10**power:
            return f"{digits(value / 10**power)} {prefix}{unit}/s"
    return f"{digits(value)} {unit}/s"


def ulp(error: float) -> str:
    """Format an error in units in the last place, as "0.84 ULP", "104 ULP" or "5e+07 ULP"."""
    return f"{error:,.0f} ULP" if 10 <= error < 1e6 else f"{error:.2g} ULP"
