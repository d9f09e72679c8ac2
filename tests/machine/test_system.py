"""CPUs and containers, read from imitations of the system's files."""

import sys
from pathlib import Path

import pytest
from support import run, saved

import benchbench
from benchbench.machine import description, system
from benchbench.machine.advice import remedies
from benchbench.machine.placement import Placement

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's files")


@pytest.fixture
def group(monkeypatch, tmp_path):
    (tmp_path / "group").mkdir()
    monkeypatch.setattr(system, "_cgroups", lambda controller: [tmp_path / "group"])
    return tmp_path / "group"


@pytest.fixture
def four_cores_with_smt(monkeypatch, tmp_path, write, group):
    for cpu in range(8):
        write(f"cpus/cpu{cpu}/topology/thread_siblings_list", f"{cpu & ~1}-{cpu | 1}")
    monkeypatch.setattr(system, "CPU_FILES", tmp_path / "cpus")
    monkeypatch.setattr(system, "allowed_cpus", lambda: list(range(8)))


def test_physical_cores_come_first(four_cores_with_smt):
    placement = Placement.find()
    assert (placement.threads("all"), placement.threads(64)) == (4, 8)
    assert placement.cpus(4) == [2, 4, 6, 0]
    assert Placement.find([2, 3, 4]).cpus(2) == [2, 4]


def test_one_thread_moves_only_between_cores_of_one_kind(four_cores_with_smt, write):
    for cpu in range(8):
        write(f"cpus/cpu{cpu}/cpu_capacity", "400" if cpu in (4, 5) else "1024")
    assert [Placement.find().cpus(1, moves) for moves in range(4)] == [[2], [6], [0], [2]]
    assert Placement.find([6]).cpus(1, moves=1) == [6] and Placement.find().cpus(2, moves=1) == [2, 6]


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "250000 100000"}, 2),
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu.max": "max 100000"}, 4),
        ({"cpu.cfs_quota_us": "300000", "cpu.cfs_period_us": "100000"}, 3),
        ({"cpu.cfs_quota_us": "-1", "cpu.cfs_period_us": "100000"}, 4),
    ],
)
def test_a_quota_bounds_the_threads(four_cores_with_smt, group, files, threads):
    for name, text in files.items():
        (group / name).write_text(text)
    assert Placement.find().threads("all") == threads


def test_a_memory_limit_bounds_what_is_free(group):
    (group / "memory.max").write_text("1000")
    (group / "memory.stat").write_text("anon 300\nfile 600")
    assert system.free_memory() == 700


@pytest.mark.slow
def test_throttling_is_reported(group):
    (group / "cpu.stat").write_text("throttled_usec 1000000")
    results = run(saved(), progress=lambda *_: (group / "cpu.stat").write_text("throttled_usec 3000000"))
    assert "throttled the run for 2.00 s" in results.render()


@pytest.mark.slow
def test_a_system_that_cannot_pin_says_so(monkeypatch):
    monkeypatch.setattr(system, "CAN_PIN", False)
    results = run(saved())
    assert results.exit_status() == 0 and "not pinned" in results.render()


def test_doctor_s_advice(four_cores_with_smt, group, write):
    write("cpus/cpu2/cpufreq/scaling_governor", "powersave")
    write("cpus/intel_pstate/no_turbo", "0")
    (group / "cpu.max").write_text("200000 100000")
    topics = [line.split(":")[0] for line in remedies(Placement.find(), 1, 1.5)]
    assert topics[:5] == ["Governor", "Turbo", "SMT", "CPU quota", "Other load"]


@pytest.mark.parametrize("sign", ["capacity", "list"])
def test_efficiency_cores_come_last_whatever_their_clock(sign, four_cores_with_smt, write, monkeypatch):
    if sign == "capacity":
        for cpu in range(8):
            write(f"cpus/cpu{cpu}/cpu_capacity", "700" if cpu in (2, 3) else "1024")
    else:
        monkeypatch.setattr(system, "EFFICIENCY_CORES", Path(write("atoms", "2-3\n")))
    assert Placement.find().cpus(4) == [4, 6, 0, 2]


def test_arm_cpus_are_told_apart(write, monkeypatch):
    def name(part):
        text = f"processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: {part}\n"
        monkeypatch.setattr(system, "CPU_INFO", Path(write("cpuinfo", text)))
        return description.describe(Placement.find())[1].cpu

    assert "implementer 0x41, part 0xd0c" in name("0xd0c") and name("0xd0c") != name("0xd40")


def test_a_pool_fills_one_node_and_one_socket_first(monkeypatch, tmp_path, write, group):
    for cpu in range(8):  # as many servers number them: the sockets in turn
        write(f"cpus/cpu{cpu}/topology/physical_package_id", str(cpu % 2))
        write(f"cpus/cpu{cpu}/node{cpu % 4}/cpulist", "")
    monkeypatch.setattr(system, "CPU_FILES", tmp_path / "cpus")
    monkeypatch.setattr(system, "allowed_cpus", lambda: list(range(8)))
    assert (Placement.find().cpus(2), Placement.find().cpus(4)) == ([1, 5], [1, 5, 3, 7])


@pytest.mark.slow
@pytest.mark.skipif(len(system.allowed_cpus()) < 2, reason="it needs two CPUs")
def test_a_cpu_outside_the_inherited_mask_is_used(real_cli):
    inherited, other = system.allowed_cpus()[:2]
    arguments = "run", saved(), "-r", 1, "--no-plots", "-o", "r.parquet", "--cpus"
    real_cli(*arguments, other, preexec_fn=lambda: system.pin([inherited]))
    assert {
        tuple(e.measurement.head.setup.settings["cpus"]) for e in benchbench.load("r.parquet").estimates
    } == {(other,)}
    assert "may not use CPU 4000" in real_cli(*arguments, 4000, "--force", status=2).stderr
