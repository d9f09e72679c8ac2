"""`bisect`: the release or the commit in which a runtime became slower, or faster."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from ...analysis import caveats
from ...common.text import without_folders
from ...options.commands import BisectOptions, ExplainOptions
from ...options.declaration import takes
from ...reporting.words import inputs, phrases
from ..compare import compare
from ..comparison import Comparison
from ..explain.command import Explanation, explain_pair
from ..results import Results
from .report import BisectionReport
from .search import Bisector, Found


@dataclass(frozen=True)
class Bisection(BisectionReport):
    ends: Comparison

    def exit_status(self) -> int:
        return self.conclusion.exit_status


def _explanation(search: Bisector, found: Found, given: BisectOptions) -> Explanation:
    """Explain the change from the earlier release to the later, in the case that the search followed."""
    earlier, later = (found.bad, found.good) if found.is_a_fix else (found.good, found.bad)
    shared = {field.name for field in dataclasses.fields(ExplainOptions)} & vars(given).keys()
    options = ExplainOptions(**{name: getattr(given, name) for name in shared})
    return explain_pair(search.line.job.only(found.case), search.pair(found.runtime, earlier, later), options)


@takes(BisectOptions)
def bisect(options: BisectOptions) -> Bisection:
    """Confirm that `bad` is worse than `good`, then search the releases or commits between them."""
    search = Bisector(options)
    found = search.run()
    line = search.line
    ends = Results(Path(options.scenario), found.ends)
    (scenario,) = ends.footer.scenarios.values()
    is_regression = found.case is not None and not found.is_a_fix
    is_explained = options.explain and found.case and not found.is_of_outputs
    explanation = _explanation(search, found, options) if is_explained else None
    of_ends = caveats.of(ends.estimates, ends.footer)
    return Bisection(
        package=line.subject,
        noun=line.noun,
        names=line.names(
            list(dict.fromkeys([line.good, *(step.version for step in found.steps + found.later_steps)]))
        ),
        good=line.good,
        last_good=found.good if is_regression else None,
        first_bad=found.bad if is_regression else None,
        last_bad=found.bad if found.is_a_fix else None,
        fixed_in=found.fixed_in,
        later_steps=found.later_steps,
        explanation=explanation,
        steps=found.steps,
        unresolved=found.unresolved,
        case=found.case,
        is_of_outputs=found.is_of_outputs,
        ends=compare(
            ends,
            old=[pair.old.label for pair in found.pairs],
            new=[pair.new.label for pair in found.pairs],
            metric=options.metric,
            threshold=options.threshold,
        ),
        setting=phrases.for_a_tracker(ends.estimates, ends.footer),
        command=without_folders(options.command_line(found.good, found.bad, line.job.text_inputs)),
        scenario_text=scenario.text,
        inputs=inputs.made_up_lines(ends.estimates),
        notes=list(dict.fromkeys([*map(str, of_ends), *(explanation.notes if explanation else [])])),
    )
