"""Chooses the inputs with which `check --accuracy` covers the domain of a function."""

import math
from collections.abc import Iterator

import numpy as np

from ..worker import tensors

CHUNK = 1 << 18  # inputs in one call
_STRIDE = 1021  # between the float32 values that are tried. It is prime, so all low bits vary
_SAMPLES = 1 << 22
_SLOW_SAMPLES = 1 << 15  # where the truth needs mpmath
_USUAL_EXPONENTS = (-10, 11)  # most functions do all that they do between these powers of 2

Chunk = list[np.ndarray]  # the values of each operand


def _bits(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"u{dtype.itemsize}")


def _landmarks(dtype: np.dtype) -> np.ndarray:
    info = tensors.float_info(dtype)
    sizes = np.array(
        [0, info.smallest_subnormal, info.smallest_normal, 0.5, 1, 2, 3, info.max, np.inf], dtype
    )
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def _random(dtype: np.dtype, size: int, generator: np.random.Generator) -> np.ndarray:
    """Draw half of the values from all bit patterns, and half from the usual exponents."""
    anywhere = generator.integers(0, 1 << 8 * dtype.itemsize, size, _bits(dtype)).view(dtype)
    usual = generator.choice([-1.0, 1.0], size) * 2 ** generator.uniform(*_USUAL_EXPONENTS, size)
    with np.errstate(invalid="ignore"):  # C's functions differ over a signalling NaN, so each is made quiet
        anywhere[np.isnan(anywhere)] = np.nan
    return np.where(generator.random(size) < 0.5, anywhere, usual.astype(dtype))


class DomainInputs:
    """The inputs to try: every value of a 16-bit operand, a stride through
    float32, or else a random sample.
    """

    def __init__(self, dtypes: list[np.dtype], is_exhaustive: bool, has_a_quick_truth: bool) -> None:
        self.dtypes, self._is_listed = dtypes, len(dtypes) == 1 and dtypes[0].itemsize <= 4
        self.is_complete = self._is_listed and (is_exhaustive or dtypes[0].itemsize == 2)
        self._stride = 1 if self.is_complete else _STRIDE
        sampled = _SAMPLES if has_a_quick_truth else _SLOW_SAMPLES
        self.count = math.ceil(2 ** (8 * dtypes[0].itemsize) / self._stride) if self._is_listed else sampled
        self.chunk_size = min(CHUNK, self.count)
        self._most_nearby = self.chunk_size if has_a_quick_truth else 1 << 10

    def chunks(self) -> Iterator[Chunk]:
        if not self.is_complete:
            yield [grid.reshape(-1) for grid in np.meshgrid(*map(_landmarks, self.dtypes))]
        generator = np.random.default_rng(0)
        for start in range(0, self.count, self.chunk_size):
            end = min(start + self.chunk_size, self.count)
            if self._is_listed:
                bits = np.arange(start * self._stride, end * self._stride, self._stride, dtype=np.uint64)
                yield [bits.astype(_bits(self.dtypes[0])).view(self.dtypes[0])]
            else:
                first, *others = (_random(dtype, end - start, generator) for dtype in self.dtypes)
                yield [np.sort(first.view(_bits(first.dtype))).view(first.dtype), *others]

    def around(self, centres: list[float], level: int) -> Chunk:
        """Return values of the one operand around these.

        At level 0 they are adjacent, and above it sparser.
        """
        (dtype,), each = self.dtypes, self._most_nearby // len(centres)
        steps = (np.arange(each) - each // 2) * (each // 4) ** level
        bits = np.array(centres, dtype).view(_bits(dtype))[:, None] + steps.astype(_bits(dtype))
        return [bits.reshape(-1).view(dtype)]

    def levels(self, centres: int) -> range:
        """Return the levels of `around`, from one that spans the gap between two samples down to 0."""
        if self.is_complete or len(self.dtypes) > 1:
            return range(0)
        gap = self._stride if self._is_listed else 2.0**58 / self.count
        return range(math.ceil(math.log(gap, self._most_nearby // centres // 4)) - 1, -1, -1)
