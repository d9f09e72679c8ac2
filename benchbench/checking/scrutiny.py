"""A time means nothing if the runtime does its work outside the timed call, or not at all."""

import dataclasses
from typing import NamedTuple

from ..enums import RowFlag
from ..runtimes.contender import Contender
from ..runtimes.process import Worker
from ..worker.adapters import BUILT_IN
from ..worker.feeds import Feed
from ..worker.protocol import Scrutinize
from .appeal import difference
from .staging import Staged

_MOST_CALLS = 20  # that a worker makes for this


class Findings(NamedTuple):
    flags: set[RowFlag]
    defers: bool  # its work is done when its outputs are read, so that must be timed too


def _should_differ(staged: Staged, feeds: dict[str, Feed]) -> bool:
    """Whether a judge gives other outputs for these inputs. Some models give the same for many."""
    panel, judge = staged.panel, staged.panel.first_judge()
    if judge is None:
        return False
    before, after = panel.opinion(judge), panel.asker.ask(judge, staged.workload.with_feeds(feeds))
    if not after.outputs:
        return False
    before = dataclasses.replace(before, outputs=before.outputs[:1])
    return any(
        difference(after, before, name, panel.tolerances(name)) for name in staged.workload.plan.outputs
    )


def scrutinize(worker: Worker, staged: Staged, contender: Contender) -> Findings:
    """The built-in runtimes are known to do their work."""
    if contender.what in BUILT_IN:
        return Findings(set(), defers=False)
    found = worker.ask(
        Scrutinize(str(staged.workload.folder / f"other-inputs-{worker.id}")), _MOST_CALLS * worker.timeout_s
    )
    flags = {RowFlag.UNTIMED_WORK} if found.get("collects_slowly") else set()
    if found.get("stores_answer") or (
        "unchanged_by" in found and _should_differ(staged, found["unchanged_by"])
    ):
        flags.add(RowFlag.STORED_ANSWER)
    return Findings(flags, bool(found.get("defers")))
