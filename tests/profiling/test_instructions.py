"""Machine code, as an assembler gives it."""

import pytest

from benchbench.profiling.instructions import Code


def code(hexadecimal, architecture):
    data = bytes.fromhex(hexadecimal)
    return Code(lambda address, size: data[max(0, address) : address + size], architecture)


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
