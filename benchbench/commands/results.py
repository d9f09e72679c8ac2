"""Defines `Results`, which is a results file that has been opened."""

import dataclasses
import functools
import io
import json
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..analysis import gates
from ..analysis.estimates import Estimate, estimate
from ..common import output_paths
from ..common.conclusion import Conclusion
from ..common.errors import BenchbenchError, choose
from ..common.writing import Folder
from ..reporting import exports
from ..reporting.reports import summary
from ..reporting.tables.document import Document
from ..reporting.tables.formats import RESULTS_FORMATS, TEXT_FORMATS
from ..reporting.words import conclusions, notes
from ..reporting.words.gates import GateVerdict
from ..results import migrate, parquet
from ..results.metadata import Metadata
from ..results.recording import Recording
from .comparison import Comparison

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

log = logging.getLogger("benchbench")


@dataclass(eq=False)
class Results:
    """A results file that has been opened. It can stand wherever the path of such a file can."""

    path: Path
    recording: Recording = field(repr=False)
    comparison: Comparison | None = field(default=None, repr=False)  # set by run(against=...)
    is_saved: bool = field(default=True, repr=False)  # False: it has no sample, so an older file was kept
    lacks_an_earlier_run: bool = field(default=False, repr=False)  # run(against="last") found none

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    @property
    def footer(self) -> Metadata:
        """Return the scenarios' text and settings, the machines, and the runtimes' versions."""
        return self.recording.metadata

    @property
    def partial(self) -> bool:
        return self.footer.partial

    @functools.cached_property
    def estimates(self) -> list[Estimate]:
        """Return one estimate for each case and runtime."""
        return estimate(self.recording)

    @functools.cached_property
    def gates(self) -> list[GateVerdict]:
        return [GateVerdict.from_result(result) for result in gates.evaluate(self.estimates, self.footer)]

    def samples(self) -> "pd.DataFrame":
        """Return the file's rows: one for each timed sample."""
        import pandas as pd

        if self.is_saved and migrate.may_have_other_columns(self.footer):
            return pd.read_parquet(self.path)
        buffer = io.BytesIO()
        parquet.write(self.recording, buffer)
        return pd.read_parquet(buffer)

    def summary(self) -> "pd.DataFrame":
        """Return the estimates, with a column for each axis."""
        from ..reporting.exports.frame import frame

        return frame(self.estimates)

    def figures(self) -> dict[str, "Figure"]:
        """Return the plots, by the names that their files take."""
        from ..reporting.plots import drawings

        return {name: draw() for name, draw in drawings.results_plots(self.estimates, self.footer).items()}

    def save_plots(self, dropped: Sequence[Estimate] = (), force: bool = False) -> Path | None:
        """Draw them into a folder beside the file, and return it. None if nothing was written.

        The measurements are safe by now, so plots that cannot be written only give a warning.
        `dropped` are the settings that `tune` tried and did not measure again.
        With `force`, the plots and the page of the results that these have replaced are removed.
        """
        from ..reporting.plots import drawings, files

        plots = drawings.results_plots(self.estimates, self.footer, dropped)
        if not plots:
            return None
        try:
            folder = Folder(output_paths.plot_folder(self.path), force)
            if force and self.is_saved:
                earlier = folder.matching(["index.html", *(f"*.{format}" for format in files.FORMATS)])
                folder.remove([name for name in earlier if folder.is_own(name)])
            files.save(plots, folder, ["png"])
        except (BenchbenchError, OSError) as error:
            message = "No plots were written: %s. Draw them with: benchbench report %s -o DIR"
            log.warning(message, str(error).rstrip("."), self.path)
            return None
        return folder.path

    def log_failures(self) -> None:
        """Log each failure with the runtime's own words, which no shared output has."""
        for line in notes.in_full(self.estimates):
            log.warning("%s", line)

    def document(self, format: str = "table", details: bool = False, all: bool = False) -> Document:
        style = summary.Style(format == "markdown", details, all)
        return summary.describe(self.estimates, self.gates, self.footer, style)

    def document_of_run(self, format: str, details: bool, all: bool, strict: bool) -> Document:
        """Describe a run that has just ended. After --against, its own tables are shown only on request."""
        if not self.comparison:
            document = self.document(format, details, all)
            if self.lacks_an_earlier_run or (strict and self.conclusion.doubts):
                document.answer += self.conclusion.judged(strict).why_no_verdict()
            return document
        document = dataclasses.replace(self.comparison, strict=strict).document(format, all)
        if format == "markdown":
            document.parts += self.document(format, details, all).parts
        elif details or all:
            document.parts[:0] = self.document(format, details, all).parts
        else:
            changed = [row for row in self.estimates if row.runtime not in self.comparison.left_out]
            summary.add_to_comparison(document, changed, self.gates, self.footer)
        return document

    def render(
        self, format: str = "table", details: bool = False, all: bool = False, strict: bool = False
    ) -> str:
        """Return the results as text, as `show` prints them.

        With `details`, a table also shows load time, memory and rates. With `all`, it has a row for every
        case and runtime. After `--against`, each row of the JSON holds the conclusion too.
        """
        if choose("--format", format, RESULTS_FORMATS) in TEXT_FORMATS:
            return self.document(format, details, all).render(format)
        if format == "json" and (self.comparison or self.lacks_an_earlier_run):
            whole = {"conclusion": self.conclusion.judged(strict).to_dict()}
            return json.dumps([row.to_dict() | whole for row in self.estimates], indent=1) + "\n"
        return exports.export(format, self.estimates, self.footer)

    @property
    def conclusion(self) -> Conclusion:
        """Return the conclusion of the run, which is that of its comparison if it has one."""
        if self.comparison:
            return self.comparison.conclusion
        of_run = conclusions.of_run(self.estimates, self.gates, self.partial)
        if not self.lacks_an_earlier_run:
            return of_run
        reason = "there is no earlier run of these cases. The next run will be compared with this one"
        return Conclusion("Is this run no worse than the last?", undecided=[reason]).including(of_run)

    def exit_status(self, strict: bool = False) -> int:
        """Return the status that `benchbench run` ends with."""
        return self.conclusion.judged(strict).exit_status
