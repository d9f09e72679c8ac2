"""`explain`: the nodes that make the difference between two runtimes, each with a reproducer."""

import os
from dataclasses import dataclass
from pathlib import Path

from .. import output_paths
from ..errors import BenchbenchError
from ..machine.lock import machine_lock
from ..options.commands import ExplainOptions
from ..options.declaration import takes
from ..options.settings import Settings
from ..options.values import listed
from ..planning.job import Job, plan_job
from ..reporting import inputs, phrases
from ..reporting.explanation import ExplanationReport
from ..runtimes import spec
from ..search.explaining.explainer import Explainer
from ..search.pairs import Pair
from ..stats.comparison import Criteria
from ..units import parse_fraction
from .compare import compare
from .comparison import Comparison
from .results import Results


@dataclass(frozen=True)
class Explanation(ExplanationReport):
    whole: Comparison

    def exit_status(self, strict: bool = False) -> int:
        return self.whole.exit_status(strict)


def _folder(job: Job, options: ExplainOptions) -> Path:
    if options.output is None:
        return output_paths.default_folder([*job.scenarios, "explained"])
    folder = Path(os.path.expanduser(options.output))
    output_paths.make_folder(folder)
    return folder


def of_pair(job: Job, pair: Pair, options: ExplainOptions) -> Explanation:
    criteria = Criteria(parse_fraction("--threshold", options.threshold))
    explainer = Explainer(
        job, pair, Settings.of(options), criteria, _folder(job, options), options.real_values
    )
    with machine_lock(f"explaining {job.scenarios[0]}"):
        found = explainer.run()
    results = Results(Path(options.scenario), found.recording)
    explanation = Explanation(
        change=found.change,
        culprits=found.culprits,
        unconfirmed=found.unconfirmed,
        call_share=found.call_share,
        obstacle=found.obstacle,
        has_real_values=options.real_values,
        whole=compare(results, old=pair.old.label, new=pair.new.label, threshold=options.threshold),
        setting=phrases.for_a_tracker(results.estimates, results.footer),
        inputs=inputs.of_estimates([one for one in results.estimates if one.case == found.change.case]),
        cautions=phrases.busy_machine([*results.estimates, *found.pieces]),
        command=options.command_line(),
    )
    if found.culprits:
        (explainer.folder / "report.md").write_text(explanation.render("markdown"), "utf-8")
    return explanation


@takes(ExplainOptions)
def explain(options: ExplainOptions) -> Explanation:
    """Confirm that two runtimes differ, find the nodes that cause it, and write a reproducer of each."""
    job = plan_job([options.scenario], spec.from_command_line(listed(options.runtimes)), options)
    (contenders,) = job.contenders.values()
    if len(contenders) != 2:
        raise BenchbenchError(
            f"--runtime: explain takes two runtimes, and has {len(contenders)}. "
            "Give --runtime OLD --runtime NEW."
        )
    return of_pair(job, Pair(*contenders), options)
