"""`explain`: the nodes that make the difference between two runtimes, each with a reproducer."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from ...analysis import caveats
from ...analysis.comparison import Criteria
from ...common import output_paths
from ...common.enums import Metric
from ...common.errors import BenchbenchError
from ...common.text import count, without_folders
from ...common.writing import Folder
from ...machine.placement import Placement
from ...measure.race import lock_for_timing
from ...options.commands import ExplainOptions
from ...options.declaration import takes
from ...options.settings import Settings
from ...options.values import Threads, listed
from ...planning.job import Job, plan_job
from ...racing.pairs import Pair
from ...reporting.words import inputs, phrases
from ..compare import compare
from ..comparison import Comparison
from ..results import Results
from . import reproducer
from .explainer import Explainer
from .report import ExplanationReport

_FILES = ["report.md", *(f"[0-9]-*/{name}" for name in reproducer.FILES)]


@dataclass(frozen=True)
class Explanation(ExplanationReport):
    whole: Comparison

    def exit_status(self, strict: bool = False) -> int:
        return self.whole.exit_status(strict)


def _free_folder(path: Path, force: bool) -> Folder:
    folder = Folder(path, force)
    folder.require_free(folder.matching(_FILES))
    return folder


def explain_pair(job: Job, pair: Pair, options: ExplainOptions) -> Explanation:
    """Explain the difference between two runtimes, and write the reproducers in
    place of any earlier run's.
    """
    criteria = Criteria.from_option(options.threshold, metric=Metric(options.metric))
    named = None if options.output is None else _free_folder(Path(options.output), options.force).path
    with lock_for_timing(job, "explaining"):
        path = named or output_paths.default_folder([*job.scenarios, "explained"])
        found = Explainer(
            job, pair, Settings.from_options(options), criteria, path, options.real_values
        ).run()
        if named or found.files:
            folder = _free_folder(path, options.force)
            folder.remove(folder.matching(_FILES))
            for name, data in found.files.items():
                folder.write(name, data)
    results = Results(Path(options.scenario), found.recording)
    results.log_failures()
    explanation = Explanation(
        change=found.change,
        culprits=found.culprits,
        unconfirmed=found.unconfirmed,
        call_share=found.call_share,
        obstacle=found.obstacle,
        ideal=found.ideal,
        is_one_piece=found.is_one_piece,
        has_real_values=options.real_values,
        whole=compare(
            results,
            old=pair.old.label,
            new=pair.new.label,
            threshold=options.threshold,
            metric=options.metric,
        ),
        setting=phrases.for_a_tracker(results.estimates, results.footer),
        inputs=inputs.made_up_lines([row for row in results.estimates if row.case == found.change.case]),
        notes=list(map(str, caveats.of(results.estimates, results.footer))),
        command=without_folders(options.command_line(job.text_inputs)),
    )
    if found.files or (named and found.culprits):
        folder.write("report.md", explanation.render("markdown").encode())
    return explanation


def _pair(job: Job, counts: list[Threads], options: ExplainOptions) -> Pair:
    """Choose the two sides.

    A lone runtime is set against itself: on two counts of threads, or for its load, with no optimizer.
    """
    (runtimes,) = job.runtimes.values()
    runtime, placement = runtimes[0], Placement.find(options.cpu_list, options.pin)
    if len(runtimes) == 1 and counts:
        threads = sorted({placement.threads(asked) for asked in counts})
        runtimes = [
            dataclasses.replace(runtime, label=count(number, "thread"), threads=number) for number in threads
        ]
    elif counts:
        raise BenchbenchError("--threads: two counts are for one runtime. Give one --runtime, or one count.")
    elif len(runtimes) == 1 and options.metric == Metric.LOAD and runtime.what == "onnxruntime":
        runtimes = [
            dataclasses.replace(runtime, label="optimize=off", options=runtime.options | {"optimize": "off"}),
            runtime,
        ]
    if len(runtimes) != 2:
        raise BenchbenchError(
            f"--runtime: explain takes two runtimes, and has {len(runtimes)}. "
            "Give --runtime OLD --runtime NEW."
        )
    return Pair(*runtimes)


@takes(ExplainOptions)
def explain(options: ExplainOptions) -> Explanation:
    """Confirm that two runtimes differ, find the nodes that cause it, and write a reproducer of each."""
    counts = options.thread_counts if len(options.thread_counts) == 2 else []
    options = dataclasses.replace(options, threads=None) if counts else options
    job = plan_job(
        [options.scenario],
        listed(options.runtimes) or (["onnxruntime"] if counts or options.metric == Metric.LOAD else []),
        options,
    )
    return explain_pair(job, _pair(job, counts, options), options)
