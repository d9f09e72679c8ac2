"""Compiles C and C++ into shared libraries, which are kept in the cache."""

import contextlib
import hashlib
import logging
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...common import writing
from ...common.cache import CacheFile, compiled_models
from ...common.errors import BenchbenchError, ToolFailed, reason_of
from ...machine import description
from ...worker.loaded_code import COMPILED_KERNEL, CONVERTED, is_users, signature
from ..watching import run_tool

log = logging.getLogger("benchbench")

_SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
_HOW_TO_INSTALL = {"darwin": "run 'xcode-select --install'", "win32": "install MinGW-w64 or LLVM"}
_SHARED = ["-shared"] if sys.platform == "win32" else ["-fPIC", "-shared"]  # LLVM for Windows refuses -fPIC
_USUAL = ["-O2", "-g", *_SHARED]  # the user's flags come later, and so override these
# As in a program: its own functions may be inlined, and one that is missing is an error at once.
_ON_LINUX = ["-fno-semantic-interposition", "-Wl,-Bsymbolic,--no-undefined"]
_LINE_MARKER = re.compile(rb'^# \d+ "([^<].*)"', re.MULTILINE)
_TRACE = "-Wl,-t,-t"  # The linker then lists each file that it reads, with the members of archives.


class Compiled(NamedTuple):
    library: Path
    sources: list[str]  # the user's own files that the compiler and the linker read


def split_words(text: str) -> list[str]:
    """Split a command line as a shell does. On Windows a backslash is part of a path, and escapes nothing."""
    return shlex.split(text.replace("\\", "\\\\") if sys.platform == "win32" else text)


def command(is_cpp: bool = False) -> list[str]:
    variable, usual = ("CXX", ["c++", "g++", "clang++"]) if is_cpp else ("CC", ["cc", "gcc", "clang"])
    if chosen := split_words(os.environ.get(variable, "")):
        if not (found := shutil.which(chosen[0])):
            raise BenchbenchError(
                f"{variable} is '{chosen[0]}', which is no program. Correct it, or unset it."
            )
        return [os.path.abspath(found), *chosen[1:]]
    if found := next(filter(None, map(shutil.which, usual)), None):
        return [found]
    how = _HOW_TO_INSTALL.get(sys.platform, f"install {usual[1]}, as with 'apt install build-essential'")
    raise BenchbenchError(
        f"a native kernel needs a {'C++' if is_cpp else 'C'} compiler: {how}, or set {variable}."
    )


