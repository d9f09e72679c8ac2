"""Adds up the errors that one runtime makes over the domain of an elementwise function."""

import math
from dataclasses import replace

import numpy as np

from ..common.enums import FaultKind
from ..models.elementwise import Elementwise, Operands
from ..models.precision import Truth
from ..results.findings import ErrorCurve, Fault
from ..worker import accuracy, tensors, tolerance
from ..worker.protocol import Tolerances
from . import ulp
from .special_values import OPEN_FOR_NAN

_BIN_SHIFT = np.uint64(48)  # a bin is a float64's sign, its exponent, and four more bits
_BINS = 1 << 16
_WORST_BINS = 8  # that are looked at more closely


def _regions(inputs: np.ndarray) -> dict[str, np.ndarray]:
    """Split inputs by sign. The two infinities and NaN each stand alone."""
    is_finite = np.isfinite(inputs)
    masks = {
        "-": is_finite & np.signbit(inputs),
        "+": is_finite & ~np.signbit(inputs),
        "nan": np.isnan(inputs),
    }
    masks |= {"-inf": inputs == -np.inf, "inf": inputs == np.inf}
    return {name: inputs[mask] for name, mask in masks.items() if mask.any()}


class DomainErrors:
    """The largest error and the faults of one runtime so far.

    `swept` are the places of the operands that vary. Faults are located by the first of those.
    """

    def __init__(self, operator: Elementwise, swept: list[int], tolerances: Tolerances) -> None:
        self.operator, self.swept, self.tolerances = operator, swept, tolerances
        self.max_ulp, self.worst_inputs = 0.0, list[float]()
        self.beyond_tolerance: list[float] = []  # the first inputs whose finite result is too far off
        self._faults: dict[tuple[FaultKind, bool, str], Fault] = {}
        self._ulp_of_bin, self._input_of_bin = np.full(_BINS, -1.0), np.zeros(_BINS)
        # An error below this is within the tolerance whatever the reach, so most need no second look.
        rtol = tolerances.get("rtol", tolerance.RTOL[operator.dtype.name])
        self._harmless_ulp = rtol / float(tensors.float_info(operator.dtype).eps)

    @np.errstate(all="ignore")
    def add(self, operands: Operands, truth: Truth, got: np.ndarray, is_counted: bool) -> None:
        """Add some results. Those of a closer look are not counted, since they may have been already."""
        found = ulp.errors(self.operator, operands, truth, got)
        inputs = [tensors.widened(np.asarray(operands[at])) for at in self.swept]
        if found.ulp[worst := int(found.ulp.argmax())] > self.max_ulp:
            self.max_ulp, self.worst_inputs = float(found.ulp[worst]), [float(x[worst]) for x in inputs]
        for kind, places in found.faults.items():
            if not places.size:
                continue
            if self.operator.node.op_type in OPEN_FOR_NAN:
                places = places[~np.any([np.isnan(x[places]) for x in inputs], axis=0)]
            is_there = {FaultKind.NAN: np.isnan, FaultKind.INF: np.isinf}.get(kind, np.isfinite)(got[places])
            self._add_faults(kind, False, inputs[0][places[is_there]], is_counted)
            self._add_faults(kind, True, inputs[0][places[~is_there]], is_counted)
        self._add_to_bins(inputs[0], found.ulp)
        if not self.beyond_tolerance:
            self._check_tolerance(operands, truth, got, found.ulp, inputs)

    def _add_to_bins(self, inputs: np.ndarray, errors: np.ndarray) -> None:
        """Keep the largest error of each bin.

        Neighbouring inputs are mostly in one bin, so it goes by runs.
        """
        bins = inputs.view(np.uint64) >> _BIN_SHIFT
        starts = np.concatenate([[0], np.flatnonzero(bins[1:] != bins[:-1]) + 1])
        ends = np.append(starts[1:], bins.size)
        is_higher = np.maximum.reduceat(errors, starts) > self._ulp_of_bin[bins[starts]]
        for start, end in zip(starts[is_higher].tolist(), ends[is_higher].tolist(), strict=True):
            worst = start + errors[start:end].argmax()
            if errors[worst] > self._ulp_of_bin[bins[start]]:
                self._ulp_of_bin[bins[start]], self._input_of_bin[bins[start]] = errors[worst], inputs[worst]

    def _add_faults(self, kind: FaultKind, is_absent: bool, inputs: np.ndarray, is_counted: bool) -> None:
        for region, values in _regions(inputs).items():
            low, high, key = float(values.min()), float(values.max()), (kind, is_absent, region)
            if known := self._faults.get(key):
                count = known.count + values.size * is_counted
                self._faults[key] = replace(
                    known, count=count, low=min(known.low, low), high=max(known.high, high)
                )
            else:
                self._faults[key] = Fault(kind, values.size, low, high, is_absent)

    def _check_tolerance(
        self, operands: Operands, truth: Truth, got: np.ndarray, errors: np.ndarray, inputs: list[np.ndarray]
    ) -> None:
        """Apply the rule of every other check. An error in ULP says nothing of a denormal result."""
        tiny = float(tensors.float_info(got.dtype).smallest_normal)
        is_missed = (
            (np.abs(truth.value) < tiny) & (np.abs(tensors.widened(got)) >= 2 * tiny) & np.isfinite(got)
        )
        if not (places := np.flatnonzero((errors > self._harmless_ulp) | is_missed)).size:
            return
        some = [None if x is None else np.broadcast_to(x, got.shape)[places] for x in operands]
        # A domain has no typical size, so the room for rounding is bounded as for outputs of size 1.
        want, reach = truth.value[places].astype(got.dtype), self.operator.reach(some)
        wrong = accuracy.wrong_elements(got[places], want, {**self.tolerances, "scale": 1.0}, reach)
        self.beyond_tolerance = [float(x[places[wrong[0]]]) for x in inputs] if wrong.size else []

    @property
    def faults(self) -> list[Fault]:
        return sorted(self._faults.values(), key=lambda fault: (math.isnan(fault.low), fault.low))

    def inputs_to_look_around(self) -> list[float]:
        """Return the inputs with the largest errors, and the ends of each range of faults."""
        worst = np.argsort(self._ulp_of_bin)[-_WORST_BINS:]
        ends = [end for fault in self.faults for end in (fault.low, fault.high)]
        return [x for x in (*self._input_of_bin[worst].tolist(), *ends) if math.isfinite(x)]

    def curve(self) -> ErrorCurve:
        is_shown = (self._ulp_of_bin >= 0) & np.isfinite(self._input_of_bin)
        return ErrorCurve(self._input_of_bin[is_shown], self._ulp_of_bin[is_shown])
