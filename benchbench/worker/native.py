"""Runs a C or C++ function as a runtime. A compiled loop calls it, so its time includes no Python."""

from __future__ import annotations

import ctypes
import math
import re
import struct
from collections.abc import Iterator, Mapping

import numpy as np

from . import tensors
from .allocation import Alignment, allocate
from .protocol import FunctionCall, KernelCall
from .timing import Timer

STATE = "state"  # among a kernel's arguments: the pointer that its set-up returned
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
SUFFIX = re.compile(r"\.(?:c|cc|cpp|cxx|dll|dylib|so(?:\.\d+)*)")

_MOST_SLACK = 64 << 20
# An input's margins read as NaN. An output's differ, so that a copy from one to the other is seen.
_INPUT_MARGIN, _OUTPUT_MARGIN = np.full(4 << 10, 0xFF, np.uint8), np.full(64 << 10, 0xA5, np.uint8)


def is_native(what: str) -> bool:
    return re.search(f"{SUFFIX.pattern}$", what) is not None


class Buffer:
    """A tensor between two margins that nothing may write to."""

    def __init__(
        self, name: str, dtype: np.dtype, shape: list[int], margin: np.ndarray, alignment: Alignment
    ) -> None:
        size = math.prod(shape) * dtype.itemsize
        # It is never touched, unless a kernel for a wider type runs on. That then fails, and does not crash.
        slack = min(7 * size, _MOST_SLACK)
        memory = allocate(size, dtype.itemsize, alignment, margin.size, margin.size + slack)
        self.name, self._filling = name, margin[0]
        self._before, self._after = memory.before, memory.after[: margin.size]
        self._before[:] = self._after[:] = self._filling
        self.address, self.data = memory.address, memory.data
        self.array = self.data.view(dtype).reshape(shape)

    def overrun(self) -> str | None:
        """Say where the buffer's margins were written to, or return None if they are untouched."""
        for margin, where in ((self._after, "past the end of"), (self._before[::-1], "before the start of")):
            if (written := np.flatnonzero(margin != self._filling)).size:
                elements = int(written[-1]) // self.array.itemsize + 1
                more = " or more" if written[-1] >= margin.size - self.array.itemsize else ""
                return f"{elements:,}{more} element{'s' if elements > 1 else ''} {where} '{self.name}'"
        return None

    def holds(self, byte: int) -> np.ndarray:
        """Return an array that is true for each element whose bytes all equal `byte`."""
        words = self.data.view(f"u{min(8, self.array.itemsize)}")
        same = words == np.full(8, byte, np.uint8).view(words.dtype)[0]
        return same if self.array.itemsize <= 8 else same.reshape(-1, 2).all(axis=1)


class LoopedFunction:
    """A native function, with the compiled loop that calls and times it."""

    def __init__(self, library: ctypes.CDLL, call: FunctionCall) -> None:
        self._arguments = call["arguments"]
        self._address = ctypes.cast(library[call["symbol"]], ctypes.c_void_p)
        self._loop = ctypes.CDLL(call["loop"]).benchbench_loop
        self._loop.argtypes = [ctypes.c_void_p, ctypes.c_char_p, *[ctypes.c_int64] * 3]
        self._loop.restype = ctypes.c_double

    def row(self, addresses: dict[str, int]) -> bytes:
        """Pack the arguments of one call, as the loop reads them."""
        row = [addresses[value] if isinstance(value, str) else value for value in self._arguments]
        return b"".join(struct.pack("d" if isinstance(value, float) else "q", value) for value in row)

    def seconds(self, rows: bytes, count: int = 1, first: int = 0, calls: int = 1) -> float:
        """Make `calls` calls, with each of the `count` rows in turn, and return their time."""
        return float(self._loop(self._address, rows, count, first, calls))


