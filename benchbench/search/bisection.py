"""The search for the version in which a runtime changed. Each step is a paired run against the good one."""

import dataclasses
import logging
import math
from dataclasses import dataclass, field

from ..analysis.comparison import Criteria
from ..analysis.estimates import estimate
from ..analysis.verdicts import Change
from ..common.enums import Metric, ReleaseVerdict, Verdict
from ..common.errors import BenchbenchError, CannotStart, ToolFailed
from ..options.commands import BisectOptions
from ..options.settings import Settings
from ..results.findings import Step
from ..results.recording import Recording
from . import binary
from .lines import line_for
from .pairs import Pair, race_pairs

log = logging.getLogger("benchbench")


@dataclass(frozen=True)
class Found:
    ends: Recording  # the race of the two versions that the user named
    pairs: list[Pair]  # in that race
    steps: list[Step]  # the first is the bad one of those two
    good: str  # the two between which the change lies, in either order
    bad: str
    case: str | None = None  # the one that the search followed. None if the ends do not differ
    runtime: str = ""  # likewise
    unresolved: list[str] = field(default_factory=list)  # the versions between good and bad
    fixed_in: str | None = None  # the first version after the bad ones that is good
    later_steps: list[Step] = field(default_factory=list)  # in search of that
    is_a_fix: bool = False  # the bad one of the two is the earlier


def _severity(change: Change) -> tuple[bool, bool, float | None]:
    return change.verdict == Verdict.SLOWER, change.verdict == Verdict.INCONCLUSIVE, change.ratio


class Bisector:
    """Searches a line of releases or commits for a change. Making one refuses bad input."""

    def __init__(self, options: BisectOptions) -> None:
        self.line = line_for(options)
        self.criteria = Criteria.from_option(options.threshold, metric=Metric(options.metric))
        self.settings = dataclasses.replace(
            Settings.from_options(options), latency=options.metric == Metric.P95
        )

    def pair(self, runtime: str, old: str, new: str) -> Pair:
        sides = [self.line.at(version) for version in (old, new)]
        if any(runtime not in side for side in sides):
            raise BenchbenchError(f"it has no {runtime}")
        return Pair(sides[0][runtime], sides[1][runtime])

    def run(self) -> Found:
        line = self.line
        ends, pairs, worst = self._race_the_ends()
        verdicts = {Verdict.SLOWER: ReleaseVerdict.BAD, Verdict.INCONCLUSIVE: ReleaseVerdict.INCONCLUSIVE}
        steps = [
            Step(
                line.bad, verdicts.get(worst.verdict, ReleaseVerdict.GOOD), worst.ratio, worst.low, worst.high
            )
        ]
        found = Found(ends, list(pairs.values()), steps, line.good, line.bad)
        if steps[0].verdict != ReleaseVerdict.BAD:
            return found
        self._log(steps[0])
        assert worst.ratio
        cutoff = max(1 + worst.threshold, math.sqrt(worst.ratio))
        runtime = next(name for name, pair in pairs.items() if pair.new.label == worst.runtime)

        def verdict_on(version: str, into: list[Step] = steps) -> ReleaseVerdict:
            known = next((step for step in (*steps, *found.later_steps) if step.version == version), None)
            if known is None:
                into.append(known := self._step(runtime, worst.case, version, cutoff))
                self._log(known)
            return known.verdict

        # As in git, the search starts from the merge base where neither end descends from the other.
        base = line.common_ancestor()
        of_base = ReleaseVerdict.GOOD if base == line.good else verdict_on(base)
        is_a_fix = of_base == ReleaseVerdict.BAD
        if is_a_fix:
            versions = [line.good, *line.between(base, line.good)[::-1], base]
        else:
            start = [base] if of_base == ReleaseVerdict.GOOD else [line.good, base]
            versions = [*start, *line.between(base, line.bad), line.bad]
        good, *unresolved, bad = binary.narrowed(versions, verdict_on)
        while not is_a_fix and not unresolved and (branch := line.merged_by(bad, since=good)):
            if verdict_on(branch[-1]) != ReleaseVerdict.BAD:  # the merge itself is the cause
                break
            good, *unresolved, bad = binary.narrowed([good, *branch], verdict_on)
        fixed_in: str | None = good
        if not is_a_fix:
            fixed_in = binary.first_good(
                line.after(bad), lambda version: verdict_on(version, found.later_steps)
            )
        return dataclasses.replace(
            found,
            good=good,
            bad=bad,
            case=worst.case,
            runtime=runtime,
            unresolved=unresolved,
            fixed_in=fixed_in,
            is_a_fix=is_a_fix,
        )

    def _race_the_ends(self) -> tuple[Recording, dict[str, Pair], Change]:
        """The race, its pairs, and the case that changed most."""
        good, bad = self.line.at(self.line.good), self.line.at(self.line.bad)
        pairs = {name: Pair(good[name], bad[name]) for name in bad if name in good}
        if not pairs:
            raise BenchbenchError(
                "--good and --bad have no runtime in common. Choose ends that both have it."
            )
        recording, changes = race_pairs(self.line.job, list(pairs.values()), self.settings, self.criteria)
        if compared := [change for change in changes if change.ratio]:
            return recording, pairs, max(compared, key=_severity)
        failed = next(one for one in estimate(recording) if not one.median_s)
        raise BenchbenchError(
            f"{self.line.subject} {failed.runtime} gives no time for {failed.case} ({failed.status}: "
            f"{failed.in_full.reason}). Choose ends that both run it."
        )

    def _step(self, runtime: str, case: str, version: str, cutoff: float) -> Step:
        criteria = Criteria(cutoff - 1, self.criteria.metric)
        try:
            pair = self.pair(runtime, self.line.good, version)
            (change,) = race_pairs(self.line.job.only(case), [pair], self.settings, criteria).changes
        except ToolFailed as error:
            log.info("%s", error.message)
            return Step(version, ReleaseVerdict.SKIPPED, reason="it does not build")
        except BenchbenchError as error:
            reason = error.reason if isinstance(error, CannotStart) else str(error)
            return Step(version, ReleaseVerdict.SKIPPED, reason=reason)
        return binary.classify(version, change, cutoff)

    def _log(self, step: Step) -> None:
        detail = f" ({step.reason})" if step.reason else ""
        name = self.line.names([step.version])[step.version]
        log.info("%s %s: %s%s", self.line.subject, name, step.verdict, detail)
