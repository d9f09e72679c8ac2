"""Lists the fixed words of benchbench's output: statuses, verdicts and metrics."""

from enum import StrEnum


class Word(StrEnum):
    """A fixed word of the output, which is equal to its plain text."""


def plain_words(record: dict[str, object]) -> dict[str, object]:
    """Turn each word in a record into an ordinary string, for serializers that know no other kind."""

    def plain(value: object) -> object:
        if isinstance(value, list):
            return [plain(item) for item in value]
        return str(value) if isinstance(value, Word) else value

    return {name: plain(value) for name, value in record.items()}


class Status(Word):
    """What came of one case on one runtime, from the best to the worst."""

    OK = "ok"
    UNAVAILABLE = "unavailable"
    UNSUPPORTED = "unsupported"
    TIMEOUT = "timeout"
    ERROR = "error"
    MISMATCH = "mismatch"


class RowFlag(Word):
    """Why a time is not what its table's heading says."""

    STORED_ANSWER = "stored answer"
    UNTIMED_WORK = "untimed work"
    NARROWER_TYPE = "narrower type"
    FLUSHES_DENORMALS = "flushes denormals"
    OTHER_CPUS = "other CPUs"
    MORE_THREADS = "more threads"
    FEWER_THREADS = "fewer threads"
    PLAIN_KERNELS = "plain kernels"

    @property
    def is_of_no_work(self) -> bool:
        return self in (RowFlag.STORED_ANSWER, RowFlag.UNTIMED_WORK)


class Verdict(Word):
    """The verdict on one row of a comparison, from the worst to the least remarkable."""

    BROKEN = "broken"
    FAILING = "failing"  # on the new side, and the old has no time either
    REMOVED = "removed"
    INCOMPARABLE = "incomparable"
    SLOWER = "slower"
    NOT_COMPARED = "not compared"  # the new side has a time, and the old side should have one but has none
    INCONCLUSIVE = "inconclusive"
    FASTER = "faster"
    ADDED = "added"
    SAME = "same"


class Undecided(Word):
    """Why a ratio is inconclusive: the `reason` of its row."""

    TOO_FEW = "too few processes"
    NOISE = "noise"
    NEAR_THRESHOLD = "too near the threshold"
    MACHINE_DIFFERED = "the machine's speed differed"
    NARROWER_TYPE = "the new side computes in a narrower type"
    NO_WORK = "a time leaves out the work"
    METHODS_DIFFER = "the methods differ"
    CALL_OVERHEAD = "the cost of a call from Python could undo it"


class Method(Word):
    """What the ratio in a comparison rests on, from the best evidence to the weakest."""

    PAIRED = "paired"  # both sides in one run
    RELATIVE = "relative"  # each side's ratio to a runtime that is in both runs
    SEPARATE = "separate"  # the two times


class Outcome(Word):
    """One of the three ways in which a command ends."""

    PASSED = "passed"
    FAILED = "failed"
    NO_VERDICT = "no verdict"


class GateOutcome(Word):
    """The outcome of a gate, from the best to the worst."""

    SKIPPED = "skipped"
    PASSED = "passed"
    UNDECIDED = "undecided"
    FAILED = "failed"


class OutputVerdict(Word):
    """The verdict on one output of a runtime, against the expected one."""

    PASS = "PASS"
    REVIEW = "REVIEW"
    UNCHECKED = "UNCHECKED"
    DISPUTED = "DISPUTED"


class FaultKind(Word):
    """A way in which a result of an elementwise function is wrong, whatever the tolerance."""

    NAN = "nan"  # it is NaN and should not be, or the reverse
    INF = "inf"  # it is infinite and should not be, or the reverse
    RANGE = "range"  # the function never takes that value


class ReleaseVerdict(Word):
    """The verdict on one release or commit that `bisect` tried."""

    GOOD = "good"
    BAD = "bad"
    INCONCLUSIVE = "inconclusive"
    SKIPPED = "skipped"


class Metric(Word):
    TIME = "time"
    LOAD = "load"
    FIRST_CALL = "first-call"
    MEMORY = "memory"
    P95 = "p95"
    THROUGHPUT = "throughput"  # it is compared as the time between two answers, so that more is worse
    CPU = "cpu"


class Goal(Word):
    """What `tune` looks for the best of."""

    LATENCY = "latency"
    THROUGHPUT = "throughput"
    CPU = "cpu"

    @property
    def metric(self) -> Metric:
        return Metric.TIME if self == Goal.LATENCY else Metric(self.value)
