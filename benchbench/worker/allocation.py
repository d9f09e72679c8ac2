"""Allocates a tensor's memory at a chosen place within its pages."""

from __future__ import annotations

import ctypes
import mmap
from enum import Enum
from typing import NamedTuple

import numpy as np

_PAGE = mmap.PAGESIZE
_NO_ACCESS = 0


class Alignment(str, Enum):
    ALIGNED = "aligned"  # it starts on a page boundary
    UNALIGNED = "unaligned"  # it starts one element past a page boundary
    GUARDED_END = "guarded-end"  # any access past its last byte is a crash
    GUARDED_START = "guarded-start"  # any access before its first byte is a crash


class Allocation(NamedTuple):
    """A tensor's bytes, with the bytes on either side of it that can be read and written."""

    before: np.ndarray
    data: np.ndarray
    after: np.ndarray
    address: int  # of `data`. numpy does not keep that of an empty array


def _forbid(address: int) -> None:
    if ctypes.CDLL(None).mprotect(ctypes.c_void_p(address), ctypes.c_size_t(_PAGE), _NO_ACCESS):
        raise OSError("a guard page cannot be set up")


def allocate(
    size: int, element_size: int, alignment: Alignment, before: int = 0, after: int = 0
) -> Allocation:
    """Allocate `size` bytes, with spare bytes `before` and `after` them, except where a guard page stands."""
    total = before + size + after + 4 * _PAGE
    is_guarded = alignment in (Alignment.GUARDED_END, Alignment.GUARDED_START)
    # A forbidden page must not go back to malloc, so a guarded tensor gets a mapping of its own.
    block = np.frombuffer(mmap.mmap(-1, total), np.uint8) if is_guarded else np.empty(total, np.uint8)
    base = block.ctypes.data
    start = before + _PAGE + -(base + before) % _PAGE
    if alignment == Alignment.UNALIGNED:
        start += element_size
    elif alignment == Alignment.GUARDED_END:
        start, after = start + -size % _PAGE, 0
        _forbid(base + start + size)
    elif alignment == Alignment.GUARDED_START:
        before = 0
        _forbid(base + start - _PAGE)
    end = start + size
    return Allocation(block[start - before : start], block[start:end], block[end : end + after], base + start)
