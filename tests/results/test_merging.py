from pathlib import Path

import pytest
import synthetic
from synthetic import grid

import benchbench
from benchbench import BenchbenchError
from benchbench.results import store

T = 1e-5


def as_format_1(results):
    results.footer.format_version = 1
    store.write(results.recording, Path("old.parquet"))
    return benchbench.load("old.parquet")


def test_the_two_methods_are_never_pooled():
    as_format_1(synthetic.calm({"a": T}, grid(size=[1])))
    synthetic.calm({"a": T}, grid(size=[2]), path="new.parquet")
    with pytest.raises(BenchbenchError, match="results format"):
        benchbench.merge(["old.parquet", "new.parquet"], "both.parquet")
