"""Records where a runtime's machine code spent its time in one case.

Shares leave out the time that it spent spinning.
"""

from typing import TypedDict

WIDTHS = ("scalar", "128", "256", "512")


class LibraryShare(TypedDict):
    name: str
    share: float


class FunctionShare(TypedDict):
    name: str  # in a stripped library, the address at which it starts
    library: str
    share: float


class LoopLine(TypedDict):
    address: str
    text: str
    share: float
    source: str  # its file and line, if the library has them


class Loop(TypedDict):
    function: str
    library: str
    share: float
    length: int  # in instructions
    lines: list[LoopLine]  # of a long one, those around its hottest


class CodeProfile(TypedDict):
    samples: int
    page_faults: float  # for each call
    system_share: float  # of the CPU time
    spinning_share: float  # of all its threads' samples
    libraries: list[LibraryShare]  # the largest first, as are the functions
    functions: list[FunctionShare]
    widths: dict[str, float]
    loop: Loop  # the hottest
