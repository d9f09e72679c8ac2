"""`bisect`: the first release of a runtime that is slower."""

import dataclasses
import json
import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import units
from ..axes import Selection
from ..errors import BenchbenchError, choose, suggest
from ..machine.lock import machine_lock
from ..measure.effort import BUDGET_S
from ..measure.settings import Settings
from ..reporting import changes, phrases
from ..reporting.document import Document, Table
from ..results.records import Recording
from ..runtimes import environments, spec
from ..stats.metrics import METRICS
from ..stats.verdicts import Change
from ..worker.adapters import BUILT_IN
from . import options, reading, running
from .comparison import Comparison
from .options import PathLike
from .planning import Job, prepare
from .results import Results

log = logging.getLogger("benchbench")

_SECOND_TRY = 4  # times the budget, for a step that could not tell
_STEP_BUDGET_S = 1.5


@dataclass(frozen=True)
class Step:
    """One release against the good one. The verdict is good, bad, inconclusive or skipped."""

    version: str
    verdict: str
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str = ""


@dataclass(frozen=True)
class Bisection:
    package: str
    last_good: str | None
    first_bad: str | None
    steps: list[Step]
    unresolved: list[str]  # releases between those two that could not be judged
    case: str | None  # the one that the search followed
    ends: Comparison
    setting: str
    command: str
    scenario_text: str

    def exit_status(self) -> int:
        return 1 if self.first_bad else 3 if self.steps[0].verdict == "inconclusive" else 0

    def _finding(self) -> str:
        if self.first_bad:
            worse = {
                "time": "is slower",
                "load": "loads more slowly",
                "first-call": "has a slower first call",
                "memory": "uses more memory",
            }
            return f"{self.package} {self.first_bad} {worse[self.ends.metric]} than {self.last_good}"
        verdict = "cannot be told from" if self.steps[0].verdict == "inconclusive" else "is no worse than"
        return f"Nothing to bisect: {self.package} {self.ends.new} {verdict} {self.ends.old}"

    def render(self, format: str = "markdown") -> str:
        if choose("--format", format, changes.FORMATS) == "json":
            fields = {
                name: getattr(self, name)
                for name in ("package", "last_good", "first_bad", "unresolved", "case")
            }
            return (
                json.dumps(fields | {"steps": [dataclasses.asdict(step) for step in self.steps]}, indent=1)
                + "\n"
            )
        document = Document()
        document.heading(self._finding())
        if self.unresolved:
            document.say(
                f"The change may have come earlier: {', '.join(self.unresolved)} could not be judged."
            )
        document.say(self.setting)
        document.say(
            f"Each release was measured against {self.ends.old} in one paired run. "
            f"Ratios are of {self.ends.metric}; above 1 is worse."
        )
        document.table(changes.table(self.ends.changes, self.ends.changes))
        if self.first_bad:
            document.say(
                f"The search followed {self.case}. " * (len(self.ends.changes) > 1)
                + "A release is bad when it shows more than half of that change, on a log scale."
            )
            ordered = sorted(self.steps, key=lambda step: environments.version_of(step.version))
            rows = [
                [
                    s.version,
                    phrases.optional(units.factor, s.ratio),
                    phrases.span(s.low, s.high),
                    s.verdict,
                    s.reason,
                ]
                for s in ordered
            ]
            document.table(Table(["release", ">ratio", ">95% interval", "verdict", "why"], rows))
        document.say("To reproduce, with this scenario:")
        document.code(self.scenario_text, "toml")
        document.code(self.command, "sh")
        return document.render(format)


