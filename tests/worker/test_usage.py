import pytest

from benchbench.worker import usage


@pytest.mark.parametrize(("idle_s", "share"), [(1.0, 0.0), (0.0, 0.5)])
def test_threads_that_share_one_cpu_beside_an_idle_one_blame_no_other_program(monkeypatch, idle_s, share):
    seconds = [0.0]
    for owner, name in ((usage, "perf_counter"), (usage.host, "cpu_seconds"), (usage.host, "waited_seconds")):
        monkeypatch.setattr(owner, name, lambda: seconds[0])
    monkeypatch.setattr(usage.host, "idle_seconds", lambda cpus: idle_s * seconds[0])
    counted = usage.Usage()
    with counted.counting(lambda: 0, [0, 1]):
        seconds[0] = 1.0
    assert counted.wait_share(2) == share
