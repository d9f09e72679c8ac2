"""Lists everything that a reader must know before trusting the figures of one scenario.

The terminal, Markdown, the page, the plots and `tune` all show the list that `of` returns. To add a caveat,
add a class here, with how it is found and how it is said.
"""

import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

from ..common import units, variables
from ..common.axes import case_name
from ..common.enums import RowFlag, Status
from ..common.grouping import grouped
from ..common.text import count, in_a_sentence, joined
from ..results.metadata import Metadata
from ..results.process_run import Reported
from . import noise
from .cases import head_of
from .estimates import Estimate
from .layers import model_axes
from .measurements import calls_needed

Rows = list[Estimate]

FLAG_MEANINGS = {
    RowFlag.STORED_ANSWER: "it returns an earlier call's outputs, so its time leaves out the work.",
    RowFlag.UNTIMED_WORK: "some of the model's work is done outside the timed call.",
    RowFlag.NARROWER_TYPE: "it computes in a narrower type than the model's, so its work is not the same.",
    RowFlag.FLUSHES_DENORMALS: "it takes denormal numbers for zero, which can be far faster.",
    RowFlag.OTHER_CPUS: "it left the CPUs that it was given, so the race was not fair.",
    RowFlag.MORE_THREADS: "it used more threads than it was given, so the race was not fair.",
    RowFlag.FEWER_THREADS: "it did not use all the threads that it was given.",
    RowFlag.PLAIN_KERNELS: "a node fell back from the kernels or the provider that its name stands for.",
}
_NOTABLE_IDLE_S = 0.001
_NOTABLE_THROTTLING_S = 0.01
_FUSED_ABOVE = 1.1  # the sum of a model's layers, over its own time


def _timed(rows: Rows) -> Rows:
    return [row for row in rows if row.median_s]


