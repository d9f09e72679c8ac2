"""Axis values, and the names that cases take from them."""

import json
import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from .errors import BenchbenchError

Axes = Mapping[str, Any]
Selection = Mapping[str, Any] | Iterable[str] | str | None

_DTYPES = (
    "float32 float fp32 f32 single|float64 double fp64 f64|float16 half fp16 f16|bfloat16 bf16|"
    "int8 i8|int16 i16|int32 i32|int64 i64 long|uint8 u8|uint16 u16|uint32 u32|uint64 u64|bool boolean|"
    "string str|complex64|complex128|float8_e4m3fn e4m3fn|float8_e4m3fnuz|float8_e5m2 e5m2|float8_e5m2fnuz|"
    "float8_e8m0fnu float8e8m0|float4_e2m1fn float4e2m1|float6_e2m3fn float6e2m3|float6_e3m2fn float6e3m2|"
    "int4 i4|uint4 u4|int2|uint2"
)
# Every accepted spelling, lower case and without underscores -> the element type's name.
DTYPES = {alias.replace("_", ""): names.split()[0] for names in _DTYPES.split("|") for alias in names.split()}


def dtype_name(text: str) -> str | None:
    bare = re.sub(r"^(np|numpy|torch|ml_dtypes|tensorproto)\.|[_\s]", "", text.strip().lower())
    return DTYPES.get(bare)


def canonical(value: Any) -> Any:
    """The one form of a value that JSON can hold: 1e6 and 1_000_000 are the same point."""
    if isinstance(value, float):
        if not math.isfinite(value):
            return str(value)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, list | tuple):
        return [canonical(item) for item in value]
    if isinstance(value, Mapping):
        return {key: canonical(item) for key, item in value.items()}
    return value


def label(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{','.join(map(label, value))}]"
    if isinstance(value, Mapping):
        return "+".join(f"{k}{'' if isinstance(v, list) else ':'}{label(v)}" for k, v in value.items())
    return str(value)


def case_name(axes: Axes) -> str:
    return ",".join(f"{name}={label(value)}" for name, value in axes.items()) or "default"


def point(axes: Axes) -> str:
    """What identifies a case, whatever the order of its axes."""
    return json.dumps(sorted((name, label(value)) for name, value in axes.items()))


def spellings(value: Any) -> set[str]:
    """Labels under which `value` may have been recorded."""
    text = label(canonical(value))
    return {text, dtype_name(text) or text}


def matches(axes: Axes, wanted: Mapping[str, list[Any]]) -> bool:
    return all(
        name in axes and any(label(axes[name]) in spellings(value) for value in values)
        for name, values in wanted.items()
    )


def _split(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    items, depth, start = [], 0, 0
    for at, char in enumerate(text):
        depth += (char in "[{") - (char in "]}")
        if char == "," and depth == 0:
            items.append(text[start:at])
            start = at + 1
    return [item.strip() for item in [*items, text[start:]]]


def _value(text: str, whole: str) -> Any:
    if not text:
        raise BenchbenchError(f"--select {whole}: a value is missing. Write AXIS=V or AXIS=V,V.")
    if re.fullmatch(r"0\d\d", text):
        raise BenchbenchError(f"--select {whole}: commas separate values. Write 1000 or 1e3 for a thousand.")
    try:
        value = tomllib.loads(f"v = {text}")["v"]
        json.dumps(value)
    except (ValueError, TypeError, RecursionError):
        return text
    return value


def parse_selection(select: Selection) -> dict[str, list[Any]]:
    """`["size=100,1e3"]` or `{"size": [100, 1000]}`, as the latter."""
    if isinstance(select, Mapping):
        return {k: list(v) if isinstance(v, list | tuple | range) else [v] for k, v in select.items()}
    chosen: dict[str, list[Any]] = {}
    for item in [select] if isinstance(select, str) else select or ():
        name, equals, values = item.partition("=")
        if not equals or not name.strip():
            raise BenchbenchError(f"--select {item}: write AXIS=V[,V...], such as size=100,1000.")
        chosen.setdefault(name.strip(), []).extend(_value(text, item) for text in _split(values))
    return chosen