class LoadedKernel:
    """A native kernel that has been loaded, with the buffers of its inputs and outputs."""

    def __init__(self, library: ctypes.CDLL, call: KernelCall, alignment: Alignment) -> None:
        self._call, self._alignment = call, alignment
        self._library, self._name = library, call["timed"]["name"]
        self.timed = LoopedFunction(library, call["timed"])
        self.state: int | None = None  # what the set-up returned
        self._inputs: dict[str, Buffer] = {}  # by path, so that the sets of a rotation share their weights
        self._outputs = [
            self._buffer(name, dtype, shape, _OUTPUT_MARGIN)
            for name, (dtype, shape) in call["outputs"].items()
        ]

    def _buffer(self, name: str, dtype: str, shape: list[int], margin: np.ndarray) -> Buffer:
        return Buffer(name, tensors.dtype_of(dtype), shape, margin, self._alignment)

    def read(self, name: str, handle: tensors.Handle) -> np.ndarray:
        if handle["path"] not in self._inputs:
            buffer = self._buffer(name, handle["dtype"], handle["shape"], _INPUT_MARGIN)
            with open(handle["path"], "rb") as file:
                file.readinto(buffer.data.data)
            self._inputs[handle["path"]] = buffer
        return self._inputs[handle["path"]].array

    def copy_of(self, name: str, array: np.ndarray) -> np.ndarray:
        """Copy an input into a new buffer, which takes the place of its earlier copy."""
        buffer = self._buffer(name, tensors.name_of(array.dtype), list(array.shape), _INPUT_MARGIN)
        buffer.array[...] = array
        self._inputs[f"copy of {name}"] = buffer
        return buffer.array

    def describe(self) -> dict[str, object]:
        return {"called_from": "C"}

    def _addresses(self, values: Mapping[str, object]) -> dict[str, int]:
        by_array = {id(buffer.array): buffer.address for buffer in self._inputs.values()}
        addresses = {name: by_array[id(array)] for name, array in values.items()}
        return addresses | {buffer.name: buffer.address for buffer in self._outputs}

    def set_up(self, values: Mapping[str, object]) -> float | None:
        """Call the set-up, if there is one, and return its seconds."""
        if not (call := self._call["setup"]):
            return None
        function, returned = LoopedFunction(self._library, call), ctypes.c_void_p()
        seconds = function.seconds(
            function.row(self._addresses(values) | {STATE: ctypes.addressof(returned)})
        )
        if returned.value is None:
            raise NotImplementedError(f"{call['name']} returned a null pointer")
        self.state = returned.value
        return seconds

    def tear_down(self) -> None:
        state, self.state = self.state, None
        if state and (call := self._call["teardown"]):
            function = LoopedFunction(self._library, call)
            function.seconds(function.row({STATE: state}))

    def prepare(self, values: dict[str, np.ndarray]) -> bytes:
        """Pack the row of arguments that the C loop reads. The arrays must come from `read`."""
        return self.timed.row(self._addresses(values) | ({STATE: self.state} if self.state else {}))

    def __call__(self, row: bytes) -> list[np.ndarray]:
        self.timed.seconds(row)
        return [buffer.array for buffer in self._outputs]

    def _on_outputs_of(self, byte: int, row: bytes) -> None:
        for buffer in self._outputs:
            buffer.data[:] = byte
        self(row)

    def overruns(self) -> Iterator[str]:
        """Yield a message for each buffer whose margins any call so far has written to."""
        for buffer in (*self._outputs, *self._inputs.values()):
            if where := buffer.overrun():
                also = "" if self._call["is_declared"] else ", its arguments and its type"
                holds = f"{buffer.array.size:,} of {buffer.array.dtype}"
                yield f"{self._name} wrote {where} ({holds}). Check its bounds{also}"

    def unwritten(self, row: bytes) -> Iterator[str]:
        """Yield a message for each output that the kernel left unwritten, or read before writing.

        The outputs are filled with two patterns in turn: an element that keeps both was not written, and one
        that keeps only NaN was read.
        """
        self._on_outputs_of(0xFF, row)
        yield from self.overruns()
        kept = [buffer.holds(0xFF) for buffer in self._outputs]
        if not any(mask.any() for mask in kept):
            return
        self._on_outputs_of(0, row)
        for buffer, was_kept in zip(self._outputs, kept):
            if (left := np.flatnonzero(was_kept & buffer.holds(0))).size:
                yield (
                    f"{self._name} left {left.size:,} of the {buffer.array.size:,} elements of "
                    f"'{buffer.name}' unwritten, first element {left[0]}. Check where its loop ends"
                )
            elif (was_kept & ~buffer.holds(0xFF)).any():
                yield (
                    f"{self._name} reads '{buffer.name}' before it has written it. Start each sum from zero"
                )


class NativeTimer(Timer):
    """Times a kernel with the loop and the clock both in C."""

    def __init__(self, function: LoadedKernel, rows: list[bytes]) -> None:
        super().__init__(function, rows)  # type: ignore[arg-type]
        self._function, self._rows, self._count = function, b"".join(rows), len(rows)

    def _time(self, calls: int) -> float:
        elapsed = self._function.timed.seconds(self._rows, self._count, self.calls % self._count, calls)
        self.calls += calls
        self.total_s += elapsed
        return elapsed / calls
