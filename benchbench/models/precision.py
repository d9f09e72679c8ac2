"""Computes a formula in float64, or beyond that for the truth of a float64 kernel."""

import functools
import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

_NAMES = (
    *("sqrt", "exp", "expm1", "log", "log1p", "power", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
_BITS = 113  # as in a quadruple float
_TINY = 2.0**-14  # below this, two terms of erf's series give all the digits of a float64
_FLAT = 28.0  # beyond this, erf and erfc are constant in float64


class Truth(NamedTuple):
    """An exact result, as the nearest float64 and what that leaves out."""

    value: np.ndarray
    remainder: np.ndarray | float = 0.0  # as a share of the value, since it may be too small for a float64


def _error_function(x: np.ndarray, is_complement: bool) -> np.ndarray:
    """Compute erf or erfc. numpy has neither, and Python's is called only where no short form holds."""
    x = np.asarray(x)
    short = np.where(np.abs(x) < _TINY, 2 / math.sqrt(math.pi) * x * (1 - x * x / 3), np.sign(x))
    found = np.asarray(1 - short if is_complement else short)
    is_needed = (np.abs(x) >= _TINY) & (np.abs(x) < _FLAT)
    found[is_needed] = np.fromiter(
        map(math.erfc if is_complement else math.erf, x[is_needed].tolist()), float
    )
    return found


def _numpy(kind: type[np.floating[Any]]) -> SimpleNamespace:
    return SimpleNamespace(**{name: getattr(np, name) for name in _NAMES}, pi=np.acos(kind(-1)), two=kind(2))


_FLOAT64, _EXTENDED = _numpy(np.float64), _numpy(np.longdouble)
_FLOAT64.erf = functools.partial(_error_function, is_complement=False)
_FLOAT64.erfc = functools.partial(_error_function, is_complement=True)


@np.errstate(all="ignore")
def in_float64(formula: Callable[..., Any], operands: Sequence[np.ndarray | None]) -> np.ndarray:
    wide = (None if operand is None else operand.astype(np.float64) for operand in operands)
    return np.asarray(formula(_FLOAT64, *wide), np.float64)


def has_a_quick_truth(formula: Callable[..., Any], operand_count: int) -> bool:
    """Tell whether numpy has this formula's functions in a type that is wider than float64."""
    try:
        with np.errstate(all="ignore"):
            formula(_EXTENDED, *[np.ones(1, np.longdouble)] * operand_count)
    except AttributeError:
        return False
    return bool(np.finfo(np.longdouble).nmant > np.finfo(np.float64).nmant)


def _by_mpmath(
    formula: Callable[..., Any], operands: Sequence[np.ndarray | None], rough: np.ndarray
) -> Truth:
    """Refine the results that are ordinary numbers. mpmath has other rules than IEEE for the rest."""
    import mpmath

    given = [None if operand is None else np.broadcast_to(operand, rough.shape) for operand in operands]
    is_ordinary = np.isfinite(rough) & (rough != 0)
    for operand in given:
        is_ordinary &= operand is None or np.isfinite(operand)
    value, remainder = rough.copy(), np.zeros_like(rough)
    with mpmath.workprec(_BITS):
        functions = {
            name: np.frompyfunc(getattr(mpmath, name), 2 if name == "power" else 1, 1)
            for name in (*_NAMES, "erf")
        }
        erfc = np.frompyfunc(lambda x: mpmath.erfc(max(x, -_FLAT)), 1, 1)
        namespace = SimpleNamespace(**functions, erfc=erfc, pi=+mpmath.pi, two=mpmath.mpf(2))
        to_mpf = np.frompyfunc(mpmath.mpf, 1, 1)
        exact = formula(
            namespace, *(None if x is None else to_mpf(x[is_ordinary].astype(np.float64)) for x in given)
        )
        value[is_ordinary] = exact.astype(np.float64)
        remainder[is_ordinary] = (exact / value[is_ordinary].astype(object) - 1).astype(np.float64)
    return Truth(value, remainder)


@np.errstate(all="ignore")
def beyond_float64(formula: Callable[..., Any], operands: Sequence[np.ndarray | None]) -> Truth:
    """Compute in the C library's long double where that is wider, and otherwise with mpmath."""
    if not has_a_quick_truth(formula, len(operands)):
        return _by_mpmath(formula, operands, in_float64(formula, operands))
    exact = formula(_EXTENDED, *(None if x is None else x.astype(np.longdouble) for x in operands))
    value = exact.astype(np.float64)
    return Truth(value, ((exact - value) / value).astype(np.float64))
