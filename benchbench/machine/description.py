"""Describes the machine. Results are meant to be shared, so it names no host, user or folder."""

import hashlib
import os
import platform
from collections import defaultdict

import numpy as np
import psutil
import pyperf

from ..common import sharing
from ..results.metadata import MachineRecord
from . import system
from .placement import Placement

_FROM_PYPERF = ("cpu_count", "cpu_config", "platform", "aslr", "load_avg_1min")
# The only environment variables that are recorded: those known to change a runtime's speed.
RECORDED = (
    *("OMP_DYNAMIC", "OMP_PLACES", "OMP_PROC_BIND", "OMP_SCHEDULE", "OMP_WAIT_POLICY", "OMP_THREAD_LIMIT"),
    *("GOMP_CPU_AFFINITY", "GOMP_SPINCOUNT", "KMP_AFFINITY", "KMP_BLOCKTIME", "MKL_DYNAMIC"),
    *("MKL_ENABLE_INSTRUCTIONS", "OPENBLAS_CORETYPE", "ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"),
    *("NPY_DISABLE_CPU_FEATURES", "NUMPY_MADVISE_HUGEPAGE", "MALLOC_ARENA_MAX", "MALLOC_MMAP_THRESHOLD_"),
    *("MALLOC_TRIM_THRESHOLD_", "GLIBC_TUNABLES", "PYTHONMALLOC", "LD_PRELOAD", "LD_LIBRARY_PATH"),
)


def cpu_model(facts: dict[str, object]) -> str:
    """Name the CPU, with its family and model, since virtual machines give several generations one name.

    An Arm CPU has no name, only the numbers of its maker and its cores.
    """
    names = (facts.get("cpu_model_name"), system.brand(), platform.processor(), platform.machine())
    name = str(next(filter(None, names), ""))
    info = defaultdict(list)
    for line in system.read(system.CPU_INFO).splitlines():
        key, _, value = line.partition(":")
        info[key.strip()].append(value.strip())
    if "CPU part" in info:
        parts = "+".join(sorted(set(info["CPU part"])))
        return f"{platform.machine()} (implementer {info['CPU implementer'][0]}, part {parts})"
    if "cpu family" in info:
        return f"{name} (family {info['cpu family'][0]}, model {''.join(info['model'][:1])})"
    return name


def describe(placement: Placement) -> tuple[str, MachineRecord]:
    """Return the machine's key and its record. BENCHBENCH_HOST gives it a name."""
    facts = pyperf.Run([1.0], collect_metadata=True).get_metadata()
    cpu, name = cpu_model(facts), os.environ.get("BENCHBENCH_HOST")
    host = name or platform.node()
    key = hashlib.sha256(f"{host} {cpu}".encode(errors="replace")).hexdigest()[:8]
    details = {field: facts[field] for field in _FROM_PYPERF if field in facts} | {
        "cores": placement.cores,
        "cpus_allowed": placement.limit,
        "cpu_quota": system.cpu_quota(),
        "pinned": placement.pinned,
        "memory_bytes": psutil.virtual_memory().total,
    }
    return key, MachineRecord(
        name=name or key,
        cpu=cpu,
        python=platform.python_version(),
        numpy=np.__version__,
        details={field: value for field, value in details.items() if value is not None},
        environment={name: sharing.variable(os.environ[name]) for name in RECORDED if name in os.environ},
    )
