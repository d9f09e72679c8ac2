"""Declares the options of the commands that have many."""

import dataclasses
import itertools
import os
import shlex
from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from ..common import sharing
from ..common.enums import Goal, Metric
from ..common.errors import BenchbenchError
from ..common.text import plain, without_paths
from ..common.units import parse_fraction
from . import values
from .declaration import Flag, Options
from .settings import (
    CallersOption,
    LayersOption,
    Select,
    Settings,
    SweepOptions,
    TimeoutOption,
    TimingOptions,
)
from .values import PathLike, listed

Progress = Callable[[float, str], None]  # is told the share that is done, and the scenario in hand

_SCENARIO_HELP = "A bundled name, a .toml file, an .onnx or .ort file, or a folder that holds one."
_OF_THE_WORK = ("threshold", "quick", "big", "select", "input", "inputs", "threads", "check", "layers")

Force = Annotated[bool, Flag("--force", "Replace the file if it exists.")]
ForceFiles = Annotated[bool, Flag("--force", "Replace files that benchbench did not write, too.")]
Threshold = Annotated[
    str | float | None,
    Flag(
        "--threshold",
        "The smallest change that counts. Default: the scenario's, or 5%.",
        "P",
        type=str | None,
        check=parse_fraction,
    ),
]
Original = Annotated[
    PathLike | None,
    Flag(
        "--original",
        "The scikit-learn, LightGBM, XGBoost or PyTorch model that was exported. It is the baseline.",
        "FILE[@PYTHON]",
        type=str | None,
    ),
]
OneScenario = Annotated[PathLike, Flag("", _SCENARIO_HELP, "SCENARIO", type=str)]
RealValues = Annotated[
    bool, Flag("--real-values", "Put the model's real weights and inputs into the reproducers.")
]
MetricName = Annotated[str, Flag("--metric", "What to compare. Default: time.", choices=tuple(Metric))]


def _words(start: list[str], options: SweepOptions, keywords: Collection[str]) -> list[str]:
    """Spell a command with those of its options that are named.

    It names the tier, which a machine may choose.
    """
    is_big = True if options.tier == "big" else None
    with_tier = dataclasses.replace(options, quick=options.tier == "quick", big=is_big)
    return ["benchbench", *start, *with_tier.as_words(keywords)]


def _shared(words: list[str], text_inputs: Collection[str]) -> str:
    """Join a command's words into a line that holds no private value and no folder."""
    hide = {"--runtime": sharing.spec, "--input": lambda text: sharing.input_option(text, text_inputs)}
    words = [hide.get(flag, str)(word) for flag, word in zip(["", *words], words, strict=False)]
    return shlex.join(plain(without_paths(word)) for word in words)


def _command_line(
    start: list[str], options: SweepOptions, keywords: Collection[str], text_inputs: Collection[str]
) -> str:
    return _shared(_words(start, options, keywords), text_inputs)


@dataclass(frozen=True)
class ScenarioOptions(Options):
    scenarios: Annotated[
        PathLike | Iterable[PathLike], Flag("", _SCENARIO_HELP, "SCENARIO...", type=list[str])
    ]
    _: KW_ONLY
    runtimes: Annotated[
        str | Iterable[str] | None,
        Flag(
            "--runtime",
            "[LABEL=]WHAT[==VERSION][,OPTION=VALUE...][@PYTHON]. Repeat it; the first is the baseline.",
            "SPEC",
            type=list[str] | None,
        ),
    ] = None
    original: Original = None
    progress: Progress | None = None


