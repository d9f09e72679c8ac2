"""`doctor`: how noisy this machine is. It changes no setting."""

import dataclasses
import json
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from ..machine import system
from ..machine.lock import machine_lock
from ..machine.placement import Placement
from ..measure.effort import Effort
from ..measure.settings import Settings
from ..reporting.document import Document, Table
from ..results.records import Recording
from ..stats import between_runs, quiet
from ..stats.intervals import Interval
from . import running
from .planning import prepare
from .results import Results

_CASE = {"trees": 100, "features": 64, "batch": 1}


@dataclass(frozen=True)
class Diagnosis:
    """Shares are fractions of 1."""

    cpu: str
    quiet_share: float  # of control readings
    busy_slowdown: float | None  # of the contention probe, in the other readings
    clock_spread: float  # between the 5th and the 95th percentile
    self_speedup: float  # of onnxruntime over itself, which is truly 1
    smallest_paired_change: float | None
    smallest_change_between_runs: float | None
    advice: list[str]

    def render(self, format: str = "table") -> str:
        if format == "json":
            return json.dumps(dataclasses.asdict(self), indent=1) + "\n"

        def share(value: float | None) -> str:
            return "unknown" if value is None else f"{value:.1%}"

        rows = [
            ["the core was quiet", f"{self.quiet_share:.0%} of the time"],
            [
                "at other times, code ran slower by",
                "-" if self.busy_slowdown is None else f"{self.busy_slowdown:.0%}",
            ],
            ["its clock varied by", share(self.clock_spread)],
            ["onnxruntime against itself measured", f"{self.self_speedup:.3f}×"],
            ["smallest change to trust within one run", share(self.smallest_paired_change)],
            ["smallest change to trust between two runs", share(self.smallest_change_between_runs)],
        ]
        document = Document()
        document.table(Table([self.cpu, ">measured"], rows))
        document.say(*self.advice or ["Nothing was found that would make this machine quieter."])
        return document.render(format)


def advice(
    placement: Placement, quiet_share: float, load: float, files: Path = system.CPU_FILES
) -> list[str]:
    """`load` is the number of CPUs that other processes keep busy."""
    cpu, found = placement.order[0], []
    governor = system.read(files / f"cpu{cpu}/cpufreq/scaling_governor")
    if governor not in ("", "performance"):
        found.append(
            f"Governor: '{governor}' varies the clock. Try: sudo cpupower frequency-set -g performance"
        )
    if system.read(files / "intel_pstate/no_turbo") == "0" or system.read(files / "cpufreq/boost") == "1":
        found.append(
            "Turbo: it is on, so the clock follows the heat. Turn it off with: "
            "sudo python -m pyperf system tune"
        )
    if placement.cores < len(placement.order):
        found.append(
            "SMT: each core has two CPUs, and work on one slows the other. Keep the machine idle, "
            "or turn SMT off."
        )
    if (quota := system.cpu_quota()) and quota < len(placement.order):
        found.append(
            f"CPU quota: this container gets {quota:g} CPUs' time, and is frozen when that runs out. "
            "Give it a cpuset instead."
        )
    if load > 0.2:
        found.append(
            f"Other load: other processes keep {load:.1f} CPUs busy. Close them, "
            "or choose idle CPUs with --cpus."
        )
    if (battery := psutil.sensors_battery()) and not battery.power_plugged:
        found.append("Power: on its battery, the machine lowers its clock. Plug it in.")
    if not system.CAN_PIN:
        found.append("Pinning: this system cannot pin threads, so expect wider intervals.")
    if not governor:
        found.append("Governor and turbo: this system does not show them, as is usual in a virtual machine.")
    if quiet_share < 0.8:
        found.append(
            "Something shares this core, such as a neighbour on the host. "
            "Race old and new in one run, and compare with --old and --new."
        )
    return found


def _smallest_change(*ratios: Interval | None) -> float | None:
    """The ratios are of equal work, so all that their intervals hold is noise."""
    ends = [end for ratio in ratios if ratio for end in ratio.bounds() if end]
    return max(max(ends), 1 / min(ends)) - 1 if ends else None


def doctor() -> Diagnosis:
    """Race onnxruntime against itself on a small forest, and see what the control read meanwhile."""
    placement, settings = Placement.find(), Settings(Effort(budget=2, precision=0))
    job = prepare(["tree_ensemble"], ["a=onnxruntime", "b=onnxruntime"], None, _CASE, 1)
    results = Results(Path(), Recording(running.new_footer(job, settings)))
    with machine_lock("running doctor"):
        psutil.cpu_percent()
        time.sleep(0.3)
        load = psutil.cpu_percent() / 100 * (psutil.cpu_count() or 1)
        running.measure_here(job, settings, results.recording, None)
    first, second = (estimate.measurement for estimate in results.estimates)
    samples = np.concatenate([first.samples, second.samples])
    clock, quotients = samples["clock_after"], samples["contention_after"] / samples["clock_after"]
    calm = quotients <= quiet.MARGIN * first.level
    paired = first.time.minus(second.time).interval()
    apart = between_runs.ratio(first, second, "time", same_cpu=True, same_control=True, same_method=True)
    return Diagnosis(
        next(iter(results.footer.machines.values())).cpu,
        float(calm.mean()),
        None if calm.all() else float(np.median(quotients[~calm]) / first.level - 1),
        float(np.quantile(clock, 0.95) / np.quantile(clock, 0.05) - 1),
        paired.value,
        _smallest_change(paired),
        _smallest_change(paired, apart),
        advice(placement, float(calm.mean()), load),
    )
