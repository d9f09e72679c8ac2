"""The search for the release in which a package changed. Each step is a paired run against the good one."""

import dataclasses
import logging
import math
from dataclasses import dataclass

from ..analysis import comparison
from ..analysis.estimates import estimate
from ..analysis.verdicts import Change
from ..common import units
from ..common.enums import Metric, ReleaseVerdict, Verdict
from ..common.errors import BenchbenchError, CannotStart, suggest
from ..options.commands import BisectOptions
from ..options.settings import Settings
from ..planning.job import Job, plan_job
from ..results.findings import Step
from ..results.recording import Recording
from ..runtimes import environments, registry, spec_syntax
from ..runtimes.runtime_spec import RuntimeSpec
from . import binary
from .pairs import Pair, race_pair

log = logging.getLogger("benchbench")


@dataclass(frozen=True)
class Found:
    ends: Recording  # the race of the two releases that the user named
    steps: list[Step]  # the first is the bad one of those two
    good: str  # the two between which the change lies, in either order
    bad: str
    case: str | None = None  # the one that the search followed. None if the ends do not differ
    unresolved: list[str] = dataclasses.field(default_factory=list)  # the releases between good and bad
    fixed_in: str | None = None  # the first release after the bad ones that is good
    later_steps: list[Step] = dataclasses.field(default_factory=list)  # past the two that the user named


def _unversioned(package: str, text: str | None) -> RuntimeSpec:
    """How each release is run, so far with no version."""
    if not text:
        by_package = {owner: name for name, owner in registry.packages().items() if owner}
        if package not in by_package:
            raise BenchbenchError(
                f"--package: no runtime is known for '{package}'. "
                f"{suggest(package, by_package)} Or give a runtime file with --runtime."
            )
        text = by_package[package]
    runtime = spec_syntax.only_one(text, "--runtime")
    if runtime.version or runtime.package not in (None, package):
        raise BenchbenchError(
            f"--runtime '{text}': bisect chooses the version, of --package {package}. Remove it, "
            "or correct --package."
        )
    return dataclasses.replace(runtime, package=package)


def _severity(change: Change) -> tuple[bool, bool, float | None]:
    return change.verdict == Verdict.SLOWER, change.verdict == Verdict.INCONCLUSIVE, change.ratio


class ReleaseSearch:
    """Making one refuses bad input. The caller of `run` holds the machine's lock."""

    def __init__(self, options: BisectOptions) -> None:
        good, bad = environments.version_of(options.good), environments.version_of(options.bad)
        if good == bad:
            raise BenchbenchError(f"--good and --bad are both {options.good}. Name two releases.")
        self.seeks_a_fix = bad < good
        self.options = options
        self.criteria = comparison.Criteria(
            units.parse_fraction("--threshold", options.threshold), Metric(options.metric)
        )
        self.settings = dataclasses.replace(
            Settings.from_options(options), latency=options.metric == Metric.P95
        )
        self.runtime = _unversioned(options.package, options.runtime)
        self.job = plan_job([options.scenario], [self.runtime], options)

    def run(self) -> Found:
        options = self.options
        ends, worst = self._race_the_ends()
        verdicts = {Verdict.SLOWER: ReleaseVerdict.BAD, Verdict.INCONCLUSIVE: ReleaseVerdict.INCONCLUSIVE}
        verdict = verdicts.get(worst.verdict, ReleaseVerdict.GOOD)
        steps = [Step(options.bad, verdict, worst.ratio, worst.low, worst.high)]
        if verdict != ReleaseVerdict.BAD:
            return Found(ends, steps, options.good, options.bad)
        self._log(steps[0])
        assert worst.ratio
        cutoff = max(1 + self.criteria.threshold, math.sqrt(worst.ratio))
        job = self.job.only(worst.case)

        def try_release(version: str, into: list[Step] = steps) -> ReleaseVerdict:
            into.append(self._step(job, version, cutoff))
            self._log(into[-1])
            return into[-1].verdict

        if self.seeks_a_fix:
            between = environments.releases(options.package, options.bad, options.good)[::-1]
        else:
            between = environments.releases(options.package, options.good, options.bad)
        versions = [options.good, *between, options.bad]
        good, bad = binary.search(versions, try_release)
        found = Found(ends, steps, versions[good], versions[bad], worst.case, versions[good + 1 : bad])
        if self.seeks_a_fix:
            return dataclasses.replace(found, fixed_in=found.good)
        later = environments.releases(options.package, options.bad)
        fixed_in = binary.first_good(later, lambda version: try_release(version, found.later_steps))
        return dataclasses.replace(found, fixed_in=fixed_in)

    def pair(self, old: str, new: str) -> Pair:
        return Pair(*(dataclasses.replace(self.runtime, label=one, version=one) for one in (old, new)))

    def _race_the_ends(self) -> tuple[Recording, Change]:
        """The race, and the case that changed most."""
        pair, settings = self.pair(self.options.good, self.options.bad), self.settings
        recording, changes = race_pair(self.job, pair, settings, self.criteria)
        if compared := [change for change in changes if change.ratio]:
            return recording, max(compared, key=_severity)
        failed = next(one for one in estimate(recording) if not one.median_s)
        raise BenchbenchError(
            f"{self.options.package} {failed.runtime} gives no time for {failed.case} ({failed.status}: "
            f"{failed.in_full.reason}). Choose ends that both run it."
        )

    def _step(self, job: Job, version: str, cutoff: float) -> Step:
        pair, criteria = (
            self.pair(self.options.good, version),
            dataclasses.replace(self.criteria, threshold=cutoff - 1),
        )
        try:
            (change,) = race_pair(job, pair, self.settings, criteria).changes
        except BenchbenchError as error:
            reason = error.reason if isinstance(error, CannotStart) else str(error)
            return Step(version, ReleaseVerdict.SKIPPED, reason=reason)
        return binary.classify(version, change, cutoff)

    def _log(self, step: Step) -> None:
        detail = f" ({step.reason})" if step.reason else ""
        log.info("%s %s: %s%s", self.options.package, step.version, step.verdict, detail)
