"""Writes the sentences on a model's layers: what other kernels would gain, and where its time goes."""

from collections import Counter

from ...analysis.cases import head_of
from ...analysis.estimates import Estimate
from ...analysis.layers import LayeredModel, model_axes
from ...analysis.measurements import Measurement
from ...common import units
from ...common.axes import case_name
from ...common.enums import Status
from ...common.text import count, in_a_sentence

_NOTABLE_SHARE = 0.01  # of the model's time. OpenVINO narrows even the int64 indices of a float32 model
_MOST_OPERATORS = 2  # that a sentence names


def _models(estimates: list[Estimate]) -> list[LayeredModel]:
    return list(dict.fromkeys(row.layered_model for row in estimates if row.layered_model))


def _of_case(model: LayeredModel, models: list[LayeredModel], line: str) -> str:
    """Start a sentence with its model's axes, if there are several models."""
    return f"{case_name(model_axes(head_of(model.whole).axes))}: {line}" if len(models) > 1 else line


def _nodes(layers: list[Measurement]) -> str:
    """Count the nodes of some layers, as in "36 MatMuls"."""
    counts = Counter[str]()
    for layer in layers:
        counts[str(layer.head.axes["op"])] += layer.head.work.layer_count or 1
    if len(counts) > _MOST_OPERATORS:
        return count(counts.total(), "node")
    return in_a_sentence(
        count(number, f"{op} node" if op.endswith(("s", "x", "h")) else op) for op, number in counts.items()
    )


def _rivals(model: LayeredModel) -> list[str]:
    return [
        runtime for runtime, row in model.whole.items() if runtime != model.baseline and not row.head.serves
    ]


def _estimate(model: LayeredModel, runtime: str) -> str | None:
    if not (found := model.estimate(runtime)):
        return None
    condition = ""
    if any(layer.outcome.status == Status.MISMATCH for layer in found.layers):
        condition = ", but with wrong outputs"
    elif found.narrowed_share >= _NOTABLE_SHARE:
        condition = ", but in a narrower type"
    time, before = map(units.seconds, (found.seconds, model.whole[model.baseline].time.interval.value))
    nodes = _nodes(found.layers)
    return (
        f"With {runtime} for its {nodes}, the model would take about {time} in place of {before}{condition}"
    )


def _gain(model: LayeredModel, runtime: str) -> str | None:
    if not (found := model.estimate(runtime)):
        return None
    ends = " to ".join(map(units.seconds, filter(None, (found.low_s, found.high_s))))
    line = f"{_estimate(model, runtime)} (an estimate: {ends or 'too few samples for an interval'})."
    if found.is_unclear:
        line += " That may be no real difference."
    if (own := model.whole.get(runtime)) and own.is_timed:
        line += f" {runtime} itself runs the whole model in {units.seconds(own.time.interval.value)}."
    return line


def _heaviest(model: LayeredModel) -> str | None:
    if not (shares := model.operator_shares()):
        return None
    op, share = max(shares.items(), key=lambda item: item[1])
    whole_s = model.whole[model.baseline].time.interval.value
    return f"{op} takes about {share:.0%} of the model's {units.seconds(whole_s)} on {model.baseline}"


def gains(estimates: list[Estimate]) -> list[str]:
    """Say what each runtime's kernels would gain in the model, or else where the baseline's time goes."""
    models, lines = _models(estimates), []
    for model in models:
        found = [line for runtime in _rivals(model) if (line := _gain(model, runtime))]
        if not found and (heaviest := _heaviest(model)):
            found = [f"{heaviest}."]
        lines += [_of_case(model, models, line) for line in found]
    return lines


def title(estimates: list[Estimate]) -> str | None:
    """Return the first of `gains`, as short as a title."""
    for model in _models(estimates):
        return next(filter(None, (_estimate(model, runtime) for runtime in _rivals(model))), _heaviest(model))
    return None
