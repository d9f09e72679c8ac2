"""Weighs a model's layers by their share of its time, and estimates the model's time with other kernels."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..common.axes import LAYER_AXES, Axes, point
from ..common.enums import RowFlag
from ..common.grouping import grouped
from ..results.metadata import Metadata
from ..stats.bootstrap import Resampled
from . import overhead
from .cases import head_of
from .measurements import ByRuntime, Measurement

_LEAST_LEFT = 0.01  # of the model's time, for layers whose shares would leave less


def model_axes(axes: Axes) -> Axes:
    """Return a case's axes without those that name its layer."""
    return {axis: value for axis, value in axes.items() if axis not in LAYER_AXES}


def _is_sound(row: Measurement | None) -> bool:
    """Tell whether a row has a time for all of its work. A wrong output has one only with --check warn."""
    return row is not None and row.is_timed and not any(flag.is_of_no_work for flag in row.flags)


def _with_resamples(figure: Resampled) -> np.ndarray:
    """Return a figure, followed by its value in each resample."""
    return np.exp(figure.center + np.concatenate([[0.0], figure.deviations]))


def _resampled(values: np.ndarray, passes: int) -> Resampled:
    """Turn a figure, followed by its value in each resample, back into a record."""
    return Resampled(math.log(values[0]), np.log(values[1:] / values[0]), passes)


def _time_in_model(row: Measurement, metadata: Metadata) -> np.ndarray:
    return overhead.layer_total_s(row, metadata, _with_resamples(row.time))


class ModelEstimate(NamedTuple):
    seconds: float
    low_s: float | None  # None if there are too few passes for an interval
    high_s: float | None
    is_unclear: bool  # it cannot be told from the baseline's time
    layers: list[Measurement]  # the runtime's rows of those that were raced
    narrowed_share: float  # of the model's time: the layers among them that it computes in a narrower type


@dataclass(frozen=True, eq=False)
class LayeredModel:
    """The measurements of a whole model and of its layers, on one kind of CPU."""

    whole: ByRuntime
    layers: list[ByRuntime]
    metadata: Metadata

    @property
    def baseline(self) -> str:
        return self.metadata.scenarios[head_of(self.whole).scenario].baseline

    def _sound_layers(self, runtime: str) -> list[ByRuntime]:
        return [case for case in self.layers if _is_sound(case.get(runtime))]

    def covered_share(self, runtime: str) -> float | None:
        """Return the sum of a runtime's times for the layers, over its time for the whole model."""
        if not _is_sound(self.whole.get(runtime)) or not (layers := self._sound_layers(runtime)):
            return None
        total_s = sum(_time_in_model(case[runtime], self.metadata)[0] for case in layers)
        return float(total_s / self.whole[runtime].time.interval.value)

    def _scale(self, whole_s: np.ndarray) -> np.ndarray:
        """Return the factor, at most 1, by which the baseline's layers must shrink to fit its whole model."""
        layers = (case[self.baseline] for case in self._sound_layers(self.baseline))
        return whole_s / np.maximum(whole_s, sum(_time_in_model(row, self.metadata) for row in layers))

    @functools.cached_property
    def shares(self) -> dict[Measurement, float]:
        """Map the baseline's row of each layer to that layer's share of the whole model's time."""
        if not _is_sound(self.whole.get(self.baseline)):
            return {}
        whole_s = _with_resamples(self.whole[self.baseline].time)
        share_per_s = self._scale(whole_s)[0] / whole_s[0]
        rows = (case[self.baseline] for case in self._sound_layers(self.baseline))
        return {row: float(share_per_s * _time_in_model(row, self.metadata)[0]) for row in rows}

    def operator_shares(self) -> dict[str, float]:
        by_operator = grouped(self.shares, lambda row: str(row.head.axes["op"]))
        return {op: sum(self.shares[row] for row in rows) for op, rows in by_operator.items()}

    def estimate(self, runtime: str) -> ModelEstimate | None:
        """Estimate the baseline's time for the model, with a runtime's speed in the layers that both ran.

        The baseline may save time between its layers, as by fusing them. The estimate gives the runtime the
        same saving, and the upper end of its interval gives it none.
        """
        raced = [case for case in self._sound_layers(self.baseline) if _is_sound(case.get(runtime))]
        if runtime == self.baseline or not raced or not _is_sound(self.whole.get(self.baseline)):
            return None
        old_s, new_s = (
            sum(_time_in_model(case[label], self.metadata) for case in raced)
            for label in (self.baseline, runtime)
        )
        whole = self.whole[self.baseline].time
        whole_s = _with_resamples(whole)
        scale = self._scale(whole_s)
        heaviest = max((case[self.baseline] for case in raced), key=self.shares.__getitem__)
        likely, without_saving = (
            _resampled(
                np.maximum(whole_s - scale * old_s + added_s, _LEAST_LEFT * whole_s),
                min(whole.passes, heaviest.time.passes),
            )
            for added_s in (scale * new_s, new_s)
        )
        highs_s = (figure.interval.bounds()[1] for figure in (likely, without_saving))
        narrowed = (case[self.baseline] for case in raced if RowFlag.NARROWER_TYPE in case[runtime].flags)
        return ModelEstimate(
            likely.interval.value,
            likely.interval.bounds()[0],
            max(filter(None, highs_s), default=None),
            (likely - whole).interval.ends()[0] <= 1 <= (without_saving - whole).interval.ends()[1],
            [case[runtime] for case in raced],
            sum(self.shares[row] for row in narrowed),
        )


def layered_models(cases: list[ByRuntime], metadata: Metadata) -> list[LayeredModel]:
    """Find each whole model that was timed beside its layers."""

    def model(case: ByRuntime) -> tuple[str, str, str]:
        head = head_of(case)
        return head.scenario, point(model_axes(head.axes)), metadata.machines[head.machine].cpu

    layers = grouped((case for case in cases if head_of(case).work.layer_count), model)
    wholes = (case for case in cases if head_of(case).work.layer_tally)
    return [LayeredModel(whole, layers.get(model(whole), []), metadata) for whole in wholes]
