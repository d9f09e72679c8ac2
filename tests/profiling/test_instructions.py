"""Machine code, as an assembler gives it."""

import runpy
import shutil

import capstone
import pytest

from benchbench.profiling.instructions import MachineCode
from benchbench.profiling.libraries import readable
from benchbench.profiling.sampler import working_addresses


def code(hexadecimal, architecture):
    data = bytes.fromhex(hexadecimal)
    return MachineCode(lambda address, size: data[max(0, address) : address + size], architecture)


@pytest.mark.parametrize(
    ("architecture", "hexadecimal", "width"),
    [
        ("x86_64", "f30f58c1", "scalar"),  # addss xmm0, xmm1
        ("x86_64", "0f54c1 f30f1106", "scalar"),  # andps xmm0, xmm1; movss [rsi], xmm0
        ("x86_64", "0f54c1 0f1106", "128"),  # andps xmm0, xmm1; movups [rsi], xmm0
        ("x86_64", "660f383dc1", "128"),  # pmaxsd xmm0, xmm1
        ("x86_64", "4883c020 c5fc58c1", "256"),  # add rax, 32; vaddps ymm0, ymm0, ymm1
        ("x86_64", "62f17c4858c1", "512"),  # vaddps zmm0, zmm0, zmm1
        ("x86_64", "62f57c4858c1", "512"),  # vaddph zmm0, zmm0, zmm1
        ("x86_64", "c4e27550c2", "256"),  # {vex} vpdpbusd ymm0, ymm1, ymm2
        ("x86_64", "c4e26b5ec1", "512"),  # tdpbssd tmm0, tmm1, tmm2
        ("x86_64", "c4e2791ec1", "128"),  # vpabsd xmm0, xmm1
        ("x86_64", "c4e2713dc2", "128"),  # vpmaxsd xmm0, xmm1, xmm2
        ("x86_64", "c4e27d18c1", "256"),  # vbroadcastss ymm0, xmm1
        ("x86_64", "4883c020 c3 c5fc58c1", "scalar"),  # add rax, 32; ret; another function
        ("aarch64", "0028211e", "scalar"),  # fadd s0, s0, s1
        ("aarch64", "00d4214e", "128"),  # fadd v0.4s, v0.4s, v1.4s
        ("aarch64", "00400091 0000c03d", "128"),  # add x0, x0, #16; ldr q0, [x0]
        ("aarch64", "201ca14e 0028211e", "scalar"),  # mov v0.16b, v1.16b; fadd s0, s0, s1
    ],
)
def test_width(architecture, hexadecimal, width):
    assert code(hexadecimal, architecture).width(0) == width


def test_a_loop_s_counting_goes_with_its_arithmetic_on_arm():
    loop = code("1f2003d5 00d4214e 210400f1 c1ffff54 c0035fd6", "aarch64")  # nop; fadd; subs; b.ne; ret
    assert loop.width(8) == "128" and not loop.spins(8)
    assert [one.mnemonic for one in loop.loop_around(8, range(20))] == ["fadd", "subs", "b.ne"]


def test_a_loop_is_followed_through_instructions_that_the_decoder_lacks():
    # {vex} vpdpbusd ymm0, ymm1, [rdi + rax + 64]; add rax, 32; jne back; ret
    loop = code("c4e27550440740 4883c020 75f3 c3", "x86_64")
    assert [instruction.size for instruction in loop.loop_around(7, range(14))] == [7, 4, 2]


def test_capstone_6_names_arm_differently(monkeypatch):
    monkeypatch.setattr(capstone, "CS_ARCH_AARCH64", capstone.CS_ARCH_ARM64, raising=False)
    monkeypatch.delattr(capstone, "CS_ARCH_ARM64")
    module = runpy.run_module("benchbench.profiling.instructions", run_name="a copy")
    assert module["MachineCode"](lambda address, size: bytes.fromhex("00d4214e"), "aarch64").width(0) == "128"


@pytest.mark.parametrize(
    ("architecture", "of_a_sleeper"), [("x86_64", "202 0x1 0x0 0x30"), ("aarch64", "-1 0x0 0x30")]
)
def test_a_thread_in_mmap_is_at_work_and_a_sleeping_one_is_not(architecture, of_a_sleeper):
    states = {"1": "1 (a) b) R 0", "2": "2 (a) R 0", "3": "3 (a) S 0"}
    calls = {"1": "-1 0x0 0x10", "2": "9 0x0 0x1000 0x0 0x20", "3": of_a_sleeper}
    assert working_addresses(states, calls, architecture) == [0x10, 0x20]


@pytest.mark.skipif(not shutil.which("c++filt"), reason="it needs binutils")
@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN4mine3absEPKfPfm.isra.0", "mine::abs"),
        (
            "_ZN5tract40_$LT$impl$u20$ops..Add$u20$for$u20$T$GT$3run17h0123456789abcdefE",
            "tract::<impl ops::Add for T>::run",
        ),
        ("_RNvCs1234_5tract3run", "tract::run"),
    ],
)
def test_names_are_demangled(symbol, name):
    assert readable(symbol) == name
