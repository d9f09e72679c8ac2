"""`explain`: the nodes that make the difference between two runtimes, each with a reproducer."""

from dataclasses import dataclass
from pathlib import Path

from ..analysis.comparison import Criteria
from ..common import output_paths
from ..common.errors import BenchbenchError
from ..common.text import without_folders
from ..common.writing import Folder
from ..machine.lock import machine_lock
from ..options.commands import ExplainOptions
from ..options.declaration import takes
from ..options.settings import Settings
from ..options.values import listed
from ..planning.job import Job, plan_job
from ..reporting import inputs, notes, phrases
from ..reporting.explanation import ExplanationReport
from ..search.explaining import reproducer
from ..search.explaining.explainer import Explainer
from ..search.pairs import Pair
from .compare import compare
from .comparison import Comparison
from .results import Results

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
    """The folder then holds this run's files, and no earlier one's."""
    criteria = Criteria.from_option(options.threshold)
    named = None if options.output is None else _free_folder(Path(options.output), options.force).path
    with machine_lock(f"explaining {job.scenarios[0]}"):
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
        is_one_piece=found.is_one_piece,
        has_real_values=options.real_values,
        whole=compare(results, old=pair.old.label, new=pair.new.label, threshold=options.threshold),
        setting=phrases.for_a_tracker(results.estimates, results.footer),
        inputs=inputs.made_up_lines([one for one in results.estimates if one.case == found.change.case]),
        notes=notes.taken_cpus([*results.estimates, *found.pieces]),
        command=without_folders(options.command_line(job.text_inputs)),
    )
    if found.files or (named and found.culprits):
        folder.write("report.md", explanation.render("markdown").encode())
    return explanation


@takes(ExplainOptions)
def explain(options: ExplainOptions) -> Explanation:
    """Confirm that two runtimes differ, find the nodes that cause it, and write a reproducer of each."""
    job = plan_job([options.scenario], listed(options.runtimes), options)
    (runtimes,) = job.runtimes.values()
    if len(runtimes) != 2:
        raise BenchbenchError(
            f"--runtime: explain takes two runtimes, and has {len(runtimes)}. "
            "Give --runtime OLD --runtime NEW."
        )
    return explain_pair(job, Pair(*runtimes), options)
