"""Defines `Recording`, which is everything that a results file holds."""

from dataclasses import dataclass, field

from .metadata import Metadata
from .process_run import ProcessRun


@dataclass
class Recording:
    metadata: Metadata
    process_runs: list[ProcessRun] = field(default_factory=list)

    def put(self, process_runs: list[ProcessRun]) -> None:
        """Add them. One is saved as it grows, so each takes the place of any earlier state of itself."""
        self.process_runs = list(
            {process_run.key: process_run for process_run in (*self.process_runs, *process_runs)}.values()
        )
