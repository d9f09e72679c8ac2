"""Defines the elementwise operators as mathematical functions, which can be computed in any precision."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Formula = Callable[..., Any]  # takes a namespace like numpy's, then the operands, then the attributes by name


@dataclass(frozen=True)
class MathFunction:
    formula: Formula
    low: float = -math.inf  # it takes no value outside these two
    high: float = math.inf
    attributes: Mapping[str, object] = field(default_factory=dict)  # that the formula takes, with defaults
    is_exact: bool = False  # it never rounds


def _sigmoid(m: Any, x: Any) -> Any:
    small = m.exp(-abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


def _softplus(m: Any, x: Any) -> Any:
    return np.where(x > 0, x, 0) + m.log1p(m.exp(-abs(x)))


def _gelu(m: Any, x: Any, approximate: bytes) -> Any:
    if approximate == b"tanh":
        return x * _sigmoid(m, m.sqrt(8 / m.pi) * (x + 44715 * x * x * x / 1000000))
    return x * m.erfc(-x / m.sqrt(m.two)) / 2


def _selu(m: Any, x: Any, alpha: float, gamma: float) -> Any:
    return gamma * np.where(x > 0, x, alpha * m.expm1(np.where(x > 0, 0, x)))


def _clip(_: Any, x: Any, low: Any = None, high: Any = None, *, min: float, max: float) -> Any:
    return np.minimum(np.maximum(x, min if low is None else low), max if high is None else high)


def _named(name: str, low: float = -math.inf, high: float = math.inf) -> MathFunction:
    return MathFunction(lambda m, *operands: getattr(m, name)(*operands), low, high)


def _exact(function: Callable[..., Any], low: float = -math.inf, **attributes: object) -> MathFunction:
    return MathFunction(
        lambda _, *x, **given: function(*x, **given), low, attributes=attributes, is_exact=True
    )


def _single(number: float) -> float:
    """Round a default to float32, as an attribute is stored."""
    return float(np.float32(number))


FUNCTIONS = {
    "Abs": _exact(np.abs, low=0),
    "Neg": _exact(np.negative),
    "Sign": _exact(np.sign),
    "Floor": _exact(np.floor),
    "Ceil": _exact(np.ceil),
    "Round": _exact(np.rint),
    "Identity": _exact(np.positive),
    "Relu": _exact(lambda x: np.maximum(x, 0), low=0),
    "ThresholdedRelu": _exact(lambda x, alpha: np.where(x > alpha, x, 0), alpha=1.0),
    "Max": _exact(lambda *x: np.max(np.broadcast_arrays(*x), axis=0)),
    "Min": _exact(lambda *x: np.min(np.broadcast_arrays(*x), axis=0)),
    "Mod": _exact(np.fmod),
    "Where": _exact(np.where),
    "Clip": MathFunction(_clip, attributes={"min": -math.inf, "max": math.inf}, is_exact=True),
    "Cast": MathFunction(lambda _, x: x),
    "Add": MathFunction(lambda _, a, b: a + b),
    "Sub": MathFunction(lambda _, a, b: a - b),
    "Mul": MathFunction(lambda _, a, b: a * b),
    "Div": MathFunction(lambda _, a, b: a / b),
    "Sum": MathFunction(lambda _, *x: sum(x)),
    "Mean": MathFunction(lambda _, *x: sum(x) / len(x)),
    "Reciprocal": MathFunction(lambda _, x: 1 / x),
    "Pow": _named("power"),
    "Sqrt": _named("sqrt", low=0),
    "Exp": _named("exp", low=0),
    "Log": _named("log"),
    "Erf": _named("erf", -1, 1),
    "Sin": _named("sin", -1, 1),
    "Cos": _named("cos", -1, 1),
    "Tan": _named("tan"),
    "Asin": _named("asin", -math.pi / 2, math.pi / 2),
    "Acos": _named("acos", 0, math.pi),
    "Atan": _named("atan", -math.pi / 2, math.pi / 2),
    "Sinh": _named("sinh"),
    "Cosh": _named("cosh", low=1),
    "Tanh": _named("tanh", -1, 1),
    "Asinh": _named("asinh"),
    "Acosh": _named("acosh", low=0),
    "Atanh": _named("atanh"),
    "Sigmoid": MathFunction(_sigmoid, 0, 1),
    "Softplus": MathFunction(_softplus, low=0),
    "Softsign": MathFunction(lambda _, x: x / (1 + abs(x)), -1, 1),
    "Mish": MathFunction(lambda m, x: x * m.tanh(_softplus(m, x))),
    "Gelu": MathFunction(_gelu, attributes={"approximate": b"none"}),
    "FastGelu": MathFunction(lambda m, x, bias=0: _gelu(m, x + bias, b"tanh")),
    "BiasGelu": MathFunction(lambda m, x, bias: _gelu(m, x + bias, b"none")),
    "Swish": MathFunction(lambda m, x, alpha: x * _sigmoid(m, alpha * x), attributes={"alpha": 1.0}),
    "QuickGelu": MathFunction(
        lambda m, x, alpha: x * _sigmoid(m, alpha * x), attributes={"alpha": _single(1.702)}
    ),
    "Elu": MathFunction(lambda m, x, alpha: _selu(m, x, alpha, 1), attributes={"alpha": 1.0}),
    "Celu": MathFunction(lambda m, x, alpha: _selu(m, x / alpha, 1, alpha), attributes={"alpha": 1.0}),
    "Selu": MathFunction(_selu, attributes={"alpha": _single(1.6732632), "gamma": _single(1.050701)}),
    "PRelu": MathFunction(lambda _, x, slope: np.where(x < 0, slope * x, x)),
    "LeakyRelu": MathFunction(
        lambda _, x, alpha: np.where(x < 0, alpha * x, x), attributes={"alpha": _single(0.01)}
    ),
    "HardSwish": MathFunction(lambda _, x: x * (np.clip(x + 3, 0, 6) / 6)),
    "HardSigmoid": MathFunction(
        lambda _, x, alpha, beta: np.clip(alpha * x + beta, 0, 1), 0, 1, {"alpha": _single(0.2), "beta": 0.5}
    ),
    "Shrink": MathFunction(
        lambda _, x, bias, lambd: np.where(abs(x) > lambd, x - np.where(x < 0, -bias, bias), 0),
        attributes={"bias": 0.0, "lambd": 0.5},
    ),
}

# The usual formulas of these operators subtract numbers near 1, so a small result has the rounding of 1.
THROUGH_ONE = {
    *("Sigmoid", "Softplus", "Mish", "Gelu", "FastGelu", "BiasGelu", "QuickGelu", "Swish", "Erf"),
    *("Elu", "Celu", "Selu", "HardSigmoid", "HardSwish", "Tanh", "Sinh", "Asinh", "Acosh", "Atanh"),
    *("LogSoftmax", "ReduceLogSum", "ReduceLogSumExp", "SoftmaxCrossEntropyLoss", "LSTM", "GRU", "RNN"),
    *("BlackmanWindow", "HammingWindow", "HannWindow", "AffineGrid"),
    *("LinearClassifier", "SVMClassifier", "TreeEnsembleClassifier"),
}
