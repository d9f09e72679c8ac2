"""The outputs that each runtime must give for one case, from something that is independent of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ..runtimes.contender import Contender
from ..runtimes.workload import Workload
from ..worker.protocol import Difference, Expected, Tolerances
from . import judges
from .judges import Judges, Opinion


@dataclass(frozen=True)
class Dispute:
    """A runtime and a judge differ over an output, and nothing can say which is right."""

    rival: str
    difference: Difference


@dataclass(frozen=True)
class Ruling:
    """Of an appeal, on one output."""

    opinion: Opinion  # that it is checked against from now on. In a dispute, the runtime's own
    is_wrong: bool = False
    dispute: Dispute | None = None


@dataclass(frozen=True)
class Expectation:
    sets: list[list[Expected]]  # for each set of inputs
    why_unchecked: str  # why some output has nothing to be checked against
    disputes: dict[str, Dispute] = field(default_factory=dict)  # by the name of a tensor


def _layout(opinion: Opinion) -> dict[str, tuple[str, list[int]]]:
    return {name: (handle["dtype"], handle["shape"]) for name, handle in opinion.outputs[0].items()}


class Panel:
    """Each judge is asked once, and only when its opinion is needed."""

    def __init__(self, workload: Workload, contenders: list[Contender], asker: Judges) -> None:
        self.workload, self._plan, self.asker = workload, workload.plan, asker
        self.golden = judges.golden(workload)
        self._evaluated = [judges.evaluated(workload)] if self._plan.evaluate and self._needs_judges else []
        self._judges = judges.runtimes_for(workload, contenders)
        self._opinions: dict[str, Opinion] = {}

    @property
    def _needs_judges(self) -> bool:
        return not all(all(self.golden.of(output)) for output in self._plan.outputs)

    def opinion(self, judge: Contender) -> Opinion:
        if judge.label not in self._opinions:
            self._opinions[judge.label] = self.asker.ask(judge, self.workload)
        return self._opinions[judge.label]

    def conforms(self, opinion: Opinion, output: str) -> bool:
        """To the type and the shape that the model declares."""
        declared, handle = self._plan.outputs[output], opinion.outputs[0].get(output)
        if handle is None:
            return declared.dtype is None
        return declared.admits(handle["dtype"], handle["shape"])

    def _has_a_vote(self, opinion: Opinion) -> bool:
        """Not if it contradicts the model, unless a second judge shows that the model declares it wrongly."""
        if not opinion.outputs:
            return False
        if all(self.conforms(opinion, output) for output in self._plan.outputs):
            return True
        others = (other for other in map(self.opinion, self._judges) if other is not opinion)
        return any(other.outputs and _layout(other) == _layout(opinion) for other in others)

    def votes(self, outside: str | None = None) -> Iterator[Opinion]:
        """The opinions that count, but for that of the family `outside`."""
        yield from self._evaluated
        opinions = (self.opinion(judge) for judge in self._judges if judge.family != outside)
        yield from filter(self._has_a_vote, opinions)

    def first_judge(self) -> Contender | None:
        """The first runtime that can run the model."""
        return next((judge for judge in self._judges if self.opinion(judge).outputs), None)

    def first_opinion(self, contender: Contender) -> Opinion:
        if not self._needs_judges:
            return Opinion("")
        if self._plan.is_random:
            return Opinion("", why_not="its outputs are random")
        if opinion := next(self.votes(outside=contender.family), None):
            return opinion
        opinions = [self.opinion(judge) for judge in self._judges if judge.family != contender.family]
        excuses = ", ".join(
            f"{one.source}: {one.why_not if one.why_not else 'contradicts the declared shape or type'}"
            for one in opinions
        )
        return Opinion("", why_not=f"nothing independent can run it ({excuses}). Give [check.expected]")

    def tolerances(self, output: str, contender: Contender | None = None) -> Tolerances:
        """A variant of the model has its own arithmetic, and its own types."""
        found = self._plan.tolerances(output)
        if variant := self.workload.variant(contender) if contender else None:
            found["rounding"] = max(found.get("rounding", 0.0), variant.source.rounding)
            if dtype := variant.outputs.get(output):
                found["dtype"] = dtype
        return found

    def expect(self, contender: Contender, rulings: Mapping[str, Ruling]) -> Expectation:
        """A golden file overrules any opinion. `rulings` are by the model's outputs."""
        first, disputes = self.first_opinion(contender), {}
        sets: list[list[Expected]] = [[] for _ in self.golden.outputs]
        for output in self._plan.outputs:
            ruling, tolerances = rulings.get(output, Ruling(first)), self.tolerances(output, contender)
            for number, expected in enumerate(sets):
                opinion = self.golden if self.golden.of(output)[number] else ruling.opinion
                if not opinion.outputs:
                    expected.append(Expected(name=output, tensor=None, source=None, tolerances=tolerances))
                    continue
                for name, tensor in opinion.of(output)[number].items():
                    one = Expected(name=name, tensor=tensor, source=opinion.source, tolerances=tolerances)
                    if ruling.dispute and opinion is not self.golden:
                        disputes[name] = ruling.dispute
                        one["tensor"] = one["source"] = None
                    expected.append(one)
        return Expectation(sets, first.why_not, disputes)
