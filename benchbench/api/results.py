"""A results file, opened."""

import functools
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import choose
from ..results import parquet
from ..results.records import Footer, Recording
from ..stats import gates
from ..stats.estimates import Estimate, estimate
from ..stats.gates import GateVerdict
from .comparison import Comparison

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FORMATS = ("table", "markdown", "csv", "json", "pyperf")


@dataclass(eq=False)
class Results:
    path: Path
    recording: Recording = field(repr=False)
    comparison: Comparison | None = field(default=None, repr=False)  # set by run(against=...)

    @property
    def footer(self) -> Footer:
        """The scenarios' text and settings, the machines, and the runtimes' versions."""
        return self.recording.footer

    @property
    def partial(self) -> bool:
        return self.footer.partial

    @functools.cached_property
    def estimates(self) -> list[Estimate]:
        """One for each case and runtime."""
        return estimate(self.recording)

    @functools.cached_property
    def gates(self) -> list[GateVerdict]:
        return gates.judge(self.estimates, self.footer)

    def samples(self) -> "pd.DataFrame":
        """The file's rows: one for each timed sample."""
        import pandas as pd

        buffer = io.BytesIO()
        parquet.write(self.recording, buffer)
        return pd.read_parquet(buffer)

    def summary(self) -> "pd.DataFrame":
        """The estimates, with a column for each axis."""
        from ..reporting import exports

        return exports.frame(self.estimates)

    def figures(self) -> dict[str, "Figure"]:
        """The plots, by the names that their files take."""
        from ..reporting import plots

        return {name: draw() for name, draw in plots.of_results(self.estimates, self.footer).items()}

    def render(self, format: str = "table", details: bool = False) -> str:
        """With `details`, a table also shows load time, memory, rates and the source of each check."""
        from ..reporting import exports, summary

        if choose("--format", format, FORMATS) in ("table", "markdown"):
            return summary.describe(self.estimates, self.gates, self.footer, details).render(format)
        if format == "pyperf":
            return exports.to_pyperf(self.estimates, self.footer)
        return exports.to_csv(self.estimates) if format == "csv" else exports.to_json(self.estimates)

    def exit_status(self, strict: bool = False) -> int:
        """What `benchbench run` ends with."""
        verdicts = {gate.verdict for gate in self.gates}
        compared = self.comparison.exit_status(strict) if self.comparison else 0
        wrong = any(e.status == "mismatch" and e.median_s is None for e in self.estimates)
        if wrong or "failed" in verdicts or compared == 1:
            return 1
        undecided = bool(verdicts & {"undecided", "skipped"}) or any(e.is_unchecked for e in self.estimates)
        broken = self.partial or any(e.status in ("error", "timeout") for e in self.estimates)
        return 3 if broken or (strict and undecided) else compared
