"""Defines what a results file says of its scenarios and machines, as JSON in the parquet footer."""

import itertools
import tomllib
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer
from typing_extensions import TypedDict

from ..common import hiding
from ..common.enums import Goal, Metric

FORMAT_VERSION = 8


class Record(BaseModel):
    """The base class of the footer's records.

    A field of type `Any` holds JSON that a user or a runtime gave.
    """

    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="strings")


class Claim(Record):
    """A gate as the results file records it.

    `limit` is a speedup, a time in seconds, or a number of calls per second.
    """

    runtime: str
    where: dict[str, list[Any]]
    kind: str
    limit: float

    @property
    def percentile(self) -> str | None:
        """Return the percentile that the gate bounds, such as "p95", or None if it bounds no latency."""
        return self.kind.removeprefix("max_") if self.kind.startswith("max_p") else None

    @property
    def is_of_speedup(self) -> bool:
        return self.kind.endswith("_speedup")


class CaseThreshold(Record):
    where: dict[str, list[Any]] = {}
    threshold: float


class CommitRecord(TypedDict):
    """The commit that a runtime's code came from, if that code is in a git repository."""

    commit: str  # its hash, with -dirty after it if the working tree had changes
    commit_time: int
    commit_depth: int | None  # the number of its ancestors. A shallow clone cannot tell


class RunSettings(Record):
    """The settings with which a scenario was run.

    The footer holds only those that were set. Keys that are not named here are kept.
    """

    model_config = ConfigDict(extra="allow")

    tier: str | None = None
    input: list[str] = []
    inputs: str | None = None
    threads: Any = None
    cpus: list[int] | None = None
    pin: bool = True
    warmup: int | None = None
    repeat: int | None = None
    max_repeat_time: float | None = None
    check: str = "error"
    latency: bool = False
    callers: list[int] | None = None
    shapes: str | None = None
    cache: list[str] | None = None  # unless it is only warm, as by default
    layers: bool = False
    profile: bool = False
    cluster: str | None = None
    # The rest are of `tune`.
    max_p95_s: float | None = None
    goal: Goal | None = None  # only the finalists' file has one
    default: tuple[str, int, int] | None = None  # the label, threads and callers of onnxruntime's defaults
    python: str | None = None  # the code that sets up the best

    @model_serializer(mode="wrap")
    def _without_unset(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if name in self.model_fields_set}

    def updated(self, **values: object) -> "RunSettings":
        return RunSettings.model_validate(self.model_dump() | values)

    @property
    def is_capped(self) -> bool:
        """Tell whether -r or -t limited the samples."""
        return bool(self.repeat or self.max_repeat_time)


class ScenarioRecord(Record):
    text: str
    description: str = ""
    runtimes: dict[str, str]  # label -> spec. The first is the baseline
    axes: dict[str, list[Any]]  # every value, in the sweep's order
    cases: int
    digest: str  # of the cases, and of the user's files that they read
    settings: RunSettings = Field(default_factory=RunSettings)
    plot: dict[str, str] = {}
    gates: list[Claim] = []
    thresholds: list[CaseThreshold] = []  # the last that matches a case holds

    @property
    def baseline(self) -> str:
        return next(iter(self.runtimes))

    @property
    def speedup_metric(self) -> Metric:
        """Return the metric that speedups are measured in.

        With callers it is throughput, since unfair queueing makes the median call look fast.
        """
        if self.settings.goal:
            return self.settings.goal.metric
        return Metric.THROUGHPUT if self.settings.callers else Metric.TIME

    @property
    def times_wrong_outputs(self) -> bool:
        return self.settings.check == "warn"

    @property
    def is_of_tune(self) -> bool:
        return "max_p95_s" in self.settings.model_fields_set

    @property
    def is_latency(self) -> bool:
        return bool(self.settings.latency or self.settings.callers)

    @property
    def model_table(self) -> dict[str, Any]:
        """Return the scenario's [model] table, or an empty one if its text was not recorded."""
        try:
            return dict(tomllib.loads(self.text)["model"])
        except (ValueError, KeyError):
            return {}


class CodeRecord(Record):
    """The options that one runtime was given, and the code that it loaded."""

    options: dict[str, str] = {}
    releases: dict[str, str] = {}  # published packages, with their versions
    files: dict[
        str, str
    ] = {}  # the rest, with their hashes. A key is a name, a slash, and a hash of the folder

    def conflicts(self, other: "CodeRecord") -> list[str]:
        """Return the names of the packages and files that are in both records and differ."""
        ours, theirs = self.releases | self.files, other.releases | other.files
        return [key.split("/")[0] for key, value in theirs.items() if ours.get(key, value) != value]

    def conflicts_anywhere(self, other: "CodeRecord") -> list[str]:
        """Return the names of the packages and files that differ, matching files by name whichever folders
        they are in.
        """
        ours, theirs = (
            {(key.split("/")[0], value) for key, value in (record.releases | record.files).items()}
            for record in (self, other)
        )
        pairs = itertools.product(ours - theirs, theirs - ours)
        return sorted(
            {mine[0] for mine, other in pairs if mine[0] == other[0] and not hiding.may_be_equal(mine, other)}
        )

    def add(self, other: "CodeRecord") -> None:
        self.options = other.options
        self.releases |= other.releases
        self.files |= other.files


class MachineRecord(Record):
    name: str
    cpu: str
    python: str  # of the process that ran the noise probe
    numpy: str
    details: dict[str, Any] = {}
    environment: dict[str, str] = {}
    runtimes: dict[str, dict[str, dict[str, Any]]] = {}  # scenario -> label -> versions and settings
    code: dict[str, dict[str, CodeRecord]] = {}  # by scenario and label
    throttled_s: float = 0.0

    def facts(self, scenario: str, label: str) -> dict[str, Any]:
        """Return what was recorded of one runtime in one scenario, such as its version and build."""
        return self.runtimes.get(scenario, {}).get(label, {})

    def code_of(self, scenario: str, label: str) -> CodeRecord:
        return self.code.get(scenario, {}).get(label, CodeRecord())

    def changed_code(self, other: "MachineRecord") -> tuple[str, list[str]] | None:
        """Find a runtime whose code differs between two records.

        Return its label and the names of what differs.
        """
        for scenario, runtimes in other.code.items():
            for label, code in runtimes.items():
                if names := self.code_of(scenario, label).conflicts(code):
                    return label, names
        return None


class Metadata(Record):
    format_version: int = FORMAT_VERSION
    benchbench: str
    created: str
    command: str = ""
    tag: str | None = None
    warmed_up: bool = True  # before each turn's samples
    partial: bool = False
    journal: str | None = None  # the first line of the journal that continues this file
    cut_short: bool | None = None  # in a merged file: whether it is partial for more than its missing shards
    shards: list[int] = []
    shard_count: int | None = None
    scenarios: dict[str, ScenarioRecord] = {}
    machines: dict[str, MachineRecord] = {}

    @property
    def commit(self) -> dict[str, Any] | None:
        """Return the recorded facts of the first runtime that has a commit, or None."""
        scenarios = (
            of_scenario for machine in self.machines.values() for of_scenario in machine.runtimes.values()
        )
        return next(
            (facts for runtimes in scenarios for facts in runtimes.values() if "commit" in facts), None
        )

    @property
    def missing_shards(self) -> list[int]:
        numbers = range(1, self.shard_count + 1) if self.shard_count else []
        return [number for number in numbers if number not in self.shards]
