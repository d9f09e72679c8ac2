import pandas as pd
import pytest
from support import ABS, run, saved

import benchbench
from benchbench import BenchbenchError
from benchbench.cluster.shards import shard_job
from benchbench.options.settings import SweepOptions
from benchbench.options.values import Shard
from benchbench.planning.job import plan_job


@pytest.mark.parametrize("total", [1, 3, 7, 100])
def test_shards_hold_each_case_once_and_are_balanced(total):
    job = plan_job(["abs", "tree_ensemble"], [], SweepOptions(), is_local=False)
    shards = [shard_job(job, Shard(k, total)).cases for k in range(1, total + 1)]
    assert sorted(map(id, (item for shard in shards for item in shard))) == sorted(map(id, job.cases))
    costs = [[item.cost_s * len(job.runtimes[item.case.scenario]) for item in shard] for shard in shards]
    assert max(map(sum, costs)) - min(map(sum, costs)) <= max(max(shard, default=0) for shard in costs)


@pytest.mark.slow
def test_merge(cli, monkeypatch):
    saved()
    for k in (1, 2, 3):  # the third has no case
        monkeypatch.setenv("BENCHBENCH_HOST", f"host{k}")
        run("small.toml", shard=f"{k}/3", output=f"{k}.parquet")
    cli("merge", "3.parquet", "2.parquet", "1.parquet", "-o", "all.parquet")
    merged = benchbench.load("all.parquet")
    assert [(e.case, merged.footer.machines[e.machine].name) for e in merged.estimates] == [
        ("size=4", "host2"),
        ("size=8", "host1"),
    ]
    assert not merged.partial and pd.read_parquet("all.parquet").process.nunique() == 2

    assert (
        "Missing: shard 2/3" in cli("merge", "1.parquet", "3.parquet", "-o", "some.parquet", status=3).stderr
    )
    with pytest.raises(BenchbenchError, match="shard 1/3 is repeated"):
        benchbench.merge(["1.parquet", "some.parquet"], "twice.parquet")
    run(saved(ABS.replace("Abs", "Neg")), shard="2/3", output="other.parquet")
    with pytest.raises(BenchbenchError, match="differ in their scenario file"):
        benchbench.merge(["1.parquet", "other.parquet"], "mixed.parquet")
