"""Finds what the code at an address does: how wide its vectors are, whether it
spins, and the loop around it.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import capstone

_ARCHITECTURES = {
    "x86_64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
    "aarch64": (
        getattr(capstone, "CS_ARCH_AARCH64", None) or capstone.CS_ARCH_ARM64,
        0,
    ),  # capstone 6 renamed it
}
_PAUSES = {
    "x86_64": (b"\xf3\x90",),
    "aarch64": (b"\x3f\x20\x03\xd5", b"\xdf\x3f\x03\xd5"),
}  # pause; yield, isb
_EVEX, _VEX = 0x62, 0xC4
_AMX_OPCODES = {0x49, 0x4B, 0x5C, 0x5E, 0x6C}  # in the opcode map 0F38
_LOOKAHEAD = 16  # instructions
_LONGEST_LOOP = 1000

_SPINS = re.compile(r"pause|tpause|umwait|yield|wfe|isb")
_BRANCH = re.compile(r"j\w+|loop\w*|b|b\.\w+|[ct]bn?z")
_LEAVES = re.compile(r"(notrack |bnd )?(ret|call|jmp)|bl|blr|br")  # for a place that is not known
# A compiler moves, clears and masks a lone float with these too, so they do not show the width.
_ANY_WIDTH = re.compile(
    r"(v?(andn?|x?or)p[sd]|v?p(x?or|andn?)|v?blendvp[sd]|v?movap[sd]|v?movdqa) "
    r"xmm\d+, (xmm\d+(, )?)*(xmmword ptr \[rip.*)?"
    r"|(mov|movi|bi[tf]|bsl) v\d+\.(8b|16b|2d|2s), .*"
)
_LONE_NUMBER = re.compile(r"(?!v?p|vbroadcast)v?(\w+s[sdh]|cvtt?s[sdh]2\w+|mov[dq]) .*xmm.*")
_WIDTHS = {
    "512": re.compile(r"\b[zt]mm\d"),
    "256": re.compile(r"\bymm"),
    "128": re.compile(r"\bxmm|\b[vz]\d+\.\d*[bhsd]\b(?!\[)|\bq\d"),
    "scalar": re.compile(r"(?<!\.)\b[sdh]\d+\b"),
}


class Instruction(NamedTuple):
    address: int
    size: int
    mnemonic: str
    operands: str

    @property
    def text(self) -> str:
        return f"{self.mnemonic} {self.operands}".strip()

    @property
    def target(self) -> int | None:
        """Return the address that this instruction branches to, if it is a branch."""
        place = self.operands.rpartition(" ")[2].removeprefix("#")
        return (
            int(place, 16)
            if _BRANCH.fullmatch(self.mnemonic) and re.fullmatch(r"0x[0-9a-f]+|\d", place)
            else None
        )

    @property
    def width(self) -> str | None:
        """Name the vector width of this instruction, or return None for one that any code has, such as a
        loop's counting.
        """
        if _ANY_WIDTH.fullmatch(self.text):
            return None
        if _LONE_NUMBER.fullmatch(self.text):
            return "scalar"
        return next((width for width, register in _WIDTHS.items() if register.search(self.operands)), None)


def _undecoded(data: bytes, address: int) -> Instruction:
    """Read the size and the registers' width of an x86 vector instruction from
    its prefix and its ModRM byte.
    """
    data = data.ljust(7, b"\0")
    start = {_VEX: 3, _EVEX: 4}.get(data[0], 0)
    if not start:
        return Instruction(address, 0, "(unknown)", "")
    opcode_map, (opcode, modrm, sib) = data[1] & 7, data[start : start + 3]
    if data[0] == _EVEX:
        register = ("xmm0", "ymm0", "zmm0", "zmm0")[data[3] >> 5 & 3]
    else:
        register = (
            "tmm0" if opcode_map == 2 and opcode in _AMX_OPCODES else ("xmm0", "ymm0")[data[2] >> 2 & 1]
        )
    mode, has_sib = modrm >> 6, modrm >> 6 != 3 and modrm & 7 == 4
    has_no_base = mode == 0 and (sib if has_sib else modrm) & 7 == 5
    displacement = 4 if mode == 2 or has_no_base else int(mode == 1)
    return Instruction(address, start + 2 + has_sib + displacement + (opcode_map == 3), "(unknown)", register)


class MachineCode:
    """The instructions of a process. `read` gives the bytes at an address."""

    def __init__(self, read: Callable[[int, int], bytes], architecture: str) -> None:
        self._read, self._architecture = read, architecture
        self._decoder = capstone.Cs(*_ARCHITECTURES[architecture])
        self._decoded: dict[int, Instruction] = {}

    def at(self, address: int) -> Instruction:
        """Decode the instruction at an address. One that is too new for the decoder is named "(unknown)"."""
        if address not in self._decoded:
            data = self._read(address, 15)
            if fields := next(self._decoder.disasm_lite(data, address, 1), None):
                self._decoded[address] = Instruction(*fields)
            else:
                self._decoded[address] = _undecoded(data if self._architecture == "x86_64" else b"", address)
        return self._decoded[address]

    def _ahead(self, address: int) -> Iterator[Instruction]:
        """Yield the instructions that are likely to run next.

        A branch is taken if it goes back, as a loop's does.
        """
        for _ in range(_LOOKAHEAD):
            yield (instruction := self.at(address))
            if instruction.target is not None and (
                instruction.target <= address or instruction.mnemonic in ("jmp", "b")
            ):
                address = instruction.target
            elif _LEAVES.fullmatch(instruction.mnemonic) or not instruction.size:
                return
            else:
                address += instruction.size

    def width(self, address: int) -> str:
        """Name the vector width of the code at an address.

        A loop's counting and branching take that of the arithmetic that follows.
        """
        return next(
            (instruction.width for instruction in self._ahead(address) if instruction.width), "scalar"
        )

    def spins(self, address: int) -> bool:
        """Tell whether the code at an address is a spin-wait.

        A thread is mostly stopped just after the pause instruction.
        """
        has_paused = self._read(address - 4, 4).endswith(_PAUSES[self._architecture])
        return has_paused or any(
            _SPINS.fullmatch(instruction.mnemonic) for instruction in self._ahead(address)
        )

    def _straight(self, start: int, end: int) -> list[Instruction]:
        found = [self.at(start)]
        while found[-1].size and (start := start + found[-1].size) < end and len(found) < _LONGEST_LOOP:
            found.append(self.at(start))
        return found

    def loop_around(self, address: int, function: range) -> list[Instruction]:
        """Return the innermost loop around an address, or else as much of the function as can be read from
        there on.
        """
        onward = self._straight(address, function.stop)
        for branch in onward:
            if branch.target is not None and function.start <= branch.target <= address:
                body = self._straight(branch.target, branch.address + 1)
                if onward[0] in body:
                    return body
        return onward
