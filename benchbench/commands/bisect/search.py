"""Runs the search for the version in which a runtime changed.

Each step is a paired run against the good one.
"""

import dataclasses
import functools
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from ...analysis.comparison import Criteria
from ...analysis.estimates import Estimate, estimate
from ...analysis.verdicts import Change
from ...common.enums import Metric, ReleaseVerdict, Status, Verdict
from ...common.errors import BenchbenchError, CannotStart, ToolFailed
from ...measure.race import race
from ...options.commands import BisectOptions
from ...options.settings import Settings
from ...racing.pairs import Pair, race_pairs
from ...results.findings import TriedVersion
from ...results.recording import Recording
from . import binary
from .lines import line_for

log = logging.getLogger("benchbench")


@dataclass(frozen=True)
class Found:
    ends: Recording  # the race of the two versions that the user named
    pairs: list[Pair]  # in that race
    steps: list[TriedVersion]  # the first is the bad one of those two
    good: str  # the two between which the change lies, in either order
    bad: str
    case: str | None = None  # the one that the search followed. None if the ends do not differ
    runtime: str = ""  # likewise
    unresolved: list[str] = field(default_factory=list)  # the versions between good and bad
    fixed_in: str | None = None  # the first version after the bad ones that is good
    later_steps: list[TriedVersion] = field(default_factory=list)  # in search of that
    is_a_fix: bool = False  # the bad one of the two is the earlier
    is_of_outputs: bool = False  # a bad version is one that gives a wrong output


def _severity(change: Change) -> tuple[bool, bool, float | None]:
    return change.verdict == Verdict.SLOWER, change.verdict == Verdict.INCONCLUSIVE, change.ratio


def _by_its_outputs(version: str, row: Estimate) -> TriedVersion:
    if row.status == Status.MISMATCH or row.accuracy.out_of_range:
        return TriedVersion(version, ReleaseVerdict.BAD, reason=row.reason)
    if row.status != Status.OK:
        return TriedVersion(version, ReleaseVerdict.SKIPPED, reason=f"{row.status}: {row.reason}")
    return TriedVersion(
        version,
        ReleaseVerdict.GOOD if row.accuracy.checked_against else ReleaseVerdict.INCONCLUSIVE,
        reason=row.reason,
    )


def _wrong_in_one(rows: list[Estimate], right: str, wrong: str) -> Estimate | None:
    """Find a case in which one label's outputs are right and another's wrong. Returns the wrong row."""
    verdicts = {(row.runtime, row.case): _by_its_outputs("", row).verdict for row in rows}
    differing = (
        row
        for row in rows
        if row.runtime == wrong
        and verdicts[wrong, row.case] == ReleaseVerdict.BAD
        and verdicts.get((right, row.case)) == ReleaseVerdict.GOOD
    )
    return next(differing, None)


