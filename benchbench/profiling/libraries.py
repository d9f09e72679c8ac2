"""Finds the function at each address of an ELF file. A stripped one still has their bounds, for unwinding."""

import contextlib
import ctypes
import functools
import os
import re
import subprocess

import numpy as np
from elftools.elf.elffile import ELFFile

# pyelftools makes an object of each entry, which takes seconds for a runtime's tens of thousands.
_SYMBOL = np.dtype(
    [("name", "u4"), ("info", "u1"), ("other", "u1"), ("section", "u2"), ("at", "u8"), ("size", "u8")]
)
_FUNCTION, _INDIRECT_FUNCTION = 2, 10
_USUAL_HEADER = b"\x01\x1b\x03\x3b"  # of .eh_frame_hdr: a sorted table of 32-bit offsets follows
_ADDR2LINE_S = 1.0
_OF_A_TOOLCHAIN = re.compile(r"^/usr/(include|lib)/|^/rustc/|/lib/(gcc|clang)/|/include/c\+\+/")


@functools.cache
def readable(symbol: str) -> str:
    """Return a C++ or Rust name as it was written, without its parameters, its
    hash or a compiler's suffix.
    """
    name = re.sub(r"(?<!\.)\.(?!\.)[\w.]*$", "", symbol) or symbol
    if name.startswith(("_Z", "_R")):
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            name = subprocess.check_output(["c++filt", "-p", "-i", name], text=True, errors="replace").strip()
    return re.sub(r"^void |::h[0-9a-f]{16}$|\[[0-9a-f]{8,16}\]", "", name)


class Library:
    def __init__(self, path: str) -> None:
        self.path = path
        with open(path, "rb") as file:
            elf = ELFFile(file)
            self._segments = [segment.header for segment in elf.iter_segments("PT_LOAD")]
            sections = {section.name: section for section in elf.iter_sections()}
            self._has_lines = ".debug_line" in sections
            table = sections.get(".symtab") or sections.get(".dynsym")
            symbols = np.frombuffer(table.data() if table else b"", _SYMBOL)
            self._strings: bytes = elf.get_section(table["sh_link"]).data() if table else b""
            header = sections.get(".eh_frame_hdr")
            unwound = np.empty(0, np.int64)
            if header and (data := header.data()).startswith(_USUAL_HEADER):
                unwound = np.frombuffer(data, np.int32, offset=12)[::2].astype(np.int64) + header["sh_addr"]
        defined = symbols[symbols["section"] > 0]
        self._functions = defined[defined["info"] & 15 == _FUNCTION]
        self._chosen = self._implementations(defined[defined["info"] & 15 == _INDIRECT_FUNCTION])
        self._starts = np.unique(
            np.concatenate([[0, 1 << 62], unwound, self._functions["at"].astype(np.int64)])
        )

    def _name(self, symbol: np.void) -> str:
        start = int(symbol["name"])
        return self._strings[start : self._strings.index(0, start)].decode(errors="replace")

    def _implementations(self, indirect: np.ndarray) -> list[tuple[int, str]]:
        """Name the versions that a library has chosen for functions such as powf, by asking its copy in this
        process.
        """
        if not len(indirect):
            return []
        try:
            handle = ctypes.CDLL(self.path, os.RTLD_NOLOAD)
        except OSError:
            return []
        base = ctypes.c_size_t.from_address(handle._handle).value  # a handle points to its load address
        names = [name for name in map(self._name, indirect) if hasattr(handle, name)]
        return [((ctypes.cast(handle[name], ctypes.c_void_p).value or 0) - base, name) for name in names]

    def address_of(self, offset: int) -> int:
        """Turn an offset in the file into the address that objdump gives it."""
        loaded = (
            container for container in self._segments if 0 <= offset - container.p_offset < container.p_filesz
        )
        return next((offset - container.p_offset + container.p_vaddr for container in loaded), offset)

    def bounds(self, address: int) -> range:
        """Return the addresses of the function that holds this address."""
        before = int(np.searchsorted(self._starts, address, side="right"))
        return range(self._starts[before - 1], self._starts[before])

    def function_at(self, address: int) -> str:
        """Name the function at an address, or give its start in hexadecimal if it has no name."""
        start = self.bounds(address).start
        into = address - self._functions["at"].astype(np.int64)
        names = [
            self._name(function)
            for function in self._functions[(into >= 0) & (into < self._functions["size"])]
        ]
        names += [name for at, name in self._chosen if at == start]
        return readable(min(names, key=lambda name: (len(name), name))) if names else hex(start)

    def lines(self, addresses: list[int]) -> list[str]:
        """Return the source line of each address, such as abs.c:6, where the library and binutils can tell.

        Code that was inlined from a system's header, as an intrinsic is, gets the line that called it.
        """
        text = ""
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            if self._has_lines:
                command = ["addr2line", "-a", "-i", "-e", self.path, *map(hex, addresses)]
                text = subprocess.check_output(command, text=True, errors="replace", timeout=_ADDR2LINE_S)
        places = []
        for block in re.split(r"(?m)^0x[0-9a-f]+\n", text)[1:]:
            callers = [line.partition(" (")[0] for line in block.splitlines() if "?" not in line]
            of_the_user = [line for line in callers if not _OF_A_TOOLCHAIN.search(line)]
            places.append(os.path.basename(next(iter(of_the_user or callers), "")))
        return places if len(places) == len(addresses) else [""] * len(addresses)
