"""Defines the base of a scenario file's tables, and types that take values as people write them.

`Any` is what TOML gave.
"""

import contextlib
import math
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from . import limits
from .dtypes import DTYPES, dtype_name
from .errors import suggest
from .units import parse_duration


def whole_number(value: Any) -> int:
    """Read a whole number such as 100, 1e2 or "100". A fraction or a truth value is refused, not rounded."""
    number = value
    if isinstance(value, str):
        if re.fullmatch(r"\s*\d+([.,]\d{3})+\s*", value):
            raise ValueError(f"{value!r} is ambiguous. Write the number without separators, or as 1_000")
        try:
            number = float(value)
        except ValueError:
            number = None
    if isinstance(number, float) and number.is_integer():
        number = int(number)
    if isinstance(number, bool) or not isinstance(number, int):
        raise ValueError(f"{value!r} is not a whole number. Write one such as 100, 10_000 or 1e6")
    if abs(number) >= 2**63:
        raise ValueError("the number is too large for ONNX's 64-bit integers")
    return number


def element_type(value: Any) -> str:
    if isinstance(value, str) and (name := dtype_name(value)):
        return name
    raise ValueError(f"unknown dtype {value!r}. {suggest(str(value), DTYPES)}")


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _number(value: Any) -> Any:
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            return float(value)
    if isinstance(value, bool) or not isinstance(value, int | float) or 1e308 < abs(value) < math.inf:
        raise ValueError(f"{value!r} is not a number. Write one such as 0.5 or 1e-5")
    return value


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _threads(value: Any) -> int | str:
    if lower_case(value) == "all":
        return "all"
    with contextlib.suppress(ValueError):
        if 1 <= (number := whole_number(value)) <= limits.THREADS:
            return number
    raise ValueError(f'{value!r} is not a thread count. Write "all", or a number from 1 to {limits.THREADS}')


def _pair(value: list[float]) -> list[float]:
    if len(value) != 2 or not all(math.isfinite(item) for item in value):
        raise ValueError(f"give two finite numbers, such as [0, 1], not {value}")
    return value


def _path(value: str) -> str:
    if "\0" in value or not value.strip():
        raise ValueError("this is not a path")
    return value.strip()


def _duration(value: Any) -> Any:
    parse_duration(value)
    return value


Whole = Annotated[int, BeforeValidator(whole_number)]
Size = Annotated[int, Field(ge=0), BeforeValidator(whole_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(whole_number)]
Rotate = Annotated[int, Field(ge=1, le=limits.ROTATE), BeforeValidator(whole_number)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_number)]
Pair = Annotated[list[Annotated[float, BeforeValidator(_number)]], AfterValidator(_pair)]
DType = Annotated[
    str,
    BeforeValidator(element_type),
    Field(json_schema_extra={"examples": list(DTYPES)}),
]
Shape = Annotated[list[Size], Field(max_length=limits.RANK), BeforeValidator(as_list)]
Values = Annotated[list[Any], Field(min_length=1), BeforeValidator(as_list)]
PathText = Annotated[str, AfterValidator(_path)]
Name = Annotated[str, AfterValidator(str.strip)]
Duration = Annotated[str, BeforeValidator(_duration)]
Threads = Annotated[int | Literal["all"], BeforeValidator(_threads)]


class ScenarioTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(cls.model_fields)

    @model_validator(mode="before")
    @classmethod
    def _has_no_other_keys(cls, data: Any) -> Any:
        known = cls.known_keys()
        if isinstance(data, dict) and (unknown := [key for key in data if key not in known]):
            raise ValueError(f"unknown key '{unknown[0]}'. {suggest(unknown[0], known)}")
        return data

    def given(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if key in self.model_fields_set]
