"""Reads a results file of any earlier format into today's records. No other module knows those formats."""

from typing import Any

from .columns import OF_PROCESS
from .metadata import FORMAT_VERSION, Metadata
from .process_run import ProcessRun

# The columns that each format added, of those that are still there.
_ADDED = {
    2: ("settle_s", "calling_s"),
    3: ("build_hash", "earlier_build_of"),
    4: ("relative_error", "cosine", "disputed_by", "variant", "made_up_inputs", "row_flags", "times_collect"),
    5: (
        "caller_count",
        "cpu_count",
        "calls_per_s",
        "busy_cpus",
        "idle_cpu_s",
        "alone_of",
        "memory_growth_bytes",
    ),
    7: ("call_cpu_s", "cpu_wait_share", "denormals_in", "code_profile", "label_agreement", "work_rows"),
    8: (
        *("text_fingerprint", "variant_changes", "max_ulp", "out_of_range", "wrong_rows", "cold_cache_bytes"),
        *("layer_count", "layer_tally"),
    ),
}


def process_columns(version: int) -> list[str]:
    """Return the per-process columns that a file of that format has.

    Such a file may have an axis named like a later column.
    """
    later = {name for since, names in _ADDED.items() if since > version for name in names}
    return [name for name in OF_PROCESS if name not in later]


def metadata(read: Metadata) -> Metadata:
    return read.model_copy(update={"warmed_up": False}) if read.format_version == 1 else read


def complete(process_run: ProcessRun, version: int) -> None:
    """Fill in what follows from the columns that it has."""
    if version < 5:
        process_run.setup.cpus = process_run.setup.threads
    if version < 7 and process_run.usage.busy_cpus and len(process_run.samples):
        period_s = (
            1 / process_run.usage.calls_per_s
            if process_run.usage.calls_per_s
            else float(process_run.samples["seconds"].mean())
        )
        process_run.usage.call_cpu_s = process_run.usage.busy_cpus * period_s


def may_have_other_columns(read: Metadata) -> bool:
    """Tell whether a file may hold columns that today's records have no place for."""
    return read.format_version != FORMAT_VERSION and not read.journal


def kept_build(fields: Any) -> Any:
    """Rename the fields of a kept build's record. Version 0.1 called its runtime a contender."""
    return {"runtime" if name == "contender" else name: value for name, value in dict(fields).items()}
