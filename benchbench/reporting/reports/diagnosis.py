"""Reports what `doctor` found."""

import dataclasses
import json
from dataclasses import dataclass

from ..tables.document import Document, Table


def _share(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.1%}"


@dataclass(frozen=True)
class Diagnosis:
    """What `doctor` measured of a machine. Shares are fractions of 1."""

    cpu: str
    quiet_share: float  # of the noise probe's readings
    busy_slowdown: float | None  # of the contention probe, in the other readings
    clock_spread: float  # between the 5th and the 95th percentile
    self_speedup: float  # of the runtime over itself, which is truly 1
    smallest_paired_change: float | None
    smallest_change_between_runs: float | None
    advice: list[str]

    def render(self, format: str = "table") -> str:
        if format == "json":
            return json.dumps(dataclasses.asdict(self), indent=1) + "\n"
        slowdown = "-" if self.busy_slowdown is None else f"{self.busy_slowdown:.0%}"
        rows = [
            ["the core was quiet", f"{self.quiet_share:.0%} of the time"],
            ["at other times, code ran slower by", slowdown],
            ["its clock varied by", _share(self.clock_spread)],
            ["onnxruntime against itself measured", f"{self.self_speedup:.3f}×"],
        ]
        document = Document()
        document.table(Table([self.cpu, ">measured"], rows))
        document.say(*self.advice)
        if not self.advice:
            document.say("Nothing was found that would make this machine quieter.")
        within, between = _share(self.smallest_paired_change), _share(self.smallest_change_between_runs)
        document.answer = [
            f"The smallest change to trust is {within} within one run, and {between} between two."
        ]
        return document.render(format)
