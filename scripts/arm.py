"""Run benchbench on 64-bit Arm under emulation, with a NEON kernel. The times mean nothing.

    apt install qemu-user-static gcc-aarch64-linux-gnu
    python scripts/arm.py FOLDER    # about fifteen minutes, on Debian

FOLDER gets Debian's Python for Arm and the wheels of benchbench's dependencies, which later calls use again.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import uv

from benchbench.runtimes.index import uv_environment

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ["python3-minimal", "libpython3-stdlib", "libstdc++6", "libgomp1"]
CPU = "neoverse-n1"  # It has NEON and dot products, and no SVE.
# qemu shows the host's own file, which crashes onnxruntime, unless the emulated system has one.
CPU_INFO = """processor\t: {}
Features\t: fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm asimddp
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x3
CPU part\t: 0xd0c
CPU revision\t: 1

"""
KERNEL = ["--runtime", "onnxruntime", "--runtime", "neon=abs_neon.c"]
SVE_KERNEL = """#include <arm_sve.h>
void abs_sve(const float *x, float *y, unsigned long size) {
    for (unsigned long i = 0; i < size; i += svcntw()) {
        svbool_t lanes = svwhilelt_b32(i, size);
        svst1(lanes, y + i, svabs_x(lanes, svld1(lanes, x + i)));
    }
}
"""
# Each command, with what its output must say. All must exit with 0.
COMMANDS = [
    (["check", "abs", "--quick", *KERNEL, "--select", "dtype=float32"], "Every output is right"),
    (["check", "my_abs.toml", *KERNEL, "--runtime", "sve.c,flags=-march=armv8-a+sve"], "it uses SVE"),
    (
        [
            "check",
            "packed.toml",
            "--runtime",
            "packed.c,setup=pack,setup.arguments=B 384 1536,function=multiply,arguments=state A Y 1",
        ],
        "Every output is right",
    ),
    (["run", "abs", "--quick", "-r", "3"], "numpy"),
    (["run", "abs", "--quick", "-r", "3", *KERNEL, "--threads", "1", "--no-plots"], "neon"),
]


def unpack_python(system: Path) -> None:
    """Unpack Debian's packages for Arm into `system`. apt keeps its state
    beside it, so this needs no root.
    """
    state = system.with_name("apt")
    for folder in ("lists/partial", "archives/partial"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    settings = {"APT::Architecture": "arm64", "APT::Architectures": "arm64", "Debug::NoLocking": "true"}
    settings |= {
        "Dir::State": str(state),
        "Dir::Cache": str(state),
        "Dir::State::status": str(state / "status"),
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run(
        [*apt, "install", "--download-only", "--no-install-recommends", "-y", *PACKAGES], check=True
    )
    for package in (state / "archives").glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, system], check=True)


def emulated_python(folder: Path) -> Path:
    """Return a script that stands for Arm's Python, and that calls itself
    `sys.executable` for the workers.
    """
    system, packages, script = folder / "system", folder / "packages", folder / "system/usr/bin/emulated"
    if not system.exists():
        unpack_python(system)
    (system / "proc").mkdir(exist_ok=True)
    (system / "proc/cpuinfo").write_text("".join(map(CPU_INFO.format, range(os.cpu_count() or 1))))
    python = (system / "usr/bin/python3").resolve()
    if not packages.exists():
        target = [
            "--python-platform",
            "aarch64-manylinux_2_34",
            "--python-version",
            python.name.removeprefix("python"),
        ]
        install = ["pip", "install", "-q", "--target", packages, *target, "--only-binary", ":all:"]
        subprocess.run(
            [uv.find_uv_bin(), *map(str, install), "-r", ROOT / "pyproject.toml"],
            check=True,
            env=uv_environment(),
        )
    words = ["qemu-aarch64-static", "-cpu", CPU, "-L", system, "-0", script, python]
    search_path = shlex.quote(f"{ROOT}:{packages}")
    script.write_text(f'#!/bin/sh\nPYTHONPATH={search_path} exec {shlex.join(map(str, words))} "$@"\n')
    script.chmod(0o755)
    return script


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    python, work = emulated_python(folder), folder / "work"
    shutil.copytree(ROOT / "docs/examples", work, dirs_exist_ok=True)
    (work / "sve.c").write_text(SVE_KERNEL)
    environment = os.environ | {"CC": "aarch64-linux-gnu-gcc", "BENCHBENCH_CACHE": str(folder / "cache")}
    failures = 0
    for words, expected in COMMANDS:
        command = [str(python), "-m", "benchbench", *words]
        done = subprocess.run(command, cwd=work, env=environment, stdout=subprocess.PIPE, text=True)
        print(f"$ benchbench {shlex.join(words)}\n{done.stdout}[exit status {done.returncode}]\n", flush=True)
        failures += bool(done.returncode) or expected not in " ".join(done.stdout.split())
    sys.exit(f"{failures} of {len(COMMANDS)} commands failed." if failures else 0)


if __name__ == "__main__":
    main()
