"""Suggests what would make this machine quieter."""

import psutil

from . import system
from .placement import Placement


def busy_cpus() -> float:
    """Return how many CPUs other processes keep busy."""
    return sum(psutil.cpu_percent(interval=0.3, percpu=True)) / 100


def remedies(placement: Placement, quiet_share: float, load: float) -> list[str]:
    """List what would make this machine quieter.

    `load` is the number of CPUs that other processes keep busy.
    """
    cpu, files, found = placement.order[0], system.CPU_FILES, []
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
            "Something shares this core, such as another tenant of the host. "
            "Race old and new in one run, and compare with --old and --new."
        )
    return found
