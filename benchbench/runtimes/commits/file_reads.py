"""Finds out which files a build command reads, whichever compilers and linkers it starts.

On Linux a small library is preloaded into each of its processes. That notes the program, and each file that
is opened for reading. Elsewhere, or without a C compiler, nothing is noted.
"""

import contextlib
import os
import shutil
import sys
from pathlib import Path

from ...common.errors import BenchbenchError
from ...common.text import joined
from ..native import compiler

_LOG = "BENCHBENCH_READS"
_SOURCE = r"""
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void note_target(const char *link) {
    char path[4097];
    const char *log = getenv("BENCHBENCH_READS");
    ssize_t length = log ? readlink(link, path, sizeof path - 1) : -1;
    if (length <= 0) return;
    path[length] = 0;
    int file = syscall(SYS_openat, AT_FDCWD, log, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0) return;
    syscall(SYS_write, file, path, length + 1);
    syscall(SYS_close, file);
}

static int noted(int file, int flags) {
    if (file < 0 || (flags & O_ACCMODE) != O_RDONLY) return file;
    int error = errno;
    char link[40];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    note_target(link);
    errno = error;
    return file;
}

__attribute__((constructor)) static void note_program(void) { note_target("/proc/self/exe"); }

#define LIST(...) __VA_ARGS__
#define OPEN(name, parameters, arguments) \
    int name(LIST parameters, int flags, ...) { \
        va_list rest; \
        va_start(rest, flags); \
        int mode = va_arg(rest, int); \
        va_end(rest); \
        int (*real)(LIST parameters, int, ...) = dlsym(RTLD_NEXT, #name); \
        return noted(real(LIST arguments, flags, mode), flags); \
    }
#define FOPEN(name) \
    FILE *name(const char *path, const char *mode) { \
        FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, #name); \
        FILE *file = real(path, mode); \
        if (file && mode[0] == 'r') noted(fileno(file), O_RDONLY); \
        return file; \
    }
OPEN(open, (const char *path), (path))
OPEN(open64, (const char *path), (path))
OPEN(__open_2, (const char *path), (path))
OPEN(__open64_2, (const char *path), (path))
OPEN(openat, (int folder, const char *path), (folder, path))
OPEN(openat64, (int folder, const char *path), (folder, path))
FOPEN(fopen)
FOPEN(fopen64)
"""


class FileReads:
    """Collects the reads of the commands that are run with its `variables`. `scratch` is an empty folder."""

    def __init__(self, scratch: Path) -> None:
        self._log, self.variables = scratch / "reads", dict[str, str]()
        self._log.touch()
        if sys.platform == "linux":
            with contextlib.suppress(BenchbenchError):
                # It is copied because LD_PRELOAD cannot hold a space, which the cache's path may have.
                library = shutil.copy(compiler.compile_helper(_SOURCE, ["-ldl"]), scratch / "reads.so")
                preloaded = joined(":", os.environ.get("LD_PRELOAD"), str(library))
                self.variables = {"LD_PRELOAD": preloaded, _LOG: str(self._log)}

    def paths(self) -> list[str]:
        """Return the real path of each file that was read and is still there."""
        noted = dict.fromkeys(os.fsdecode(self._log.read_bytes()).split("\0"))
        return [path for path in noted if not path.startswith(("/proc/", "/sys/")) and os.path.isfile(path)]
