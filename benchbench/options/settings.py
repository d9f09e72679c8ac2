"""Declares the options that decide what is measured, and how. Several commands share them."""

import dataclasses
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Annotated

from ..common import sharing
from ..common.axes import AxisValues
from ..common.errors import BenchbenchError
from ..common.text import without_paths
from ..common.units import parse_fraction
from . import values
from .declaration import Flag, Options
from .inputs import Inputs, spell_inputs
from .selection import Selection, parse_selection, spell_selection
from .values import PathLike, Threads

_PRECISION = 0.015
_TIMEOUT_S = 60.0
_BIG_ABOVE_CORES = 64

Select = Annotated[
    Selection,
    Flag(
        "--select",
        "These values for that axis. Repeatable.",
        "AXIS=V[,V...]",
        type=list[str] | None,
        spell=spell_selection,
    ),
]

InputValues = Annotated[
    Inputs,
    Flag(
        "--input",
        "Feed this input a number, text, a list such as [1,2], or a .npy or .pb file. Repeatable.",
        "NAME=VALUE",
        type=list[str] | None,
        spell=spell_inputs,
    ),
]
InputsFile = Annotated[
    PathLike | None,
    Flag(
        "--inputs",
        "A .npz, .csv or .parquet file whose names or columns are the model's inputs.",
        "FILE",
        type=str | None,
        check=values.check_path,
    ),
]


def _has_many_cores() -> bool:
    import psutil

    cores = psutil.cpu_count(logical=False)
    return cores is not None and cores > _BIG_ABOVE_CORES


@dataclass(frozen=True, kw_only=True)
class SweepOptions(Options):
    """Which cases are run, with which inputs, and on which CPUs."""

    quick: Annotated[bool, Flag("--quick", "The scenario's quick tier.")] = False
    big: Annotated[
        bool | None, Flag("--big/--no-big", "The scenario's big tier. On by itself above 64 cores.")
    ] = None
    select: Select = None
    input: InputValues = None
    inputs: InputsFile = None
    threads: Annotated[
        Threads | Iterable[Threads] | None,
        Flag(
            "--threads",
            "A count, or 'all'. Several add a threads axis.",
            "N[,N...]",
            type=str | None,
            check=values.parse_threads,
            spell=lambda threads: [values.comma_separated(threads)],
        ),
    ] = None
    cpus: Annotated[
        str | Iterable[int] | None,
        Flag(
            "--cpus",
            "The CPUs to pin to, such as 0-3,8.",
            "LIST",
            type=str | None,
            check=values.parse_cpus,
            spell=lambda cpus: [values.comma_separated(values.parse_cpus("--cpus", cpus))],
        ),
    ] = None
    pin: Annotated[bool, Flag("--no-pin", "Leave the placement of threads to the system.")] = True

    def __post_init__(self) -> None:
        if self.cpus is not None and not self.pin:
            raise BenchbenchError("--cpus pins the threads and --no-pin does not. Choose one.")
        super().__post_init__()

    def passed_over(self) -> list[str]:
        """Return a sentence for each option that another overrides."""
        found = (
            ["--big has no effect, since the quick tier overrides it."]
            if self.big and self.tier == "quick"
            else []
        )
        if self.thread_counts and "threads" in self.selection:
            found.append("--threads has no effect, since --select sets the threads.")
        return found

    @property
    def tier(self) -> str | None:
        if self.quick or os.environ.get("UNITTEST_GOING", "").lower() in ("1", "true"):
            return "quick"
        is_big = _has_many_cores() if self.big is None else self.big
        return "big" if is_big else None

    @property
    def selection(self) -> AxisValues:
        return parse_selection(self.select)

    @property
    def thread_counts(self) -> list[Threads]:
        return values.parse_threads("--threads", self.threads)

    @property
    def cpu_list(self) -> list[int] | None:
        return None if self.cpus is None else values.parse_cpus("--cpus", self.cpus)


@dataclass(frozen=True, kw_only=True)
class EffortOptions(Options):
    """How long each case is measured."""

    warmup: Annotated[
        int | None, Flag("-w --warmup", "Warm-up calls after each load.", "N", check=values.check_count)
    ] = None
    repeat: Annotated[
        int | None,
        Flag(
            "-r --repeat",
            "Timed samples per case and runtime, in place of the adaptive count.",
            "N",
            check=values.check_positive_count,
        ),
    ] = None
    max_repeat_time: Annotated[
        float | None,
        Flag(
            "-t --max-repeat-time",
            "A cap on the timed seconds per case and runtime, and on its warm-up.",
            "S",
            check=values.check_seconds,
        ),
    ] = None
    precision: Annotated[
        str | float | None,
        Flag(
            "--precision",
            "Stop a case once its intervals are this tight. Default: 1.5%.",
            "P",
            type=str | None,
            check=parse_fraction,
        ),
    ] = None
    budget: Annotated[
        float | None,
        Flag(
            "--budget",
            "Seconds to spend per case and runtime, on average. Default: 0.4 to 4, by the sweep.",
            "S",
            check=values.check_seconds,
        ),
    ] = None

    def passed_over(self) -> list[str]:
        """Return a sentence for each option that another overrides."""
        given = {"--precision": self.precision, "--budget": self.budget} if self.repeat else {}
        return [
            f"{flag} has no effect, since -r sets the count." for flag in given if given[flag] is not None
        ]

    @property
    def precision_share(self) -> float:
        return _PRECISION if self.precision is None else parse_fraction("--precision", self.precision)