def search(versions: list[str], judge: Callable[[str], Step]) -> tuple[int, int]:
    """The places of the last good and the first bad of `versions`, whose ends are known to be those."""
    good, bad, passed_over = 0, len(versions) - 1, set()
    while between := [at for at in range(good + 1, bad) if at not in passed_over]:
        middle = between[(len(between) - 1) // 2]
        verdict = judge(versions[middle]).verdict
        good, bad = middle if verdict == "good" else good, middle if verdict == "bad" else bad
        passed_over.add(middle)
    return good, bad


def place(version: str, change: Change, cut: float) -> Step:
    """A release is bad if it is clearly beyond `cut`, and good if it is clearly short of it."""
    if change.ratio is None:
        return Step(version, "skipped", reason=change.reason)
    verdict = (
        "bad" if (change.low or 0) > cut else "good" if (change.high or math.inf) < cut else "inconclusive"
    )
    return Step(
        version,
        verdict,
        change.ratio,
        change.low,
        change.high,
        change.reason * (change.reason.startswith("mismatch")),
    )


def _template(package: str, runtime: str | None) -> spec.Contender:
    known = {built.package: name for name, built in BUILT_IN.items()} | {
        owner: name for name, (_, owner) in spec.plugins().items() if owner
    }
    if runtime is None and package not in known:
        raise BenchbenchError(
            f"--package: no runtime is known for '{package}'. "
            f"{suggest(package, known)} Or give a runtime file with --runtime."
        )
    contender = spec.parse([runtime or known[package]], Path.cwd(), "--runtime", required=True)[0]
    if contender.version or contender.package not in (None, package):
        raise BenchbenchError(
            f"--runtime '{runtime}': bisect chooses the version, of --package {package}. Remove it, "
            "or correct --package."
        )
    return dataclasses.replace(contender, package=package)


@dataclass
class _Races:
    job: Job
    settings: Settings
    template: spec.Contender
    good: str
    metric: str
    threshold: str | float

    def race(self, version: str, effort: int = 1) -> tuple[Results, Comparison]:
        """`version` against the good release, in one paired run."""
        name = next(iter(self.job.records))
        self.job.contenders[name] = [
            dataclasses.replace(self.template, label=v, version=v) for v in (self.good, version)
        ]
        self.job.records[name].runtimes = dict.fromkeys((self.good, version), self.template.spec)
        budget = effort * (self.settings.effort.budget or max(BUDGET_S, _STEP_BUDGET_S / len(self.job.items)))
        settings = dataclasses.replace(
            self.settings, effort=dataclasses.replace(self.settings.effort, budget=budget)
        )
        results = Results(Path(name), Recording(running.new_footer(self.job, settings).model_copy(deep=True)))
        running.measure_here(self.job, settings, results.recording, None)
        return results, reading.compare(
            results, old=self.good, new=version, metric=self.metric, threshold=self.threshold
        )

    def judge(self, version: str, cut: float) -> Step:
        try:
            step = place(version, self.race(version)[1].changes[0], cut)
            return (
                place(version, self.race(version, _SECOND_TRY)[1].changes[0], cut)
                if step.verdict == "inconclusive"
                else step
            )
        except BenchbenchError as error:
            return Step(version, "skipped", reason=str(error).partition("cannot start: ")[2] or str(error))


def bisect(
    scenario: PathLike,
    *,
    good: str,
    bad: str,
    package: str = "onnxruntime",
    runtime: str | None = None,
    metric: str = "time",
    threshold: str | float = "5%",
    quick: bool = False,
    big: bool | None = None,
    select: Selection = None,
    threads: int | str | Iterable[int | str] | None = None,
    cpus: str | Iterable[int] | None = None,
    pin: bool = True,
    warmup: int | None = None,
    repeat: int | None = None,
    max_repeat_time: float | None = None,
    precision: str | float | None = None,
    budget: float | None = None,
    timeout: float | None = None,
    check: str = "error",
) -> Bisection:
    """Confirm that `bad` is worse than `good`, then search the releases between them."""
    choose("--metric", metric, METRICS)
    limit = 1 + units.parse_fraction("--threshold", threshold)
    if environments.version_of(good) >= environments.version_of(bad):
        raise BenchbenchError(
            f"--good {good} must be an earlier release than --bad {bad}. Swap them, or choose others."
        )
    settings = running.make_settings(
        cpus, pin, timeout, check, running.make_effort(warmup, repeat, max_repeat_time, precision, budget)
    )
    template, tier = _template(package, runtime), options.tier(quick, big)
    job = prepare([scenario], [template], tier, select, threads)
    races = _Races(job, settings, template, good, metric, threshold)
    with machine_lock(f"bisecting {package}"):
        results, ends = races.race(bad)
        if "slower" not in ends.counts() and "inconclusive" in ends.counts():
            results, ends = races.race(bad, _SECOND_TRY)
        if not (compared := [change for change in ends.changes if change.ratio]):
            failed = next(e for e in results.estimates if not e.median_s)
            raise BenchbenchError(
                f"{package} {failed.runtime} gives no time for {failed.case} ({failed.status}: "
                f"{failed.reason}). Choose ends that both run it."
            )
        worst = max(
            compared,
            key=lambda change: (change.verdict == "slower", change.verdict == "inconclusive", change.ratio),
        )
        verdict = {"slower": "bad", "inconclusive": "inconclusive"}.get(worst.verdict, "good")
        steps, versions, found = [Step(bad, verdict, worst.ratio, worst.low, worst.high)], [good, bad], None

        def judge(version: str) -> Step:
            steps.append(races.judge(version, max(limit, math.sqrt(worst.ratio or 1))))
            log.info(
                "%s %s: %s %s",
                package,
                version,
                steps[-1].verdict,
                phrases.optional(units.factor, steps[-1].ratio) or steps[-1].reason,
            )
            return steps[-1]

        if verdict == "bad":
            log.info("%s %s: bad %s", package, bad, units.factor(worst.ratio or 1))
            job.items = [item for item in job.items if item.case.name == worst.case]
            versions[1:1] = environments.releases(package, good, bad)
            found = search(versions, judge)
    last_good, first_bad = (versions[found[0]], versions[found[1]]) if found else (None, None)
    flags: dict[str, Any] = {
        "package": package,
        "good": last_good or good,
        "bad": first_bad or bad,
        "runtime": runtime,
    }
    flags |= {
        "metric": metric != "time" and metric,
        "quick": tier == "quick",
        "big": tier == "big",
        "select": select,
        "threads": threads,
    }
    machine = next(iter(results.footer.machines.values()))
    return Bisection(
        *(package, last_good, first_bad, steps),
        versions[found[0] + 1 : found[1]] if found else [],
        worst.case if found else None,
        ends,
        f"{phrases.setting(results.estimates, results.footer)} · {machine.details.get('platform')} · "
        f"Python {machine.python}",
        running.command_line("bisect", [scenario], flags | {"check": check == "warn" and check}),
        next(iter(job.records.values())).text,
    )
