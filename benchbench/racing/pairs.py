"""Runs a race of old runtimes against new ones, with its verdicts. It is kept in memory alone."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from ..analysis import comparison
from ..analysis.comparison import Criteria
from ..analysis.verdicts import Change
from ..measure.race import race
from ..options.commands import Progress
from ..options.settings import Settings
from ..planning.job import Job
from ..results.recording import Recording
from ..runtimes.runtime_spec import RuntimeSpec


class Pair(NamedTuple):
    old: RuntimeSpec
    new: RuntimeSpec


class PairRaced(NamedTuple):
    recording: Recording
    changes: list[Change]


def race_pairs(
    job: Job, pairs: Sequence[Pair], settings: Settings, criteria: Criteria, progress: Progress | None = None
) -> PairRaced:
    """Race pairs of runtimes and judge them.

    They are measured to the usual precision even once decided, since the figures are reported.
    """
    labels = [(pair.old.label, pair.new.label) for pair in pairs]
    runtimes = list({runtime.label: runtime for pair in pairs for runtime in pair}.values())
    job = job.with_runtimes(dict.fromkeys(job.scenarios, runtimes)).racing(labels, criteria)
    settings = dataclasses.replace(settings, precision=settings.precision_share)
    recording = race(job, settings, progress=progress).recording
    return PairRaced(recording, comparison.compare_runtimes(recording, labels, criteria).changes)