@dataclass(frozen=True, kw_only=True)
class RunOptions(Settings, ScenarioOptions):
    against: Annotated[
        PathLike | None,
        Flag(
            "--against",
            "Race the builds of these results, or of this revision.",
            "FILE|last|git:REV",
            type=str | None,
        ),
    ] = None
    threshold: Threshold = None
    relative_to: Annotated[
        str | None, Flag("--relative-to", "With --against: compare speedups over this runtime.", "LABEL")
    ] = None
    tag: Annotated[str | None, Flag("--tag", "A name for this run in a history.", "TEXT")] = None
    output: Annotated[
        PathLike | None,
        Flag("-o --output", "Default: results/SCENARIO-TIMESTAMP.parquet.", "FILE", type=str | None),
    ] = None
    resume: Annotated[bool, Flag("--resume", "Keep the file's samples and finish its sweep.")] = False
    force: Force = False
    plots: Annotated[bool, Flag("--no-plots", "Draw nothing.")] = True
    shard: Annotated[
        str | None, Flag("--shard", "Only part K of N, for 'merge' to join.", "K/N", check=values.parse_shard)
    ] = None
    scheduler: Annotated[str | None, Flag("--scheduler", "Measure on this Dask cluster.", "ADDRESS")] = None
    each_host: Annotated[bool, Flag("--each-host", "With --scheduler: every case on every host.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.each_host and not self.scheduler:
            raise BenchbenchError("--each-host runs on the hosts of a cluster. Add --scheduler ADDRESS.")
        if self.relative_to and self.against is None:
            raise BenchbenchError("--relative-to says how to compare. Add --against FILE, or --against last.")
        if self.against is None and self.threshold is not None:
            raise BenchbenchError("--threshold says how to compare. Add --against FILE, or --against last.")
        if self.revision is not None and (self.scheduler or self.relative_to):
            raise BenchbenchError(
                "--against git:REV races on this machine. Remove --scheduler and --relative-to."
            )
        if self.scheduler and (self.layers or self.shapes == "mixed"):
            flag = "--layers" if self.layers else "--shapes mixed"
            raise BenchbenchError(f"{flag} runs on one machine. Remove it, or --scheduler.")
        if self.resume and self.force:
            raise BenchbenchError("--resume keeps a file's samples and --force replaces them. Choose one.")

    @property
    def revision(self) -> str | None:
        """Return the git revision that --against names, if it names one."""
        return self.against[4:] if isinstance(self.against, str) and self.against.startswith("git:") else None

    def repeating_words(self) -> list[str]:
        """Return the command that measures the same again, with the user's own values and paths."""
        raced = ["against", "threshold"] if self.revision else []
        scenarios = [os.fspath(name) for name in listed(self.scenarios)]
        return _words(["run", *scenarios], self, ["runtimes", "original", *Settings.keywords(), *raced])

    def command_line(self, text_inputs: Collection[str]) -> str:
        """Return that command in the form that a results file records."""
        return _shared(self.repeating_words(), text_inputs)


@dataclass(frozen=True, kw_only=True)
class CheckOptions(LayersOption, TimeoutOption, SweepOptions, ScenarioOptions):
    edges: Annotated[bool, Flag("--edges", "Try awkward sizes, awkward buffers and special values too.")] = (
        False
    )
    accuracy: Annotated[
        bool, Flag("--accuracy", "Find an elementwise function's largest error over its whole domain.")
    ] = False
    exhaustive: Annotated[bool, Flag("--exhaustive", "With --accuracy, try every float32.")] = False
    output: Annotated[
        PathLike | None,
        Flag(
            "-o --output",
            "Save the outputs, with pictures of images and of --accuracy.",
            "DIR",
            type=Path | None,
        ),
    ] = None
    force: ForceFiles = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.exhaustive and not self.accuracy:
            raise BenchbenchError("--exhaustive is for --accuracy. Add that, or remove it.")
        if self.layers and (self.edges or self.accuracy):
            raise BenchbenchError(
                "--layers checks a model's real values, and --edges and --accuracy try others. "
                "Use those on the scenario that 'benchbench new MODEL --layers' writes."
            )


@dataclass(frozen=True)
class ReleaseOptions(Options):
    scenario: OneScenario
    _: KW_ONLY
    good: Annotated[str, Flag("--good", "A release or a commit that is fast, or right.", "VERSION|git:REV")]
    bad: Annotated[
        str,
        Flag(
            "--bad", "One that is slow, or wrong. If it is the earlier, the fix is sought.", "VERSION|git:REV"
        ),
    ]
    package: Annotated[str, Flag("--package", "Default: onnxruntime.", "NAME")] = "onnxruntime"
    runtime: Annotated[
        str | None,
        Flag("--runtime", "How to run each: a runtime with options, a file, or a label.", "SPEC"),
    ] = None
    metric: MetricName = "time"
    threshold: Threshold = None
    explain: Annotated[bool, Flag("--explain", "Then find the nodes that changed, as 'explain' does.")] = (
        False
    )
    real_values: RealValues = False


@dataclass(frozen=True, kw_only=True)
class BisectOptions(LayersOption, CallersOption, TimingOptions, ReleaseOptions):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.explain and self.layers:
            raise BenchbenchError("--explain cuts the whole model itself. Remove it, or --layers.")
        if self.explain and self.metric not in (Metric.TIME, Metric.LOAD):
            raise BenchbenchError(f"--explain is for time and load, not {self.metric}. Remove one.")
        if self.real_values and not self.explain:
            raise BenchbenchError(
                "--real-values is for the reproducers of --explain. Add that, or remove it."
            )

    def command_line(self, good: str, bad: str, text_inputs: Collection[str]) -> str:
        """Return the command that shows the difference between two releases, on any machine."""
        prefix, package = ("git:", []) if self.good.startswith("git:") else ("", ["--package", self.package])
        start = ["bisect", os.fspath(self.scenario), *package, "--good", prefix + good, "--bad", prefix + bad]
        return _command_line(start, self, ["runtime", "metric", "callers", *_OF_THE_WORK], text_inputs)


@dataclass(frozen=True)
class RangeOptions(Options):
    scenario: OneScenario
    _: KW_ONLY
    commits: Annotated[str, Flag("--commits", "Those after A up to B, and A.", "A..B")]
    output: Annotated[
        PathLike,
        Flag("-o --output", "For the page and its races. Default: results/history.", "DIR", type=str),
    ] = "results/history"
    runtimes: Annotated[
        str | Iterable[str] | None,
        Flag("--runtime", "As for 'run'. Default: the scenario's.", "SPEC", type=list[str] | None),
    ] = None
    threshold: Threshold = None
    force: ForceFiles = False
    progress: Progress | None = None


@dataclass(frozen=True, kw_only=True)
class HistoryOptions(LayersOption, TimingOptions, RangeOptions):
    def command_line(self, text_inputs: Collection[str]) -> str:
        return _command_line(
            ["history", os.fspath(self.scenario)], self, ["commits", "runtimes", *_OF_THE_WORK], text_inputs
        )


@dataclass(frozen=True)
class PairOptions(Options):
    scenario: OneScenario
    _: KW_ONLY
    runtimes: Annotated[
        Iterable[str] | None,
        Flag(
            "--runtime", "Twice: the old one, then the new one. As for 'run'.", "SPEC", type=list[str] | None
        ),
    ] = None
    output: Annotated[
        PathLike | None,
        Flag(
            "-o --output",
            "Where the reproducers go. Default: a new folder in results/.",
            "DIR",
            type=str | None,
        ),
    ] = None
    force: ForceFiles = False
    real_values: RealValues = False
    threshold: Threshold = None
    metric: Annotated[
        str, Flag("--metric", "What to explain. Default: time.", choices=(Metric.TIME, Metric.LOAD))
    ] = "time"


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(TimingOptions, PairOptions):
    def command_line(self, text_inputs: Collection[str]) -> str:
        return _command_line(
            ["explain", os.fspath(self.scenario)], self, ["runtimes", "metric", *_OF_THE_WORK], text_inputs
        )


@dataclass(frozen=True)
class GoalOptions(Options):
    scenario: OneScenario
    _: KW_ONLY
    goal: Annotated[str, Flag("--goal", "What to make best. Default: latency.", choices=tuple(Goal))] = (
        "latency"
    )
    max_p95: Annotated[
        str | None,
        Flag("--max-p95", "A bound on the p95 latency, such as 20ms.", "TIME", check=values.parse_duration),
    ] = None
    runtimes: Annotated[
        str | Iterable[str] | None,
        Flag(
            "--runtime",
            "Search only these. As for 'run'. Default: all that are installed.",
            "SPEC",
            type=list[str] | None,
        ),
    ] = None
    original: Original = None
    output: Annotated[
        PathLike | None,
        Flag("-o --output", "Default: results/SCENARIO-tuned-TIMESTAMP.parquet.", "FILE", type=str | None),
    ] = None
    force: Force = False
    plots: Annotated[bool, Flag("--no-plots", "Draw nothing.")] = True

    @property
    def bound_s(self) -> float | None:
        return None if self.max_p95 is None else values.parse_duration("--max-p95", self.max_p95)


@dataclass(frozen=True, kw_only=True)
class TuneOptions(CallersOption, TimingOptions, GoalOptions):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.precision is not None:
            raise BenchbenchError(
                "--precision: tune gives each finalist six processes. Remove it, or use -r."
            )

    def command_line(self, text_inputs: Collection[str]) -> str:
        keywords = ["goal", "max_p95", "runtimes", "original", "callers", "cpus", *_OF_THE_WORK]
        return _command_line(["tune", os.fspath(self.scenario)], self, keywords, text_inputs)


@dataclass(frozen=True)
class CompareOptions(Options):
    results: Annotated[PathLike, Flag("", "The earlier results, or one paired run.", "OLD", type=Path)]
    other: Annotated[PathLike | None, Flag("", "The later results.", "[NEW]", type=Path | None)] = None
    _: KW_ONLY
    old: Annotated[
        str | Iterable[str] | None,
        Flag("--old", "With one file: the runtime to compare against.", "LABEL", type=list[str] | None),
    ] = None
    new: Annotated[
        str | Iterable[str] | None,
        Flag(
            "--new",
            "With one file: the runtime under test. Repeat both for more pairs.",
            "LABEL",
            type=list[str] | None,
        ),
    ] = None
    threshold: Threshold = None
    relative_to: Annotated[
        str | None,
        Flag(
            "--relative-to", "Compare speedups over this runtime, for files from different machines.", "LABEL"
        ),
    ] = None
    metric: MetricName = "time"
    select: Select = None
    rerun: Annotated[bool, Flag("--rerun", "Race the two files' builds now.")] = False
    progress: Progress | None = None  # of that race
    only_new: bool = False  # what the second file did not measure is left out, and not called removed

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rerun and (self.other is None or self.relative_to):
            raise BenchbenchError("--rerun races the builds of two files. Name both, and no --relative-to.")
        if self.other is None:
            is_complete = bool(self.old and self.new and not self.relative_to)
        else:
            is_complete = not self.old and not self.new
        if not is_complete:
            raise BenchbenchError(
                "compare takes two files, or one file with both --old and --new and no --relative-to."
            )
        if len(listed(self.old)) not in (1, len(listed(self.new))) and self.old:
            raise BenchbenchError("give a --new for each --old, or one --old for all of them.")

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Return the pairs of labels that --old and --new name."""
        return list(dict.fromkeys(zip(itertools.cycle(listed(self.old)), listed(self.new))))