def _output(words: list[str], folder: str, environment: Mapping[str, str] | None = None) -> bytes:
    done = subprocess.run(words, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise ToolFailed(f"{os.path.basename(words[0])} failed:", done.stderr.decode(errors="replace"))
    return done.stdout


def versions() -> list[str]:
    """Return what the C compiler and the C++ compiler say of their versions, where they are there."""
    found = []
    for is_cpp in (False, True):
        with contextlib.suppress(BenchbenchError):
            found.append(_output([*command(is_cpp), "--version"], os.curdir).decode(errors="replace"))
    return found


def _traced_files(line: str, folder: str) -> list[str]:
    """Return the files that a line of the linker's trace names, as in `libk.a(k.o)` or `(libk.a)k.o`."""
    paths = (os.path.join(folder, name) for name in (line, *re.split(r" ?[()]", line)) if name)
    return list(filter(os.path.isfile, paths))


def _build(words: list[str], folder: str, library: Path, environment: Mapping[str, str]) -> list[str]:
    """Compile and link `library`, and return the files that the linker read."""
    with tempfile.TemporaryDirectory(prefix="benchbench-") as scratch:
        made, linked, messages = Path(scratch, f"library{_SUFFIX}"), [], []
        done = run_tool([*words, _TRACE, "-o", str(made)], folder, environment)
        for line in done.stdout.splitlines():
            linked += (traced := _traced_files(line, folder))
            if not traced and not re.fullmatch(
                r"\S+\.(o|obj|tbd|dylib)\)?", line
            ):  # such as a passing object file
                messages.append(line)
        if done.returncode:
            raise ToolFailed(f"{os.path.basename(words[0])} failed:", "\n".join(messages))
        for line in messages:
            log.warning("%s", line)
        if not made.exists():
            raise BenchbenchError("the compiler wrote no library. Remove the flag that stops it early.")
        try:
            writing.write(library, made.read_bytes())
        except OSError as error:
            raise BenchbenchError(
                f"the cache cannot be written ({reason_of(error)}). Make room, or set BENCHBENCH_CACHE."
            ) from None
    return list(dict.fromkeys(map(os.path.abspath, linked)))


def _values(flags: list[str], prefix: str) -> list[str]:
    """Return the values of a compiler flag, whether written as `-Lx` or as `-L x`."""
    pairs = zip(flags, [*flags[1:], ""], strict=False)
    return [flag.removeprefix(prefix) or following for flag, following in pairs if flag.startswith(prefix)]


def _library_choices(flags: list[str], folder: str, environment: Mapping[str, str]) -> list[str]:
    """List the files that each -l could mean, since a new one may come before the one that was linked."""
    places = [*_values(flags, "-L"), *environment.get("LIBRARY_PATH", "").split(os.pathsep)]
    names = [
        name
        for value in _values(flags, "-l")
        for name in ([value[1:]] if value.startswith(":") else [f"lib{value}.a", f"lib{value}{_SUFFIX}"])
    ]
    return list(
        filter(os.path.isfile, (os.path.join(folder, place, name) for place in places for name in names))
    )


def compile_kernel(source: str, flags: list[str], folder: str, environment: Mapping[str, str]) -> Compiled:
    """Compile a source file into a library in the cache. Paths in `flags` are relative to `folder`.

    The cached library is used again only if the preprocessed text is the same, as in ccache, and none of
    the files that the linker said it read has changed.
    """
    compiler = command(is_cpp=not source.endswith(".c"))
    # With no folder in the library, a copy of the source elsewhere is the same build.
    unplaced = [f"-ffile-prefix-map={place}=." for place in (folder, os.path.dirname(source))]
    found_later = [
        f"-Wl,-rpath,{os.path.abspath(os.path.join(folder, place))}" for place in _values(flags, "-L")
    ]
    words = [*compiler, *_USUAL, *(_ON_LINUX if sys.platform == "linux" else []), *unplaced]
    words += [source, *flags, *found_later, "-lm"]
    text = _output([*words, "-E", "-w"], folder, environment)
    names = [
        source,
        *map(os.fsdecode, _LINE_MARKER.findall(text)),
        *(flag.removeprefix("@") for flag in flags),
    ]
    compiled = _of_the_user(os.path.abspath(os.path.join(folder, name)) for name in names)
    key = hashlib.sha256(text + _output([*compiler, "--version"], folder))
    cpu = description.cpu_model({})  # -march=native means another thing on another CPU
    key.update(repr([words, cpu, _library_choices(flags, folder, environment)]).encode())
    for path in compiled:
        key.update(Path(path).read_bytes())
    list_of_linked = CacheFile(f"linked-{key.hexdigest()[:16]}.json", list[str])

    def library_of(linked: list[str]) -> Path:
        state = hashlib.sha256(key.digest() + repr([(path, signature(path)) for path in linked]).encode())
        return (
            compiled_models() / f"{COMPILED_KERNEL}{state.hexdigest()[:16]}-{Path(source).stem[:80]}{_SUFFIX}"
        )

    if not library_of(linked := list_of_linked.read()).exists():
        draft = compiled_models() / f"{COMPILED_KERNEL}draft-{os.getpid()}"
        linked = _build(words, folder, draft, environment)
        draft.replace(library_of(linked))
        list_of_linked.write(linked)
    return Compiled(library_of(linked), _of_the_user([*compiled, *linked]))


def _of_the_user(paths: Iterable[str]) -> list[str]:
    real = dict.fromkeys(map(os.path.realpath, paths))
    return [path for path in real if is_users(path) and not path.startswith("/usr/include/")]


def compile_helper(text: str, flags: Sequence[str] = ()) -> Path:
    """Compile C code of benchbench's own, such as a timing loop, which is no part of any build."""
    key = hashlib.sha256(f"{platform.machine()} {text}".encode()).hexdigest()[:32]
    library = compiled_models() / f"{CONVERTED}{key}{_SUFFIX}"
    if not library.exists():
        with tempfile.TemporaryDirectory(prefix="benchbench-") as folder:
            Path(folder, "loop.c").write_text(text)
            _build([*command(), "-O2", *_SHARED, "loop.c", *flags], folder, library, os.environ)
    return library
