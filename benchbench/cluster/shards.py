"""Splits a job into shards, in the same way on every machine."""

import dataclasses
import heapq

from ..options.values import Shard
from ..planning.job import Job


def shard_job(job: Job, shard: Shard) -> Job:
    """Return one shard's part of a job.

    The slowest case goes first, and each goes to the shard that has the least so far.
    """
    costs = [planned.cost_s * len(job.runtimes[planned.case.scenario]) for planned in job.cases]
    loads = [(0.0, number) for number in range(1, min(shard.total, len(costs)) + 1)]
    chosen = []
    for index in sorted(range(len(costs)), key=lambda at: -costs[at]):
        load, lightest = loads[0]
        heapq.heapreplace(loads, (load + costs[index], lightest))
        if lightest == shard.number:
            chosen.append(index)
    return dataclasses.replace(job, cases=[job.cases[index] for index in sorted(chosen)])
