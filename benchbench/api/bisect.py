"""`bisect`: the first release of a runtime that is slower."""

from dataclasses import dataclass
from pathlib import Path

from .. import exit_status
from ..machine.lock import machine_lock
from ..options.commands import BisectOptions
from ..options.declaration import takes
from ..reporting import inputs, phrases
from ..reporting.bisection import BisectionReport
from ..search.releases import ReleaseSearch
from .compare import compare
from .comparison import Comparison
from .results import Results


@dataclass(frozen=True)
class Bisection(BisectionReport):
    ends: Comparison

    def exit_status(self) -> int:
        return exit_status.of([self.steps[0].verdict], strict=True)


@takes(BisectOptions)
def bisect(options: BisectOptions) -> Bisection:
    """Confirm that `bad` is worse than `good`, then search the releases between them."""
    search = ReleaseSearch(options)
    with machine_lock(f"bisecting {options.package}"):
        found = search.run()
    ends = Results(Path(options.scenario), found.ends)
    (machine,), (scenario,) = ends.footer.machines.values(), ends.footer.scenarios.values()
    setting = phrases.setting(ends.estimates, ends.footer)
    return Bisection(
        package=options.package,
        last_good=found.good if found.case else None,
        first_bad=found.bad if found.case else None,
        steps=found.steps,
        unresolved=found.unresolved,
        case=found.case,
        ends=compare(
            ends, old=options.good, new=options.bad, metric=options.metric, threshold=options.threshold
        ),
        setting=f"{setting} · {machine.details.get('platform')} · Python {machine.python}",
        command=options.command_line(found.good, found.bad),
        scenario_text=scenario.text,
        inputs=inputs.of_estimates(ends.estimates),
    )
