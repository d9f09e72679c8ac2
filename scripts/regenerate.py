"""Measure the files in results/ again, and draw their plots. It takes about 20 minutes."""

import shutil
import time
from pathlib import Path

import benchbench

FOLDER = Path(__file__).resolve().parent.parent / "results"
RUNS = {
    "abs": ("abs", False),
    "tree_ensemble": ("tree_ensemble", False),
    "tree_ensemble_big": ("tree_ensemble", True),
}


def main() -> None:
    for name, (scenario, big) in RUNS.items():
        start = time.monotonic()
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        results = benchbench.run(scenario, big=big, output=FOLDER / f"{name}.parquet", force=True)
        print(f"{name}: {time.monotonic() - start:.0f} s, exit status {results.exit_status()}")


if __name__ == "__main__":
    main()