class Bisector:
    """Searches a line of releases or commits for a change. Making one refuses bad input."""

    def __init__(self, options: BisectOptions) -> None:
        self.options, self.line = options, line_for(options)
        self.criteria = Criteria.from_option(options.threshold, metric=Metric(options.metric))
        self.settings = dataclasses.replace(
            Settings.from_options(options), latency=options.metric == Metric.P95
        )

    def pair(self, runtime: str, old: str, new: str) -> Pair:
        sides = [self.line.at(version) for version in (old, new)]
        if any(runtime not in side for side in sides):
            raise BenchbenchError(f"it has no {runtime}")
        return Pair(sides[0][runtime], sides[1][runtime])

    def run(self, may_swap: bool = True) -> Found:
        """Race the two ends, and search between them. A wrong output comes before any time."""
        ends, pairs, changes = self._race_the_ends()
        rows, line = estimate(ends), self.line
        for runtime, pair in pairs.items():
            if wrong := _wrong_in_one(rows, pair.old.label, pair.new.label):
                steps = [_by_its_outputs(line.bad, wrong)]
                found = Found(ends, list(pairs.values()), steps, line.good, line.bad, wrong.case, runtime)
                step = functools.partial(self._step_by_outputs, runtime, wrong.case)
                return self._search(dataclasses.replace(found, is_of_outputs=True), step)
        if may_swap and any(_wrong_in_one(rows, pair.new.label, pair.old.label) for pair in pairs.values()):
            log.info("The outputs of --good are the wrong ones, so the two ends change places")
            self.options = dataclasses.replace(self.options, good=self.options.bad, bad=self.options.good)
            self.line = line_for(self.options)
            return self.run(may_swap=False)
        worst = self._largest_change(rows, changes)
        verdicts = {Verdict.SLOWER: ReleaseVerdict.BAD, Verdict.INCONCLUSIVE: ReleaseVerdict.INCONCLUSIVE}
        first = TriedVersion(
            line.bad, verdicts.get(worst.verdict, ReleaseVerdict.GOOD), worst.ratio, worst.low, worst.high
        )
        found = Found(ends, list(pairs.values()), [first], line.good, line.bad)
        if first.verdict != ReleaseVerdict.BAD:
            return found
        assert worst.ratio
        cutoff = max(1 + worst.threshold, math.sqrt(worst.ratio))
        runtime = next(name for name, pair in pairs.items() if pair.new.label == worst.runtime)
        step = functools.partial(self._step_by_time, runtime, worst.case, cutoff)
        return self._search(dataclasses.replace(found, case=worst.case, runtime=runtime), step)

    def _search(self, found: Found, step_of: Callable[[str], TriedVersion]) -> Found:
        line, steps = self.line, found.steps
        self._log(steps[0])

        def verdict_on(version: str, into: list[TriedVersion] = steps) -> ReleaseVerdict:
            known = next((step for step in (*steps, *found.later_steps) if step.version == version), None)
            if known is None:
                into.append(known := self._try(step_of, version))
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
            unresolved=unresolved,
            fixed_in=fixed_in,
            is_a_fix=is_a_fix,
        )

    def _race_the_ends(self) -> tuple[Recording, dict[str, Pair], list[Change]]:
        good, bad = self.line.at(self.line.good), self.line.at(self.line.bad)
        pairs = {name: Pair(good[name], bad[name]) for name in bad if name in good}
        if not pairs:
            raise BenchbenchError(
                "--good and --bad have no runtime in common. Choose ends that both have it."
            )
        recording, changes = race_pairs(self.line.job, list(pairs.values()), self.settings, self.criteria)
        return recording, pairs, changes

    def _largest_change(self, rows: list[Estimate], changes: list[Change]) -> Change:
        if compared := [change for change in changes if change.ratio]:
            return max(compared, key=_severity)
        failed = next(row for row in rows if not row.median_s)
        raise BenchbenchError(
            f"{self.line.subject} {failed.runtime} gives no time for {failed.case} ({failed.status}: "
            f"{failed.in_full.reason}). Choose ends that both run it."
        )

    def _step_by_time(self, runtime: str, case: str, cutoff: float, version: str) -> TriedVersion:
        pair, criteria = (
            self.pair(runtime, self.line.good, version),
            Criteria(cutoff - 1, self.criteria.metric),
        )
        (change,) = race_pairs(self.line.job.only(case), [pair], self.settings, criteria).changes
        return binary.classify(version, change, cutoff)

    def _step_by_outputs(self, runtime: str, case: str, version: str) -> TriedVersion:
        """Run the version for one sample, which checks it just as the ends were checked."""
        job, spec = self.line.job.only(case), self.pair(runtime, version, version).new
        job = job.with_runtimes({name: [spec] for name in job.scenarios})
        settings = dataclasses.replace(self.settings, repeat=1, warmup=0)
        return _by_its_outputs(version, estimate(race(job, settings, passes=1).recording)[0])

    def _try(self, step_of: Callable[[str], TriedVersion], version: str) -> TriedVersion:
        try:
            return step_of(version)
        except ToolFailed as error:
            log.info("%s", error.message)
            return TriedVersion(version, ReleaseVerdict.SKIPPED, reason="it does not build")
        except BenchbenchError as error:
            reason = error.reason if isinstance(error, CannotStart) else str(error)
            return TriedVersion(version, ReleaseVerdict.SKIPPED, reason=reason)

    def _log(self, step: TriedVersion) -> None:
        detail = f" ({step.reason})" if step.reason else ""
        name = self.line.names([step.version])[step.version]
        log.info("%s %s: %s%s", self.line.subject, name, step.verdict, detail)
