"""Measure the files in results/ again, and draw their plots. It takes 25 to 60 minutes.

    python scripts/regenerate.py [NAME...]

Each scenario is run twice. The run with the narrower intervals is kept, and the other shows whether
its steps are real.
"""

import math
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from calibration.steps import changes, repeated

import benchbench

FOLDER = Path(__file__).resolve().parent.parent / "results"
RUNS = {
    "abs": ("abs", False, "size"),
    "tree_ensemble": ("tree_ensemble", False, "features"),
    "tree_ensemble_big": ("tree_ensemble", True, "features"),
}  # a file's scenario, whether it is --big, and the axis along which its steps are counted


def report_steps(found: dict[str, float], other: dict[str, float]) -> None:
    steps = repeated(found, other)
    print(f"  {sum(steps.values())} of {len(steps)} steps show in the other run too")
    for name in (name for name, shows in steps.items() if not shows):
        print(f"  {name}: {math.exp(found[name]):.2f} times, against {math.exp(other.get(name, 0.0)):.2f}")


def margin(results: benchbench.Results) -> float:
    """Of the median time."""
    return statistics.median(
        row.high_s / row.median_s - 1 for row in results.estimates if row.high_s and row.median_s
    )


def measure(scenario: str, big: bool, output: Path) -> benchbench.Results:
    start = time.monotonic()
    results = benchbench.run(scenario, big=big, output=output)
    seconds, status = time.monotonic() - start, results.exit_status()
    print(f"{output.stem}: {seconds:.0f} s, ±{margin(results):.1%}, exit status {status}")
    return results


def main() -> None:
    folders = [Path(tempfile.mkdtemp()) for _ in range(2)]
    print("The runs are in", *folders)
    for name in sys.argv[1:] or RUNS:
        scenario, big, axis = RUNS[name]
        runs = [measure(scenario, big, folder / f"{name}.parquet") for folder in folders]
        kept, other = sorted(runs, key=margin)
        shutil.copyfile(kept.path, FOLDER / kept.path.name)
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        shutil.copytree(kept.path.with_suffix(""), FOLDER / name)
        report_steps(changes(kept, axis), changes(other, axis))
        report_steps(changes(other, axis), changes(kept, axis))


if __name__ == "__main__":
    main()
