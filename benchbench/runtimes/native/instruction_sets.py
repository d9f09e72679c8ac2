"""Tells when a kernel failed only because it is for an instruction set that this CPU lacks."""

import platform
import re
from collections.abc import Iterator
from pathlib import Path

from ...machine import system

# A handler that prints the bytes of an illegal instruction, and then lets the process die of it as usual.
REPORTER = r"""
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void report(int number, siginfo_t *about, void *context) {
    if (about->si_code > 0) {  /* the CPU raised it, and no program did */
        const unsigned char *at = about->si_addr;
        char text[] = "\nillegal instruction 000000000000\n";
        for (int digit = 0; digit < 12; digit++)
            text[21 + digit] = "0123456789abcdef"[at[digit / 2] >> (digit % 2 ? 0 : 4) & 15];
        if (write(2, text, sizeof text - 1)) {}
    }
    raise(number);
}

__attribute__((constructor)) static void install(void) {
    struct sigaction action = {.sa_sigaction = report, .sa_flags = SA_SIGINFO | SA_RESETHAND};
    sigaction(SIGILL, &action, 0);
}
"""
_REPORTED = re.compile(r"illegal instruction ([0-9a-f]{12})$")

_NAMES = {  # by the flag that Linux gives a CPU which has it
    "avx": "AVX",
    "avx2": "AVX2",
    "fma": "FMA",
    "f16c": "F16C",
    "avx_vnni": "AVX-VNNI",
    "amx_tile": "AMX",
    "avx512f": "AVX-512",
    "avx512_vnni": "AVX-512 VNNI",
    "avx512_bf16": "AVX-512 BF16",
    "avx512_fp16": "AVX-512 FP16",
    "avx512vbmi": "AVX-512 VBMI",
    "avx512ifma": "AVX-512 IFMA",
    "sve": "SVE",
    "sme": "SME",
    "asimddp": "Arm's dot products",
    "i8mm": "Arm's I8MM",
    "bf16": "Arm's BF16",
    "asimdhp": "Arm's FP16",
}
_EVEX, _LONG_VEX, _SHORT_VEX = 0x62, 0xC4, 0xC5
# These go by an instruction's opcode map and its opcode.
_OF_VEX = {
    **{(1, opcode): "avx512f" for opcode in (*range(0x41, 0x4C), *range(0x90, 0x94), 0x98, 0x99)},  # masks
    **{(2, opcode): "avx_vnni" for opcode in range(0x50, 0x54)},
    **{(2, opcode): "amx_tile" for opcode in (0x49, 0x4B, 0x5C, 0x5E, 0x6C)},
    **{(2, row + column): "fma" for row in (0x90, 0xA0, 0xB0) for column in range(6, 16)},
    (2, 0x13): "f16c",
    (3, 0x1D): "f16c",
}
_OF_EVEX = {
    **{(2, opcode): "avx512_vnni" for opcode in range(0x50, 0x54)},
    **{(2, opcode): "avx512vbmi" for opcode in (0x75, 0x7D, 0x83, 0x8D)},
    **{(2, opcode): "avx512ifma" for opcode in (0xB4, 0xB5)},
}
_OF_ARM = [  # a mask, the bits that an instruction has under it, and the flag
    (0x1E000000, 0x04000000, "sve"),
    (0x9E000000, 0x80000000, "sme"),
    (0xFFFFF8FF, 0xD503407F, "sme"),  # smstart
    (0x9F20FC00, 0x0E009400, "asimddp"),
    (0x9F00F400, 0x0F00E000, "asimddp"),
    (0xDFE0F400, 0x4E80A400, "i8mm"),
    (0xBFE0FC00, 0x0E809C00, "i8mm"),
    (0xBFE0EC00, 0x2E40EC00, "bf16"),
    (0x9F60C400, 0x0E400400, "asimdhp"),
]

_X86, _ARM = "x86-64", "64-bit Arm"
_ARCHITECTURES = {"x86_64": _X86, "amd64": _X86, "aarch64": _ARM, "arm64": _ARM}
_ELF_MACHINES = {62: _X86, 183: _ARM}
# What a compiler for another architecture complains of.
_SIGNS = {
    _X86: re.compile(r"error.*(\b(imm|[xepstn]mm|x86)intrin\.h|\W-m(avx|sse|ssse|fma|f16c|amx)|x86-64-v\d)"),
    _ARM: re.compile(
        r"error.*(\barm_(neon|sve|sme|fp16|bf16|acle)\.h|\barmv[89]|NEON intrinsics|SVE support)"
    ),
}


def _needed_on_x86(code: bytes) -> Iterator[str]:
    if code[0] == _EVEX:
        opcode_map, has_f3_or_f2, opcode = code[1] & 7, code[2] & 2, code[4]
        yield "avx512f"
        if opcode_map in (5, 6):
            yield "avx512_fp16"
        elif opcode_map == 2 and opcode in (0x52, 0x72) and has_f3_or_f2:
            yield "avx512_bf16"
        elif (opcode_map, opcode) in _OF_EVEX:
            yield _OF_EVEX[opcode_map, opcode]
    elif code[0] in (_LONG_VEX, _SHORT_VEX):
        key = (code[1] & 31, code[3]) if code[0] == _LONG_VEX else (1, code[2])
        yield from ("avx", _OF_VEX.get(key, "avx2"))


def lacking_for(code: bytes, architecture: str, flags: set[str]) -> str | None:
    """Name the instruction set that the instruction in `code` needs, if a CPU with these flags lacks it."""
    if _ARCHITECTURES.get(architecture.lower()) == _ARM:
        word = int.from_bytes(code[:4], "little")
        needed = [flag for mask, bits, flag in _OF_ARM if word & mask == bits]
    else:
        needed = list(_needed_on_x86(code))
    return next((_NAMES[flag] for flag in needed if flags and flag not in flags), None)


def why_it_died(output: str) -> str | None:
    """Say which instruction set this CPU lacks, if a worker's output ends with an instruction of it."""
    reported = _REPORTED.search(output.strip().partition("\nqemu:")[0])
    name = reported and lacking_for(bytes.fromhex(reported[1]), platform.machine(), system.cpu_flags())
    return f"it uses {name}, which this CPU lacks" if name else None


def _if_foreign(architecture: str | None) -> str | None:
    here = _ARCHITECTURES.get(platform.machine().lower(), platform.machine())
    return f"it is for {architecture}, and this CPU is {here}" if architecture not in (None, here) else None


def why_not_compiled(complaint: str) -> str | None:
    """Say that a source file is for another architecture, if the compiler's errors show that."""
    return next(
        filter(None, (_if_foreign(name) for name, sign in _SIGNS.items() if sign.search(complaint))), None
    )


def why_not_loadable(library: str) -> str | None:
    """Say that a library is for another architecture, if its header shows that."""
    with Path(library).open("rb") as file:
        header = file.read(20)
    return _if_foreign(_ELF_MACHINES.get(header[18])) if header.startswith(b"\x7fELF") else None