@dataclass(frozen=True, kw_only=True)
class TimeoutOption(Options):
    timeout: Annotated[
        float | None,
        Flag(
            "--timeout",
            "A load or call that takes longer ends as timeout. Default: 60.",
            "S",
            check=values.check_seconds,
        ),
    ] = None

    @property
    def timeout_s(self) -> float:
        return _TIMEOUT_S if self.timeout is None else self.timeout


@dataclass(frozen=True, kw_only=True)
class TimingOptions(TimeoutOption, EffortOptions, SweepOptions):
    """What `run` and `bisect` have in common."""

    check: Annotated[
        str,
        Flag(
            "--check",
            "With warn, a wrong output is timed all the same, and marked.",
            choices=("error", "warn"),
        ),
    ] = "error"

    def passed_over(self) -> list[str]:
        return SweepOptions.passed_over(self) + EffortOptions.passed_over(self)


@dataclass(frozen=True, kw_only=True)
class CallersOption(Options):
    callers: Annotated[
        int | str | Iterable[int] | None,
        Flag(
            "--callers",
            "So many callers share one loaded model. Several add a callers axis.",
            "N[,N...]",
            type=str | None,
            check=values.parse_callers,
            spell=lambda callers: [values.comma_separated(callers)],
        ),
    ] = None

    @property
    def caller_counts(self) -> list[int]:
        return values.parse_callers("--callers", self.callers)


@dataclass(frozen=True, kw_only=True)
class LayersOption(Options):
    layers: Annotated[
        bool, Flag("--layers", "Add the model's layers as cases, with the axes op and layer.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class Settings(LayersOption, CallersOption, TimingOptions):
    """Every option that the schedule obeys.

    A results file records them, and the command that repeats them.
    """

    latency: Annotated[
        bool, Flag("--latency", "Time single calls, filter none out, and give p50, p95 and p99.")
    ] = False
    profile: Annotated[
        bool, Flag("--profile", "Also find where the time goes: the functions, instructions and nodes.")
    ] = False
    shapes: Annotated[
        str,
        Flag(
            "--shapes",
            "With mixed, one loaded model takes the sweep's shapes in turn.",
            choices=("separate", "mixed"),
        ),
    ] = "separate"
    cache: Annotated[
        str | Iterable[str] | None,
        Flag(
            "--cache",
            "With cold, weights and inputs come from memory in every call. warm,cold adds a cache axis.",
            "warm|cold",
            type=str | None,
            check=values.parse_cache,
            spell=lambda states: [values.comma_separated(states)],
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.caller_counts and self.shapes == "mixed":
            raise BenchbenchError("--shapes mixed has one caller. Remove it, or --callers.")
        others = {
            "--callers": self.caller_counts,
            "--shapes mixed": self.shapes == "mixed",
            "--profile": self.profile,
        }
        for flag in (flag for flag, is_given in others.items() if is_given and "cold" in self.cache_states):
            raise BenchbenchError(f"--cache cold cannot be used with {flag}. Remove one.")
        if self.layers and (self.caller_counts or self.shapes == "mixed"):
            raise BenchbenchError("--layers has one caller and one shape. Remove --callers and --shapes.")

    @property
    def cache_states(self) -> list[str]:
        return values.parse_cache("--cache", self.cache)

    @property
    def is_latency(self) -> bool:
        """Tell whether single calls are timed, with none left out."""
        return self.latency or bool(self.caller_counts)

    @classmethod
    def keywords(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def from_options(cls, options: TimingOptions) -> "Settings":
        """Pick the settings out of a command's options."""
        return cls(**{name: value for name, value in vars(options).items() if name in cls.keywords()})

    def recorded(self, text_inputs: Collection[str]) -> dict[str, object]:
        """Return the settings for a results file.

        The tier and the selection are left out, since the file lists its cases.
        """
        given = {name: getattr(self, name) for name in self.keywords()}
        for name in ("quick", "big", "select", "threads"):
            del given[name]
        given["input"] = [sharing.input_option(text, text_inputs) for text in spell_inputs(self.input)]
        given["inputs"] = None if self.inputs is None else without_paths(os.fspath(self.inputs))
        given["callers"] = self.caller_counts or None
        is_default = "cold" not in self.cache_states and not (self.layers and self.cache_states)
        given["cache"] = None if is_default else self.cache_states
        given["shapes"] = self.shapes if self.shapes == "mixed" else None
        return given | {"cpus": self.cpu_list, "timeout": self.timeout_s, "precision": self.precision_share}
