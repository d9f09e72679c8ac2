import psutil
import pytest
from support import ABS, job, saved

from benchbench import BenchbenchError
from benchbench.options.commands import BisectOptions

FOREST = '[model]\ngenerator = "tree_ensemble"\ntrees = {}\nfeatures = 4\nbatch = 1\ndepth = {}\n'


def test_select_takes_values_that_the_file_does_not_list():
    found = job("abs", select=["dtype=FP16", "size=1e3,77"])
    assert [item.case.name for item in found.cases] == ["dtype=float16,size=1000", "dtype=float16,size=77"]


def test_several_thread_counts_are_an_axis():
    assert [item.case.name for item in job(saved(), select="size=4", threads="1,2").cases] == [
        "size=4,threads=1",
        "size=4,threads=2",
    ]


def test_all_threads_are_those_of_the_cpus_given():
    cpu = min(psutil.Process().cpu_affinity())
    assert [item.threads for item in job(saved(), select="size=4", threads="1,all", cpus=[cpu]).cases] == [1]


def test_a_number_with_separators_is_ambiguous(caplog):
    with pytest.raises(BenchbenchError, match=r"1\.000 is ambiguous\. Write 1 or 1000"):
        job(saved(), select="size=1.000")
    assert len(job(saved(ABS + "alpha = [0.5]"), select=["alpha=1.000", "size=1,128"]).cases) == 2
    assert not caplog.text
    assert len(job(saved(), select="size=1,500").cases) == 2 and "write size=1500" in caplog.text


def test_bisect_s_command_has_every_option_that_decides_its_verdict():
    options = BisectOptions("a.toml", good="1", bad="3", threshold="2%", input="n=5")
    assert options.command_line("2", "3", []).endswith("--good 2 --bad 3 --threshold 2% --input n=5")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ABS + "".join(f"a{n} = [1, 2, 3, 4]\n" for n in range(40)), "The limit is 20,000"),
        (ABS.replace("[4, 8]", "[4, 1e15]"), "of memory is free"),
        (FOREST.format(10**9, 4), "the limit is 20,000,000"),
        (FOREST.format(1, 60), "the limit is 20,000,000"),
        (ABS + "#" * 2**21, "1.00 MiB at most"),
        (ABS + "deep = " + "[" * 5000 + "]" * 5000, "nests deeper"),
        (ABS + "a." * 100_000 + "a = 1", "nests deeper"),
    ],
    ids=["cases", "bytes", "trees", "depth", "file", "brackets", "keys"],
)
def test_limits_refuse_before_any_work(text, words):
    with pytest.raises(BenchbenchError, match=words):
        job(saved(text))
