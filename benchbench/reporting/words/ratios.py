"""Puts ratios and intervals into words, so that a reader never has to work out whether 0.33 is good."""

from ...common import units
from ...common.enums import Metric

UNCLEAR = "~"
AMOUNTS = {Metric.MEMORY: "memory", Metric.CPU: "CPU time"}  # these are more or less, not slower or faster
_CLOSE = 1.1  # an interval around 1 that reaches further leaves the question open


def factor(ratio: float) -> str:
    """Write a ratio as a factor of at least 1, so that both 3 and 1/3 give "3.0×"."""
    value = max(ratio, 1 / ratio)
    if value >= 9.95:
        return f"{float(units.digits(value)):,.0f}×"
    return f"{value:.1f}×" if value >= 1.995 else f"{value:.2f}".removesuffix("0") + "×"


def direction(speedup: float, metric: Metric = Metric.TIME) -> str:
    better, worse = ("less", "more") if metric in AMOUNTS else ("faster", "slower")
    return better if speedup > 1 else worse


def speedup_words(speedup: float, metric: Metric = Metric.TIME) -> str:
    return "same" if factor(speedup) == "1.0×" else f"{factor(speedup)} {direction(speedup, metric)}"


def briefly(speedup: float, low: float | None, high: float | None) -> str:
    """Format a speedup with one decimal, for a grid that has no room for two."""
    size = max(speedup, 1 / speedup)
    if _includes_one(low, high) and not is_close_to_one(low, high) and size < 1.995:
        return "unclear"
    is_shortened = not _includes_one(low, high) and 1.095 <= size < 1.995
    return f"{size:.1f}× {direction(speedup)}" if is_shortened else hedged(speedup, low, high)


def change_words(ratio: float, metric: Metric = Metric.TIME) -> str:
    """Put a ratio of new to old into words, such as "1.2× slower"."""
    return speedup_words(1 / ratio, metric)


def margin(middle: float | None, low: float | None, high: float | None) -> str:
    """Return how far a 95% interval reaches from its figure on the wider side, such as "±3%"."""
    if not (middle and low and high):
        return ""
    share = max(high / middle, middle / low) - 1
    if share > 9.99:
        return ">±999%"
    return f"±{share:.1%}" if share < 0.0995 else f"±{share:.0%}"


def _includes_one(low: float | None, high: float | None) -> bool:
    return low is None or high is None or low <= 1 <= high


def is_close_to_one(low: float | None, high: float | None) -> bool:
    return low is not None and high is not None and 1 / _CLOSE <= low <= 1 <= high <= _CLOSE


def hedged(speedup: float, low: float | None, high: float | None, metric: Metric = Metric.TIME) -> str:
    """Put a speedup into words, and mark it as unclear if its interval includes 1."""
    if not _includes_one(low, high):
        return speedup_words(speedup, metric)
    if is_close_to_one(low, high):
        return f"{UNCLEAR}same"
    words = speedup_words(speedup, metric)
    return "unclear" if words == "same" else UNCLEAR + words


def with_margin(figure: str, its_margin: str) -> str:
    """Join a figure and its margin, padded so that the figures of a column line up."""
    return f"{figure} {its_margin:<5}"


def change_with_margin(ratio: float | None, low: float | None, high: float | None, metric: Metric) -> str:
    """Format a ratio of new over old with its 95% interval, as in "1.2× slower ±3%"."""
    if ratio is None:
        return ""
    words = hedged(1 / ratio, 1 / high if high else None, 1 / low if low else None, metric)
    return with_margin(words, margin(ratio, low, high))
