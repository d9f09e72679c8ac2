"""Defines what the parent asks of a worker, and what the worker answers.

A request travels as one line of JSON: its class's name, and its fields. The answer is one line too.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import ClassVar, Generic, Optional, TypedDict, TypeVar

from .allocation import Alignment
from .feeds import Feed
from .loaded_code import LoadedFile
from .tensors import Handle

# A reply is a line of the worker's first standard output that starts with this. Whatever a wrapper
# script or a sitecustomize printed before the worker took that over is ignored.
REPLY_MARK = b"\x1ebenchbench "

NO_SUPPORT = "it does not support this model"

Answer = TypeVar("Answer")
Outputs = list[dict[str, Handle]]  # for each set of inputs, by name


class FailureKind(str, Enum):
    UNSUPPORTED = "unsupported"
    UNAVAILABLE = "unavailable"
    BAD_OPTION = "bad option"
    ERROR = "error"


class Trait(str, Enum):
    """Something in a model or its inputs that a runtime may compute more coarsely than it is asked to."""

    FLOAT32 = "float32"
    FLOAT64 = "float64"
    WIDE_INTEGERS = "integers that int32 cannot hold"
    QUANTIZED_WEIGHTS = "quantized weights"  # by which floats are multiplied
    DENORMAL_WEIGHTS = "weights"
    DENORMAL_INPUTS = "inputs"


class Reply(TypedDict, total=False):
    """A worker's reply, with either an answer, or a failure and its reason."""

    answer: object
    failure: FailureKind
    reason: str  # fit to be shared
    full_reason: str  # with the runtime's own words, which may quote the user's data


class Identity(TypedDict, total=False):
    """The versions that a worker really imported."""

    version: str | None
    python: str
    numpy: str
    file_sha256: str
    onnx_light: str | None  # under onnx-light-cpu


class Started(TypedDict):
    identity: Identity
    pid: int


class FunctionCall(TypedDict):
    """The way in which one native function is called."""

    name: str
    symbol: str
    loop: str  # the library that calls it
    arguments: list[str | int | float]  # a tensor goes by its name. The last takes what the function returns


class KernelCall(TypedDict):
    """The functions of a native kernel in one case, and the tensors that it is given beside its inputs."""

    timed: FunctionCall
    setup: FunctionCall | None
    teardown: FunctionCall | None
    outputs: dict[str, tuple[str, list[int]]]  # the dtype and shape of each
    constants: list[str]  # the names of the weights and the attributes
    is_declared: bool  # the timed function's parameters are known to fit


class Wanted(TypedDict):
    """An output, as the ONNX model declares it."""

    name: str
    dtype: str | None
    shape: list[int | None] | None
    is_label: bool


class Interface(TypedDict):
    outputs: list[Wanted]
    classes: list[int | str]  # a classifier's labels, in the order of its scores
    trees: int  # in the model's forest, or 0 if it has none


class CaseFiles(TypedDict):
    """The files that hold one case's model and inputs, with what a worker needs to load them."""

    model: str
    is_ort: bool  # it is in onnxruntime's own format
    custom_ops: list[str]
    outputs: list[str]
    feeds: list[dict[str, Feed]]  # a set of inputs for each call of the rotation
    constants: list[str]  # the names of those that the model holds, which only a kernel is fed
    others: list[dict[str, Feed]]  # inputs of other shapes, which the model takes between two timed calls
    scratch: str  # a folder that lasts for the run
    cache: str  # and one that outlasts it
    kernel: KernelCall | None
    interface: Interface | None  # for a framework
    alignment: Alignment  # of each tensor


class FirstCallDone(TypedDict):
    seconds: float
    memory_bytes: int | None
    settings: dict[str, object]
    shortcuts: list[Trait]  # what it computes more coarsely than a model asks, if the model has that


class Tolerances(TypedDict, total=False):
    rtol: float
    atol: float
    max_mean_error: float
    rounding: float  # the error that the model's arithmetic allows, as a share of the output
    is_quantized: bool  # that arithmetic rounds to integers with a shared scale
    scale: float  # of a typical large element, where the output does not show that
    keeps_denormals: bool  # a denormal result may not be flushed to zero
    any_row_order: bool
    dtype: str  # in which it is given, if that may not be the expected tensor's


