import pytest
from support import ABS, job, saved

from benchbench import BenchbenchError

FOREST = '[model]\ngenerator = "tree_ensemble"\ntrees = {}\nfeatures = 4\nbatch = 1\ndepth = {}\n'


def test_select_takes_values_that_the_file_does_not_list():
    found = job("abs", select=["dtype=FP16", "size=1e3,77"])
    assert [item.case.name for item in found.cases] == ["dtype=float16,size=1000", "dtype=float16,size=77"]


def test_several_thread_counts_are_an_axis():
    assert [item.case.name for item in job(saved(), select="size=4", threads="1,2").cases] == [
        "size=4,threads=1",
        "size=4,threads=2",
    ]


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
