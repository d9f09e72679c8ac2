"""Finds a runtime that does its work outside the timed call, or not at all."""

import dataclasses
from typing import NamedTuple

from ..common.enums import RowFlag
from ..runtimes.process import Worker
from ..runtimes.runtime_spec import RuntimeSpec
from ..worker.adapters import BUILT_IN
from ..worker.feeds import Feed
from ..worker.protocol import CheckWork
from .staging import Staged

_MOST_CALLS = 24  # that a worker makes for this


class WorkChecked(NamedTuple):
    flags: set[RowFlag]
    defers: bool  # its work is done when its outputs are read, so that must be timed too


def _should_differ(staged: Staged, feeds: dict[str, Feed]) -> bool:
    """Tell whether a reference gives other outputs for these inputs. Some models give the same for many."""
    expected_outputs, reference = staged.expected_outputs, staged.expected_outputs.first_reference()
    if reference is None:
        return False
    before, after = (
        expected_outputs.computed(reference),
        expected_outputs.references.ask(reference, staged.workload.with_feeds(feeds)),
    )
    if not after.outputs:
        return False
    expected_outputs.measure_reach(before.outputs)
    before = dataclasses.replace(before, outputs=before.outputs[:1])
    return any(expected_outputs.difference(after, before, name) for name in staged.workload.plan.outputs)


def check_work(worker: Worker, staged: Staged, runtime: RuntimeSpec) -> WorkChecked:
    """Try a runtime file or a kernel for work that it skips. The built-in runtimes are known to do theirs."""
    if runtime.what in BUILT_IN:
        return WorkChecked(set(), defers=False)
    found = worker.ask(
        CheckWork(str(staged.workload.folder / f"other-inputs-{worker.id}")), _MOST_CALLS * worker.timeout_s
    )
    flags = {RowFlag.UNTIMED_WORK} if found.get("collects_slowly") else set()
    if found.get("stores_answer") or (
        "unchanged_by" in found and _should_differ(staged, found["unchanged_by"])
    ):
        flags.add(RowFlag.STORED_ANSWER)
    return WorkChecked(flags, bool(found.get("defers")))