class Expected(TypedDict):
    """The expected value of one output, with its source and its tolerances."""

    name: str
    tensor: Handle | None  # None: there is nothing to check it against
    source: str | None
    tolerances: Tolerances


class Difference(TypedDict, total=False):
    """The difference between an output and the expected one.

    If the shape or dtype is wrong, only `problem` is set.
    """

    problem: str | None  # None if the output is right
    example: str  # of a wrong element. It has the user's values, so it is for the terminal alone
    expected_dtype: str  # if the output has another
    wrong_share: float  # of the elements
    first: int  # the flat place of the first false NaN, or else of the first wrong element
    input_set: int  # the number of the set of inputs that gave this output
    false_nans: int  # elements that are NaN and should not be
    allowed_share: float  # the `relative_error` that coarse arithmetic allows, if the output needed that room
    max_error: float
    mean_error: float
    relative_error: float  # the norm of the error, over that of the expected output
    cosine: float  # of the angle between the two outputs
    rtol: float
    atol: float  # the room of the first wrong element, or else the most that any element was given
    is_narrowed: bool  # it is float64, and was computed in float32
    is_all_nan: bool  # the expected output is, so it proves nothing


class Verified(TypedDict):
    problem: str | None  # the first fault of any kind
    faulty_output: str | None  # that has it
    misuses_memory: bool  # it changes an input, or writes more or less than its outputs
    outputs: dict[str, Difference]  # the worst for each


class WorkCheck(TypedDict, total=False):
    defers: bool  # it reads its inputs only when its outputs are read
    collects_slowly: bool  # getting arrays from its outputs takes far longer than the call
    stores_answer: bool
    unchanged_by: dict[str, Feed]  # other inputs, for which it gave the same outputs


class TurnConditions(TypedDict):
    """The use of the CPUs during a worker's turns."""

    left_its_cpus: bool
    busy_cpus: float | None  # its CPU time over the wall time
    call_cpu_s: float | None  # its CPU time over its calls
    cpu_wait_share: float | None  # of its turns, for which other programs had its CPUs
    has_more_threads: bool  # much of its CPU time went to threads beyond those that it was given
    calls_per_s: float | None  # of all its callers together


class TurnDone(TypedDict):
    seconds: list[float]  # per call, for each sample
    trace: list[tuple[float, float]]  # if asked: when each untimed batch began, and its seconds per call
    total_s: float  # of every call that this worker has made, timed or not


class Counted(TypedDict):
    page_faults: float  # for each call
    system_share: float  # of the CPU time


class Node(TypedDict, total=False):
    """A node that a runtime's profiler timed.

    `kernel`, `shapes` and `share` are set only if the runtime reports them.
    """

    name: str
    op: str
    seconds: float
    kernel: str  # the implementation that was chosen
    shapes: str  # of its inputs, and perhaps its outputs
    share: float  # of a call under the profiler


class Request(Generic[Answer]):
    activity: ClassVar[str] = "call"  # what a timeout's message calls it


@dataclass
class Start(Request[Started]):
    """Import the runtime."""

    activity = "start"
    what: str
    options: dict[str, str]
    has_custom_ops: bool  # in its own spec
    package: str | None
    cpus: list[int]
    primer: str  # a trivial model, in hexadecimal
    helper: str | None = None  # a library of benchbench's to open first


@dataclass
class Fork(Request[list[int]]):
    """Fork a worker for each log, using the inherited sockets.

    The answer is their process ids, and is empty if forking is not safe.
    """

    activity = "start"
    channels: list[int]
    logs: list[str]


@dataclass
class Prime(Request[None]):
    """Run the trivial model, so that a library's one-time set-up is not charged to the case."""


@dataclass
class TakesPath(Request[bool]):
    """Ask whether the runtime can find a model's external data by itself."""


@dataclass
class Convert(Request[None]):
    """Put the model into the runtime's own form, which a later `Load` then finds."""

    activity = "conversion"
    work: CaseFiles


