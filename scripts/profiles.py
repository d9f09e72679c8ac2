"""How true the code profiles are, and what they cost.

    python scripts/profiles.py    # about two minutes. It installs four releases of onnxruntime

For the releases it prints each sentence above the hottest loop, as benchbench and as objdump read it.
"""

import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path

import benchbench
from benchbench.common import units
from benchbench.reporting.reports import profiles
from benchbench.reporting.tables.document import Table

EXAMPLES = Path(__file__).resolve().parent.parent / "docs" / "examples"
# Two functions with the same loop, of which one gets three quarters of the elements.
KERNEL = """
#include <math.h>
#include <stddef.h>

#define PART(name) __attribute__((noipa, aligned(64))) void name(const float *x, float *y, size_t n) { \\
    for (size_t i = 0; i < n; i++) y[i] = sqrtf(x[i] * x[i]); }
PART(three_quarters)
PART(one_quarter)

void split(const float *x, float *y, size_t n, int threads) {
    #pragma omp parallel for num_threads(threads)
    for (int part = 0; part < threads; part++) {
        size_t share = n / threads, at = part * share, most = share / 4 * 3;
        three_quarters(x + at, y + at, most);
        one_quarter(x + at + most, y + at + most, share - most);
    }
}

void plain(const float *x, float *y, size_t n) {
    for (size_t i = 0; i < n; i++) y[i] = fabsf(x[i]);
}
"""
SCENARIO = 'model.op = "Abs"\ninputs.X = { dtype = "float32", shape = ["$size"] }\naxes.size = [65536]'
SPLIT = "k.c,function=split,arguments=X Y X.size threads,flags=-fopenmp"
WIDTHS = {"scalar": "-O2 -fno-tree-vectorize", "128": "-O3", "256": "-O3 -mavx2"}
RELEASES = {"lrn": ("1.20.1", "1.21.0"), "gemm_float16": ("1.28.0", "1.29.0")}
TRIES = 5


def split_rows() -> list[list[str]]:
    rows = []
    for threads, size in itertools.product((1, 2), (1 << 16, 1 << 20)):
        shares = []
        for _ in range(TRIES):
            (row,) = benchbench.run(
                "k.toml",
                runtimes=SPLIT,
                threads=threads,
                select={"size": size},
                profile=True,
                repeat=1,
                plots=False,
            ).estimates
            assert row.source.code_profile
            shares.append(
                {function["name"]: function["share"] for function in row.source.code_profile["functions"]}
            )
        for name in ("three_quarters", "one_quarter"):
            rows.append(
                [
                    f"{name}, {threads} thread(s), {units.seconds(row.median_s or 0)} a call",
                    ", ".join(f"{of_run[name]:.1%}" for of_run in shares),
                ]
            )
    return rows


def width_rows() -> list[list[str]]:
    rows = []
    for width, flags in WIDTHS.items():
        spec = f"k.c,function=plain,flags={flags}"
        runs = [
            benchbench.run("k.toml", runtimes=spec, profile=True, repeat=1, plots=False) for _ in range(TRIES)
        ]
        found = [profile for run in runs if (profile := run.estimates[0].source.code_profile)]
        rows.append(
            [
                f"built with {flags}: {width}",
                ", ".join(f"{profile['widths'][width]:.0%}" for profile in found),
            ]
        )
    return rows


def cost_rows() -> list[list[str]]:
    """Runs with a profile and without one take turns."""
    added, ratios = [], []
    for _ in range(TRIES):
        walls, times = [], []
        for profile in (False, True):
            start = time.perf_counter()
            results = benchbench.run(
                "k.toml", runtimes="onnxruntime", profile=profile, repeat=40, plots=False
            )
            walls.append(time.perf_counter() - start)
            times.append(results.estimates[0].median_s or 0)
        added.append(f"{walls[1] - walls[0]:.2f} s")
        ratios.append(f"{times[1] / times[0]:.3f}")
    return [
        ["wall time that a profile adds", ", ".join(added)],
        ["the time with it, over without", ", ".join(ratios)],
    ]


def show_releases(name: str, versions: tuple[str, str]) -> None:
    runtimes = [f"{version}=onnxruntime=={version}" for version in versions]
    results = benchbench.run(EXAMPLES / f"{name}.toml", runtimes=runtimes, profile=True, plots=False)
    (why,) = next(profiles.case_profiles(results.estimates)).whys
    print(f"\n{name}", *why.sentences(), *why.details(), why.listing(), sep="\n")
    loop = why.sides[1].code["loop"]
    (folder,) = {
        environment.folder
        for environment in benchbench.cache().environments
        if environment.version == versions[1]
    }
    library = next(folder.rglob(loop["library"].replace(".so", "*.so")))
    ends = [
        f"--start-address={loop['lines'][0]['address']}",
        f"--stop-address={loop['lines'][-1]['address']}",
    ]
    text = subprocess.check_output(
        ["objdump", "-d", "-Mintel", "--no-show-raw-insn", *ends, library], text=True
    )
    print(*(line.partition("<")[0] for line in text.splitlines()[7:]), sep="\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("k.c").write_text(KERNEL)
        Path("k.toml").write_text(SCENARIO)
        print(Table(["", "in each try"], [*split_rows(), *width_rows(), *cost_rows()]).markdown())
        for name, versions in RELEASES.items():
            show_releases(name, versions)


if __name__ == "__main__":
    main()
