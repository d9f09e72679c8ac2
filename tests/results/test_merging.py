from pathlib import Path

import pytest
import synthetic
from synthetic import calm, grid

import benchbench
from benchbench import BenchbenchError
from benchbench.results import store

T = 1e-5


def as_format_1(results):
    results.footer.warmed_up = False
    store.write(results.recording, Path("old.parquet"))
    return benchbench.load("old.parquet")


def test_the_two_methods_are_never_pooled():
    as_format_1(synthetic.calm({"a": T}, grid(size=[1])))
    synthetic.calm({"a": T}, grid(size=[2]), path="new.parquet")
    with pytest.raises(BenchbenchError, match="warm-up"):
        benchbench.merge(["old.parquet", "new.parquet"], "both.parquet")


def shard(number, truth=T, **options):
    path = f"s{number}.parquet"
    calm({"a": T, "b": truth}, grid(size=[number]), path=path, shards=[number], shard_count=3, **options)
    return path


def test_shards_may_be_merged_in_steps():
    assert benchbench.merge([shard(1), shard(2)], "two.parquet").exit_status() == 3
    whole = benchbench.merge(["two.parquet", shard(3)], "three.parquet")
    assert not whole.partial and whole.exit_status() == 0 and len(whole.estimates) == 6


def test_a_shard_that_was_cut_short_keeps_the_whole_partial():
    benchbench.merge([shard(1, partial=True), shard(2)], "two.parquet")
    assert benchbench.merge(["two.parquet", shard(3)], "three.parquet").partial


def test_shards_with_other_threads_are_refused():
    with pytest.raises(BenchbenchError, match="differ in their --threads"):
        benchbench.merge(
            [shard(1, settings={"threads": [1]}), shard(2, settings={"threads": [2]})], "m.parquet"
        )


@pytest.mark.slow
def test_merge_ends_as_the_run_would_have(cli):
    done = cli("merge", shard(1), shard(2, "mismatch"), shard(3), "-o", "m.parquet", status=1)
    assert "b gave a wrong output in 1 case" in done.stdout


@pytest.mark.slow
def test_a_report_on_shards_is_of_one_sweep(cli):
    done = cli("report", shard(1, T / 2), shard(2, T / 2), shard(3, T / 2), "-o", "out")
    assert "b is 2.0× faster than a (geometric mean of 3 cases" in done.stdout
    assert "Steps over time" not in Path("out/index.html").read_text("utf-8")