@dataclass
class Load(Request[Optional[float]]):
    """Load a case. The answer is the seconds that this took, or None for a kernel with no set-up."""

    activity = "load"
    work: CaseFiles
    threads: int  # for one call
    callers: int | None = None
    cpus: int | None = None  # for all the callers together


@dataclass
class FirstCall(Request[FirstCallDone]):
    keep_outputs: bool = True  # for the next `Verify` or `Save`


@dataclass
class ListCode(Request[list[LoadedFile]]):
    """List the files that have been loaded since this process, or the one that it was forked from, was last
    asked.
    """


@dataclass
class Verify(Request[Verified]):
    expected: list[list[Expected]]  # for each set of inputs
    reach: Outputs  # of each element of the expected outputs. Empty until some runtime has needed it
    checks_inputs: bool  # that they are untouched, even if the outputs are right
    position: float | None = None  # from 0 to 1: a large tensor is looked at only around there
    is_review: bool = False  # make no call, and judge again the outputs that the last `Verify` found wrong


@dataclass
class Apply(Request[dict[str, Handle]]):
    """Make one call with other values for some inputs, and write its outputs to files named after `stem`."""

    feeds: dict[str, Handle]
    stem: str


@dataclass
class Save(Request[Outputs]):
    """Write the outputs for the first `sets` of inputs, to files whose paths start with `stem`."""

    stem: str
    sets: int


@dataclass
class CheckWork(Request[WorkCheck]):
    """Find whether the call does the work. Any files that it writes have paths that start with `stem`."""

    stem: str


@dataclass
class TimeCollect(Request[None]):
    """Include the conversion of a call's result to arrays in all later timed calls."""


@dataclass
class MakeCold(Request[None]):
    """Let the weights, the state and the inputs of all later timed calls come from memory."""

    activity = "load"
    evicting_file: str  # to read, in order to empty the cache. All workers map the same one
    most_copies: int  # of the case, to load beside it
    weight_bytes: int  # in the model


@dataclass
class ReadConditions(Request[TurnConditions]):
    pass


@dataclass
class Warm(Request[float]):
    """Make `calls` calls, or a few milliseconds' worth. The answer is the time of the shortest."""

    calls: int | None
    limit_s: float


@dataclass
class Turn(Request[TurnDone]):
    """Make untimed calls for `warm_up_s`, and then take samples of `calls` calls each."""

    warm_up_s: float
    batch: int  # untimed calls between two looks at the clock
    calls: int
    samples: int
    is_traced: bool = False


@dataclass
class CallersTurn(Request[list[float]]):
    """Let all the callers take a turn. The answer is the times of a random few of their calls."""

    warm_up_s: float
    timed_s: float
    fewest: int  # times
    most: int


@dataclass
class IdleCpu(Request[float]):
    """Measure the CPU time that the runtime uses after its last call."""


@dataclass
class MemoryGrowth(Request[Optional[int]]):
    """Measure the bytes of memory that each round of mixed shapes goes on adding."""


@dataclass
class Profile(Request[Optional[list[Node]]]):
    """Time each node.

    The answer has the nodes in the order that they ran, or is None if the runtime has no profiler.
    """


@dataclass
class KeepCalling(Request[Counted]):
    """Make untimed calls for `seconds`, and at least one."""

    seconds: float


@dataclass
class TimePasses(Request[dict[str, float]]):
    """Measure the seconds that each of the runtime's optimizer passes takes during a load."""

    activity = "load"


@dataclass
class SaveNative(Request[None]):
    """Write the model in the runtime's own format, for a runtime that benchbench converts it for."""

    activity = "conversion"
    path: str


@dataclass
class Unload(Request[None]):
    """Let go of the case. A kernel's teardown is called."""


@dataclass
class CopyRoof(Request[float]):
    """Measure the machine's copy bandwidth, in bytes per second."""

    working_set: int
    threads: int


@dataclass
class MatMulRoof(Request[float]):
    """Measure the machine's matrix-multiply rate, in FLOPs per second."""

    dtype: str
