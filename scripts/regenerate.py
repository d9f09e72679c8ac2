"""Measure the files in results/ again, and draw their plots. It takes about 35 minutes.

Each scenario is run twice. The run with more quiet samples is kept, and the other shows whether
its steps are real.
"""

import itertools
import math
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import benchbench

FOLDER = Path(__file__).resolve().parent.parent / "results"
RUNS = {
    "abs": ("abs", False, "size"),
    "tree_ensemble": ("tree_ensemble", False, "features"),
    "tree_ensemble_big": ("tree_ensemble", True, "features"),
}  # a file's scenario, whether it is --big, and the axis along which its steps are counted
STEP = math.log(1.25)


def changes(results: benchbench.Results, axis: str) -> dict[str, float]:
    """The logarithm of each time over that of the case before it along the axis."""
    lines = defaultdict(list)
    for e in results.estimates:
        if e.median_s:
            others = [str(value) for name, value in e.axes.items() if name != axis]
            lines[e.runtime, *others].append((e.case, e.median_s))
    return {
        f"{runtime}, from {first} to {second}": math.log(after / before)
        for (runtime, *_), line in lines.items()
        for (first, before), (second, after) in itertools.pairwise(line)
    }


def report_steps(kept: dict[str, float], other: dict[str, float]) -> None:
    """A step is shown again if the other run has at least half of it."""
    steps = {name: change for name, change in kept.items() if abs(change) > STEP}
    missing = [name for name, change in steps.items() if other.get(name, 0.0) / change < 0.5]
    print(f"  {len(steps) - len(missing)} of {len(steps)} steps show in the other run too")
    for name in missing:
        print(f"  {name}: {math.exp(steps[name]):.2f} times, against {math.exp(other.get(name, 0.0)):.2f}")


def quiet_share(results: benchbench.Results) -> float:
    return sum(e.quiet_samples for e in results.estimates) / sum(e.samples for e in results.estimates)


def measure(scenario: str, big: bool, output: Path) -> benchbench.Results:
    start = time.monotonic()
    results = benchbench.run(scenario, big=big, output=output)
    seconds, status = time.monotonic() - start, results.exit_status()
    print(f"{output.stem}: {seconds:.0f} s, {quiet_share(results):.0%} quiet, exit status {status}")
    return results


def main() -> None:
    folders = [Path(tempfile.mkdtemp()) for _ in range(2)]
    print("The runs are in", *folders)
    for name, (scenario, big, axis) in RUNS.items():
        runs = [measure(scenario, big, folder / f"{name}.parquet") for folder in folders]
        other, kept = sorted(runs, key=quiet_share)
        shutil.copyfile(kept.path, FOLDER / kept.path.name)
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        shutil.copytree(kept.path.with_suffix(""), FOLDER / name)
        report_steps(changes(kept, axis), changes(other, axis))
        report_steps(changes(other, axis), changes(kept, axis))


if __name__ == "__main__":
    main()
