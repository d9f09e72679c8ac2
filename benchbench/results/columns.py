"""The columns of a results file, each with its Arrow type. docs/results.md says what they mean."""

from typing import NamedTuple


class Column(NamedTuple):
    attribute: str  # of a ProcessRun
    type: str
    is_json: bool = False


# The same on every row of one process.
OF_PROCESS = {
    "scenario": Column("scenario", "string"),
    "case": Column("case", "string"),
    "runtime": Column("runtime", "string"),
    "status": Column("status", "string"),
    "reason": Column("reason", "string"),
    "machine": Column("machine", "string"),
    "process": Column("process", "int64"),
    "pass": Column("pass_", "int64"),
    "axis_values": Column("axes", "string", is_json=True),
    "row_flags": Column("flags", "string"),
    "thread_count": Column("setup.threads", "int64"),
    "caller_count": Column("setup.callers", "int64"),
    "cpu_count": Column("setup.cpus", "int64"),
    "runtime_settings": Column("setup.settings", "string", is_json=True),
    "build_hash": Column("setup.build", "string"),
    "earlier_build_of": Column("setup.earlier_build_of", "string"),
    "alone_of": Column("setup.alone_of", "string"),
    "fingerprint": Column("work.fingerprint", "string"),
    "text_fingerprint": Column("work.text_fingerprint", "string"),
    "variant": Column("work.variant", "string"),
    "variant_changes": Column("work.variant_changes", "string"),
    "made_up_inputs": Column("work.made_up", "string", is_json=True),
    "denormals_in": Column("work.denormals_in", "string"),
    "work_rows": Column("work.rows", "int64"),
    "work_elements": Column("work.elements", "int64"),
    "work_bytes": Column("work.bytes", "int64"),
    "work_flops": Column("work.flops", "int64"),
    "working_set_bytes": Column("work.working_set_bytes", "int64"),
    "roof_bytes_per_s": Column("work.roof_bytes_per_s", "double"),
    "roof_flops_per_s": Column("work.roof_flops_per_s", "double"),
    "checked_against": Column("check.against", "string"),
    "disputed_by": Column("check.disputed_by", "string"),
    "max_error": Column("check.max_error", "double"),
    "max_ulp": Column("check.max_ulp", "double"),
    "out_of_range": Column("check.out_of_range", "int64"),
    "relative_error": Column("check.relative_error", "double"),
    "cosine": Column("check.cosine", "double"),
    "label_agreement": Column("check.label_agreement", "double"),
    "load_s": Column("load.seconds", "double"),
    "first_call_s": Column("load.first_call_s", "double"),
    "memory_bytes": Column("load.memory_bytes", "int64"),
    "calls": Column("timing.calls", "int64"),
    "settle_s": Column("timing.warm_up_s", "double"),
    "times_collect": Column("timing.includes_collect", "bool"),
    "visit_s": Column("timing.wall_s", "double"),
    "calling_s": Column("timing.calling_s", "double"),
    "calls_per_s": Column("usage.calls_per_s", "double"),
    "busy_cpus": Column("usage.busy_cpus", "double"),
    "call_cpu_s": Column("usage.call_cpu_s", "double"),
    "idle_cpu_s": Column("usage.idle_cpu_s", "double"),
    "cpu_wait_share": Column("usage.cpu_wait_share", "double"),
    "memory_growth_bytes": Column("usage.memory_growth_bytes", "int64"),
    "node_profile": Column("profile", "string", is_json=True),
    "code_profile": Column("code_profile", "string", is_json=True),
}

# Null on the one row of a process run that has no sample.
OF_SAMPLE = {
    "round": "int64",
    **dict.fromkeys(
        ("seconds", "clock_before", "contention_before", "clock_after", "contention_after"), "double"
    ),
}

# No axis may have these names. The list cannot grow, since that would refuse scenarios that once ran.
RESERVED = frozenset(OF_SAMPLE).union(
    ("scenario", "case", "runtime", "status", "reason", "machine", "process", "pass", "calls", "axis_values"),
    ("fingerprint", "thread_count", "runtime_settings", "checked_against", "max_error", "load_s", "visit_s"),
    ("first_call_s", "memory_bytes", "work_elements", "work_bytes", "work_flops", "working_set_bytes"),
    ("roof_bytes_per_s", "roof_flops_per_s", "node_profile"),
)