def _runtimes(rows: Rows, has_it: Callable[[Estimate], object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(row.runtime for row in rows if has_it(row)))


def _reported(rows: Rows) -> dict[str, Reported]:
    return {row.runtime: row.measurement.head.setup.reported for row in _timed(rows)}


@dataclass(frozen=True)
class Caveat:
    """One thing that bears on the figures. As text, it is a whole sentence or two."""

    # The reasons of its rows say the same, so an output that lists those reasons may leave it out.
    repeats_a_reason: ClassVar[bool] = False

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        raise NotImplementedError


@dataclass(frozen=True)
class PartialFile(Caveat):
    shards: tuple[int, ...]  # that it holds, if others are missing
    shard_count: int | None

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        if metadata.partial or metadata.missing_shards:
            yield cls(tuple(metadata.shards) if metadata.missing_shards else (), metadata.shard_count)

    def __str__(self) -> str:
        held = (
            f" They hold shard {', '.join(map(str, self.shards))} of {self.shard_count}."
            if self.shards
            else ""
        )
        return f"These results are partial: the sweep is not complete.{held}"


@dataclass(frozen=True)
class DoubtfulOutputs(Caveat):
    runtimes: tuple[str, ...]
    doubt: str
    repeats_a_reason: ClassVar[bool] = True

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        tests: dict[str, Callable[[Estimate], object]] = {
            "are wrong": lambda row: row.status == Status.MISMATCH,
            "leave the function's range": lambda row: row.accuracy.out_of_range,
            "are disputed": lambda row: row.accuracy.disputed_by,
            "could not be checked": lambda row: row.is_unchecked,
        }
        return (cls(names, doubt) for doubt, test in tests.items() if (names := _runtimes(rows, test)))

    def __str__(self) -> str:
        return f"Outputs of {in_a_sentence(self.runtimes)} {self.doubt}."


@dataclass(frozen=True)
class NeverTimed(Caveat):
    runtimes: tuple[str, ...]
    status: Status
    repeats_a_reason: ClassVar[bool] = True

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        timed = {row.runtime for row in _timed(rows)}
        for status, untimed in grouped(
            (row for row in rows if row.runtime not in timed), lambda row: row.status
        ).items():
            yield cls(_runtimes(untimed, bool), status)

    def __str__(self) -> str:
        return f"Not timed, {self.status}: {', '.join(self.runtimes)}."


@dataclass(frozen=True)
class GuessedInputs(Caveat):
    names: tuple[str, ...]
    repeats_a_reason: ClassVar[bool] = True  # the list of made-up inputs has it

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        if names := tuple(dict.fromkeys(name for row in rows for name in row.conditions.guessed)):
            yield cls(names)

    def __str__(self) -> str:
        return f"Guessed inputs, which decide the work: {', '.join(self.names)}."


@dataclass(frozen=True)
class Flagged(Caveat):
    runtimes: tuple[str, ...]
    flag: RowFlag

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        for flag in RowFlag:
            if names := _runtimes([row for row in rows if flag in row.flags], bool):
                yield cls(names, flag)

    def __str__(self) -> str:
        return f"{', '.join(self.runtimes)}: flagged '{self.flag}': {FLAG_MEANINGS[self.flag]}"


@dataclass(frozen=True)
class MostlyCallOverhead(Caveat):
    runtimes: tuple[str, ...]

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        if names := _runtimes(rows, lambda row: row.overhead.mostly_call_overhead):
            yield cls(names)

    def __str__(self) -> str:
        meaning = "one side pays for a call from Python, so the ratio is no kernel's gain"
        return f"{', '.join(self.runtimes)}: mostly call overhead: {meaning}."


@dataclass(frozen=True)
class UntimedPart(Caveat):
    runtime: str
    part: str

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        return (cls(runtime, str(said.untimed)) for runtime, said in _reported(rows).items() if said.untimed)

    def __str__(self) -> str:
        return f"{self.runtime}: its time leaves out {self.part}."


@dataclass(frozen=True)
class OtherModel(Caveat):
    runtime: str
    file: str
    changes: str

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        works = {row.runtime: row.measurement.head.work for row in rows if row.conditions.variant_changes}
        return (cls(runtime, str(work.variant), str(work.variant_changes)) for runtime, work in works.items())

    def __str__(self) -> str:
        return f"{self.runtime} runs {self.file}: {self.changes}."


@dataclass(frozen=True)
class RuntimeRemark(Caveat):
    """What a built-in runtime says of its own work, or of an option that had no effect in any case."""

    runtime: str
    remark: str

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        for runtime, timed in grouped(_timed(rows), lambda row: row.runtime).items():
            said = [row.measurement.head.setup.reported for row in timed]
            if said[-1].remark:
                yield cls(runtime, str(said[-1].remark))
            if all(reported.no_effect for reported in said):
                yield cls(runtime, str(said[-1].no_effect))

    def __str__(self) -> str:
        return f"{self.runtime}: {self.remark}."


@dataclass(frozen=True)
class ProviderShare(Caveat):
    """The number of nodes that an execution provider ran.

    It leaves the others to onnxruntime's own kernels.
    """

    runtime: str
    nodes: int
    total: int

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        for runtime, said in _reported(rows).items():
            if isinstance(said.provider_nodes, list):
                yield cls(runtime, *said.provider_nodes)

    def __str__(self) -> str:
        return f"{self.runtime}: its provider ran {self.nodes:,} of {count(self.total, 'node')}."


@dataclass(frozen=True)
class Denormals(Caveat):
    where: str  # "weights", "inputs", or both
    flushed_by: tuple[str, ...]

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        if holding := [row for row in _timed(rows) if row.measurement.head.work.denormals_in]:
            where = max((str(row.measurement.head.work.denormals_in) for row in holding), key=len)
            yield cls(where, _runtimes(holding, lambda row: RowFlag.FLUSHES_DENORMALS in row.flags))

    def __str__(self) -> str:
        flushing = "No runtime here was seen to flush them to zero, as onnxruntime,denormals=off does."
        if self.flushed_by:
            flushing = f"They are flushed to zero by {in_a_sentence(self.flushed_by)}."
        return f"The {self.where} hold denormal numbers, on which many CPUs are far slower. {flushing}"


@dataclass(frozen=True)
class Prebuilt(Caveat):
    runtimes: tuple[str, ...]

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        if names := tuple(
            runtime for runtime, said in _reported(rows).items() if said.prebuilt or said.io_binding
        ):
            yield cls(names)

    def __str__(self) -> str:
        return (
            "prebuilt: inputs and outputs are set up once, outside the timed call, for "
            f"{in_a_sentence(self.runtimes)}."
        )


@dataclass(frozen=True)
class LayerCoverage(Caveat):
    """The sum of the times of a model's layers, as a share of the time of the whole model."""

    case: str  # of the model, if there are several
    layers: int
    nodes: int  # of those layers
    shares: tuple[tuple[str, float], ...]  # each runtime, with the sum of its layers over its whole model
    untimed: tuple[tuple[int, str], ...]  # a number of nodes, with the reason

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        models = grouped((row for row in rows if row.layer.covered_share), lambda row: row.layered_model)
        for model, wholes in models.items():
            tally = wholes[0].measurement.head.work.layer_tally
            assert model and tally
            timed = [case for case in model.layers if any(row.is_timed for row in case.values())]
            nodes = sum(head_of(case).work.layer_count or 0 for case in timed)
            untimed = {
                "with no real work": tally["idle"],
                "with a sequence or a map": tally["uncut"],
                "of other layers": tally["working"] - tally["uncut"] - nodes,
            }
            yield cls(
                case_name(model_axes(wholes[0].axes)) if len(models) > 1 else "",
                len(timed),
                nodes,
                tuple((row.runtime, row.layer.covered_share or 0.0) for row in wholes),
                tuple((number, why) for why, number in untimed.items() if number > 0),
            )

    def __str__(self) -> str:
        sums = in_a_sentence(f"{share:.0%} on {runtime}" for runtime, share in self.shares)
        timed = f"{count(self.nodes, 'node')} in {count(self.layers, 'layer')}"
        untimed = [f"{count(number, 'node')} {why}" for number, why in self.untimed]
        is_fused = any(share > _FUSED_ABOVE for _, share in self.shares)
        return joined(
            " ",
            joined(": ", self.case, f"Of the model's time, the timed layers add up to {sums}."),
            "Over 100%, a runtime fuses layers or keeps their data in its own layout." if is_fused else "",
            f"Timed: {timed}.",
            f"Not timed: {in_a_sentence(untimed)}." if untimed else "",
        )


@dataclass(frozen=True)
class ColdCache(Caveat):
    layers: int | None  # that were cold, where the other cases were warm and no axis tells them apart

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        if cold := {row.case for row in _timed(rows) if row.conditions.cache == "cold"}:
            yield cls(None if metadata.scenarios[rows[0].scenario].settings.cache else len(cold))

    def __str__(self) -> str:
        if self.layers:
            return (
                f"The model does not fit the cache, so {count(self.layers, 'layer')} with large weights "
                "ran cold: weights and inputs came from memory in every call."
            )
        return "cold cache: weights and inputs came from memory in every call, and the code did not."


@dataclass(frozen=True)
class WarmLayers(Caveat):
    """Every layer was timed warm, though its weights may come from memory in the model."""

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        tallies = (row.measurement.head.work.layer_tally for row in rows)
        is_large = any(tally and tally.get("may_exceed_cache") for tally in tallies)
        if is_large and all(row.conditions.cache == "warm" for row in rows):
            yield cls()

    def __str__(self) -> str:
        return "The layers ran warm, and the model may not fit the cache. In it, their weights may cost more."


@dataclass(frozen=True)
class OwnEnvironment(Caveat):
    runtime: str
    variables: tuple[str, ...]  # each as NAME=VALUE

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        for runtime, row in {row.runtime: row for row in _timed(rows)}.items():
            options = metadata.machines[row.machine].code_of(row.scenario, runtime).options
            given = tuple(f"{name}={value}" for name, value in variables.set_by(options).items())
            if not all(variable in runtime for variable in given):  # or else its label says so
                yield cls(runtime, given)

    def __str__(self) -> str:
        return f"{self.runtime} ran with {' '.join(self.variables)}."


@dataclass(frozen=True)
class SpeedupsInCalls(Caveat):
    """With several callers, a speedup is not the quotient of the times beside it."""

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        if any((row.conditions.callers or 1) > 1 and row.speedup and not row.is_baseline for row in rows):
            yield cls()

    def __str__(self) -> str:
        return "With callers, faster and slower are in calls finished, not in a call's time."


@dataclass(frozen=True)
class IdleSpinning(Caveat):
    """CPU time that a runtime burns after its last call.

    No timed figure holds it, since a worker is paused as soon as its turn ends.
    """

    runtime: str
    seconds: float

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        for runtime, its_rows in grouped(rows, lambda row: row.runtime).items():
            if (most_s := max(row.throughput.idle_cpu_s or 0.0 for row in its_rows)) > _NOTABLE_IDLE_S:
                yield cls(runtime, most_s)

    def __str__(self) -> str:
        return f"{self.runtime} burns up to {units.seconds(self.seconds)} more CPU time after its last call."


@dataclass(frozen=True)
class TooFewCalls(Caveat):
    """Single calls were timed, but some row has too few of them for a p95."""

    runtime: str
    case: str
    calls: int
    budget_s: float  # that would give enough

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        if short := [row for row in _timed(rows) if row.measurement.is_latency and row.latency.p95_s is None]:
            row = min(short, key=lambda row: row.sampling.samples)
            factor = math.ceil(calls_needed("p95") / row.sampling.samples)
            yield cls(
                row.runtime,
                row.case,
                row.sampling.samples,
                units.rounded_up(1.2 * factor * row.measurement.spent_s),
            )

    def __str__(self) -> str:
        needed = calls_needed("p95")
        return (
            f"p95 needs {needed} calls, and {self.runtime} lacks {needed - self.calls} in {self.case}. "
            f"Give -r {needed}, or about --budget {self.budget_s:g}."
        )


@dataclass(frozen=True)
class Throttled(Caveat):
    seconds: float

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        machines = metadata.machines.values()
        return (
            cls(machine.throttled_s) for machine in machines if machine.throttled_s > _NOTABLE_THROTTLING_S
        )

    def __str__(self) -> str:
        return (
            f"A CPU quota throttled the run for {units.seconds(self.seconds)}, so times may be too high. "
            "Use fewer threads, or raise the quota."
        )


@dataclass(frozen=True)
class TakenCpus(Caveat):
    share: float
    rows: int

    @classmethod
    def find(cls, rows: Rows, metadata: Metadata) -> Iterator[Self]:
        if shares := [share for row in rows if (share := noise.taken_share(row.measurement))]:
            yield cls(statistics.median(shares), len(shares))

    def __str__(self) -> str:
        return (
            f"Other programs took the CPUs for about {self.share:.0%} of the time, in "
            f"{count(self.rows, 'row')}, "
            "whose times may be too high. Close them, or choose idle CPUs with --cpus."
        )


def of(rows: Rows, metadata: Metadata) -> list[Caveat]:
    """Find every caveat of some rows of one scenario, in the order of the classes above."""
    return [caveat for kind in Caveat.__subclasses__() for caveat in kind.find(rows, metadata)]


def beside_reasons(found: list[Caveat]) -> list[str]:
    """Put caveats into words, for an output that also lists the reasons of its rows."""
    return [str(caveat) for caveat in found if not caveat.repeats_a_reason]
