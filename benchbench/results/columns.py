"""Lists the columns of a results file, each with its Arrow type. docs/results.md says what they mean."""

from typing import NamedTuple


class FileColumn(NamedTuple):
    attribute: str  # of a ProcessRun
    type: str
    is_json: bool = False


# The same on every row of one process.
OF_PROCESS = {
    "scenario": FileColumn("scenario", "string"),
    "case": FileColumn("case", "string"),
    "runtime": FileColumn("runtime", "string"),
    "status": FileColumn("status", "string"),
    "reason": FileColumn("reason", "string"),
    "machine": FileColumn("machine", "string"),
    "process": FileColumn("process", "int64"),
    "pass": FileColumn("pass_", "int64"),
    "axis_values": FileColumn("axes", "string", is_json=True),
    "row_flags": FileColumn("flags", "string"),
    "thread_count": FileColumn("setup.threads", "int64"),
    "caller_count": FileColumn("setup.callers", "int64"),
    "cpu_count": FileColumn("setup.cpus", "int64"),
    "runtime_settings": FileColumn("setup.settings", "string", is_json=True),
    "build_hash": FileColumn("setup.build", "string"),
    "earlier_build_of": FileColumn("setup.earlier_build_of", "string"),
    "alone_of": FileColumn("setup.alone_of", "string"),
    "cold_cache_bytes": FileColumn("setup.cold_cache_bytes", "int64"),
    "fingerprint": FileColumn("work.fingerprint", "string"),
    "text_fingerprint": FileColumn("work.text_fingerprint", "string"),
    "variant": FileColumn("work.variant", "string"),
    "variant_changes": FileColumn("work.variant_changes", "string"),
    "made_up_inputs": FileColumn("work.made_up", "string", is_json=True),
    "layer_count": FileColumn("work.layer_count", "int64"),
    "layer_tally": FileColumn("work.layer_tally", "string", is_json=True),
    "denormals_in": FileColumn("work.denormals_in", "string"),
    "work_rows": FileColumn("work.rows", "int64"),
    "work_elements": FileColumn("work.elements", "int64"),
    "work_bytes": FileColumn("work.bytes", "int64"),
    "work_flops": FileColumn("work.flops", "int64"),
    "working_set_bytes": FileColumn("work.working_set_bytes", "int64"),
    "roof_bytes_per_s": FileColumn("work.roof_bytes_per_s", "double"),
    "roof_flops_per_s": FileColumn("work.roof_flops_per_s", "double"),
    "checked_against": FileColumn("check.against", "string"),
    "disputed_by": FileColumn("check.disputed_by", "string"),
    "max_error": FileColumn("check.max_error", "double"),
    "max_ulp": FileColumn("check.max_ulp", "double"),
    "out_of_range": FileColumn("check.out_of_range", "int64"),
    "wrong_rows": FileColumn("check.wrong_rows", "string", is_json=True),
    "relative_error": FileColumn("check.relative_error", "double"),
    "cosine": FileColumn("check.cosine", "double"),
    "label_agreement": FileColumn("check.label_agreement", "double"),
    "load_s": FileColumn("load.seconds", "double"),
    "first_call_s": FileColumn("load.first_call_s", "double"),
    "memory_bytes": FileColumn("load.memory_bytes", "int64"),
    "calls": FileColumn("timing.calls", "int64"),
    "settle_s": FileColumn("timing.warm_up_s", "double"),
    "times_collect": FileColumn("timing.includes_collect", "bool"),
    "visit_s": FileColumn("timing.wall_s", "double"),
    "calling_s": FileColumn("timing.calling_s", "double"),
    "calls_per_s": FileColumn("usage.calls_per_s", "double"),
    "busy_cpus": FileColumn("usage.busy_cpus", "double"),
    "call_cpu_s": FileColumn("usage.call_cpu_s", "double"),
    "idle_cpu_s": FileColumn("usage.idle_cpu_s", "double"),
    "cpu_wait_share": FileColumn("usage.cpu_wait_share", "double"),
    "memory_growth_bytes": FileColumn("usage.memory_growth_bytes", "int64"),
    "node_profile": FileColumn("profile", "string", is_json=True),
    "code_profile": FileColumn("code_profile", "string", is_json=True),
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
