"""All that is known of earlier formats. A file of any of them is read into today's records."""

from .columns import OF_VISIT
from .records import Footer, Visit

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
    7: ("call_cpu_s", "cpu_wait_share", "denormals_in"),
}


def visit_columns(version: int) -> list[str]:
    """Those that a file of that format has. It may have an axis with the name of a later one."""
    later = {name for since, names in _ADDED.items() if since > version for name in names}
    return [name for name in OF_VISIT if name not in later]


def footer(read: Footer) -> Footer:
    return read.model_copy(update={"warmed_up": False}) if read.format_version == 1 else read


def complete(visit: Visit, version: int) -> None:
    """Fill in what follows from the columns that it has."""
    if version < 5:
        visit.cpu_count = visit.thread_count
    if version < 7 and visit.busy_cpus and len(visit.samples):
        period_s = 1 / visit.calls_per_s if visit.calls_per_s else float(visit.samples["seconds"].mean())
        visit.call_cpu_s = visit.busy_cpus * period_s
