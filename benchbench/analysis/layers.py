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


def _time_in_model(row: Measurement, metadata: Metadata) -> np.ndarray:
    return overhead.layer_total_s(row, metadata, _with_resamples(row.time))


class ModelEstimate(NamedTuple):
    time: Resampled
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
        """Return the factor that shrinks the baseline's layers to fit its whole
        model, if they add up to more.
        """
        layers = (case[self.baseline] for case in self._sound_layers(self.baseline))
        return whole_s / np.maximum(whole_s, sum(_time_in_model(row, self.metadata) for row in layers))

    @functools.cached_property
    def shares(self) -> dict[Measurement, float]:
        """Map the baseline's row of each layer to that layer's share of the whole model's time."""
        if not _is_sound(self.whole.get(self.baseline)):
            return {}
        whole_s = _with_resamples(self.whole[self.baseline].time)
        rows, per_s = (
            (case[self.baseline] for case in self._sound_layers(self.baseline)),
            self._scale(whole_s) / whole_s,
        )
        return {row: float(per_s[0] * _time_in_model(row, self.metadata)[0]) for row in rows}

    def operator_shares(self) -> dict[str, float]:
        by_operator = grouped(self.shares, lambda row: str(row.head.axes["op"]))
        return {op: sum(self.shares[row] for row in rows) for op, rows in by_operator.items()}

    def estimate(self, runtime: str) -> ModelEstimate | None:
        """Estimate the baseline's time for the model, had it a runtime's speed
        in the layers that both ran.
        """
        raced = [case for case in self._sound_layers(self.baseline) if _is_sound(case.get(runtime))]
        if runtime == self.baseline or not raced or not _is_sound(self.whole.get(self.baseline)):
            return None
        whole = self.whole[self.baseline].time
        old_s, new_s = (
            sum(_time_in_model(case[label], self.metadata) for case in raced)
            for label in (self.baseline, runtime)
        )
        whole_s = _with_resamples(whole)
        estimated_s = np.maximum(whole_s + self._scale(whole_s) * (new_s - old_s), _LEAST_LEFT * whole_s)
        heaviest = max((case[self.baseline] for case in raced), key=self.shares.__getitem__)
        passes = min(whole.passes, heaviest.time.passes)
        deviations = np.log(estimated_s[1:] / estimated_s[0])
        narrowed = (case[self.baseline] for case in raced if RowFlag.NARROWER_TYPE in case[runtime].flags)
        return ModelEstimate(
            Resampled(math.log(estimated_s[0]), deviations, passes),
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
