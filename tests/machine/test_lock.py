import os
import time
from pathlib import Path

import pytest
from support import runtime, saved, started, until

LONG = ["run", "small.toml", "--runtime", "mine.py", "-r", 1, "--no-plots", "-o", "r.parquet"]

pytestmark = pytest.mark.slow


def test_a_second_run_waits_and_says_for_whom():
    saved(), runtime("open('called', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.01)")
    with started(*LONG) as first:
        until(Path("called").exists)
        with started("run", "small.toml", "-r", 1, "--no-plots", "-o", "second.parquet") as second:
            assert f"process {first.pid}, running small" in second.stderr.readline()
            time.sleep(0.5)
            assert not os.path.exists("second.parquet")
            Path("go").touch()
            assert (first.wait(), second.wait()) == (0, 0)
