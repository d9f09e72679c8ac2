"""The columns of a results file, each with its Arrow type. docs/results.md says what they mean."""

# The same on every row of one visit.
OF_VISIT = {
    **dict.fromkeys(("scenario", "case", "runtime", "status", "reason", "machine"), "string"),
    **dict.fromkeys(("process", "pass", "calls"), "int64"),
    **dict.fromkeys(("axis_values", "fingerprint", "build_hash", "earlier_build_of", "alone_of"), "string"),
    **dict.fromkeys(("thread_count", "caller_count", "cpu_count"), "int64"),
    **dict.fromkeys(("runtime_settings", "variant", "made_up_inputs", "denormals_in", "row_flags"), "string"),
    "times_collect": "bool",
    **dict.fromkeys(("checked_against", "disputed_by"), "string"),
    **dict.fromkeys(("max_error", "relative_error", "cosine"), "double"),
    **dict.fromkeys(("load_s", "first_call_s", "settle_s", "visit_s", "calling_s"), "double"),
    **dict.fromkeys(("calls_per_s", "busy_cpus", "call_cpu_s", "idle_cpu_s", "cpu_wait_share"), "double"),
    **dict.fromkeys(("memory_bytes", "memory_growth_bytes", "working_set_bytes"), "int64"),
    **dict.fromkeys(("work_elements", "work_bytes", "work_flops"), "int64"),
    **dict.fromkeys(("roof_bytes_per_s", "roof_flops_per_s"), "double"),
    "node_profile": "string",
}

# Null on the one row of a visit that has no sample.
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
