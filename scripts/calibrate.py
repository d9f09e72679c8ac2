"""Measure how well benchbench's figures hold on this machine, beside those of other tools.

    python scripts/calibrate.py record FOLDER    # about 40 minutes, on a machine that does nothing else
    python scripts/calibrate.py score FOLDER     # under a minute

`record` keeps raw samples, and a second call goes on where the first stopped. `score` applies today's
statistics to them, so an estimator can be tried without measuring again. Figures to publish must come
from a recording that was made after the last change to a constant.
"""

import argparse
import os
from pathlib import Path

from calibration import recording, scoring


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["record", "score"])
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("--turns", type=int, default=9, help="how often the short experiments are run")
    parser.add_argument(
        "--only", nargs="+", choices=recording.EXPERIMENTS, default=list(recording.EXPERIMENTS)
    )
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)
    if options.action == "record":
        recording.record(options.only, options.turns)
    print(scoring.table())


if __name__ == "__main__":
    main()
