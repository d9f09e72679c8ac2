"""`run`: measure scenarios into a results file."""

import contextlib
import dataclasses
import logging
from pathlib import Path

from ..analysis.comparison import Criteria
from ..cluster import shards
from ..common import output_paths, writing
from ..common.errors import BenchbenchError, choose
from ..common.text import plain, without_home
from ..measure.race import lock_for_timing, race
from ..options.commands import RunOptions
from ..options.declaration import takes
from ..options.settings import Settings
from ..options.values import listed, parse_shard
from ..planning import private_values
from ..planning.job import Job, plan_job
from ..racing import last, revisions
from ..results import earlier, resuming, store
from ..results.recording import Recording
from . import compare
from .load import load
from .results import Results

log = logging.getLogger("benchbench")


def _output(job: Job, options: RunOptions) -> Path:
    output = f"{output_paths.RESULTS_FOLDER}/" if options.output is None else options.output
    if options.resume and (folder := output_paths.folder_meant(output)):
        return earlier.unfinished(job.scenarios, folder)
    path = output_paths.for_results(output, job.scenarios)
    job.require_unread(path)
    if not options.force and not (options.resume and path.exists()):
        store.require_free(path, "Add --resume to finish it, or --force to replace it.")
    return path


def _earlier_results(job: Job, options: RunOptions, output: Path) -> list[Results]:
    """Read the results that --against names, before anything is measured or replaced."""
    if options.against is None or options.revision is not None:
        return []
    if options.against == "last":
        runs = [Results(*run) for run in last.last_runs(job, output, options.resume)]
    else:
        runs = [load(options.against)]
        if not last.has_a_case_of(job, runs[0].recording):
            raise BenchbenchError(
                f"--against: {options.against} has no case in common with this run. "
                "Name a run of the same cases."
            )
    if options.relative_to:
        labels = [runtime.label for specs in job.runtimes.values() for runtime in specs]
        choose("--relative-to", options.relative_to, labels)
    if options.relative_to and len(runs) == 1:
        compare.require_runtime("--relative-to", options.relative_to, runs[0])
    return runs


def _empty_recording(job: Job, options: RunOptions) -> Recording:
    metadata = job.new_metadata(Settings.from_options(options))
    metadata.command = options.command_line(job.text_inputs)
    private_values.remember(job, options, metadata)
    metadata.tag = without_home(plain(options.tag)) if options.tag else None
    if options.shard is not None:
        shard = parse_shard("--shard", options.shard)
        metadata.shards, metadata.shard_count = [shard.number], shard.total
    cluster = "each-host" if options.each_host else "spread"
    for record in metadata.scenarios.values():
        record.settings.cluster = cluster if options.scheduler else None
    return Recording(metadata)


def _measure(job: Job, options: RunOptions, path: Path) -> Results:
    recording, settings = _empty_recording(job, options), Settings.from_options(options)
    if options.resume and path.exists():
        begun = store.read(path)
        resuming.check_same_sweep(path, begun.metadata, recording.metadata)
        recording = begun
    if recording.process_runs and not recording.metadata.partial:
        return Results(path, recording)
    if options.scheduler:
        from ..cluster import client

        is_saved = client.measure(
            job, settings, recording, path, options.scheduler, options.each_host, options.progress
        )
    else:
        is_saved = race(job, settings, recording, path, options.progress).is_saved
    if not is_saved:
        log.warning("Nothing could be timed, so %s was left as it was.", path)
    return Results(path, recording, is_saved=is_saved)


@takes(RunOptions)
def run(options: RunOptions) -> Results:
    """Check and time scenarios. The arguments are the options of `benchbench run`.

    Bad input raises BenchbenchError before anything is timed. A runtime that fails is a row of the results.
    """
    runtimes = listed(options.runtimes)
    job = plan_job(
        listed(options.scenarios),
        runtimes,
        options,
        is_local=not options.scheduler,
        original=options.original,
        builds_afresh=options.revision is not None,
    )
    if options.shard is not None:
        job = shards.shard_job(job, parse_shard("--shard", options.shard))
    path = _output(job, options)
    before = _earlier_results(job, options, path)
    criteria = Criteria.from_option(options.threshold, relative_to=options.relative_to, only_new=True)
    commit = (
        None if options.revision is None else revisions.against(job, runtimes, options.revision, criteria)
    )
    if commit:
        job = commit.job
    elif not options.scheduler and not options.relative_to:  # a cluster's hosts have no kept builds
        job = last.with_earlier_builds(job, [results.recording for results in before], criteria)
    writing.check_writable(path)
    with contextlib.nullcontext() if options.scheduler else lock_for_timing(job, "running"):
        path = _output(job, options)  # another run may have taken it while this one waited
        results = _measure(job, options, path)
    comparison = None
    if before:
        comparison = compare.comparison_of_runs(before, results, criteria, is_of_a_run=True)
    elif commit:
        comparison = compare.comparison_with_commit(results, commit, criteria)
    if comparison:
        # --against last takes only the rows that have a time, so it does not mind a partial file.
        circumstances = results.conclusion
        if before and options.against != "last":
            circumstances = circumstances.including(comparison.circumstances)
        results.comparison = dataclasses.replace(comparison, circumstances=circumstances)
    results.lacks_an_earlier_run = options.against is not None and not results.comparison
    if options.plots:
        results.save_plots(force=options.force)
    return results
