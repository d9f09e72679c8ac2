"""The columns of a results file, each with its Arrow type. docs/results.md says what they mean."""

import itertools
import operator

# The same on every row of one visit.
_SINCE_1 = {
    "scenario": "string",
    "case": "string",
    "runtime": "string",
    "status": "string",
    "reason": "string",
    "machine": "string",
    "process": "int64",
    "pass": "int64",
    "calls": "int64",
    "axis_values": "string",
    "fingerprint": "string",
    "thread_count": "int64",
    "runtime_settings": "string",
    "checked_against": "string",
    "max_error": "double",
    "load_s": "double",
    "first_call_s": "double",
    "memory_bytes": "int64",
    "visit_s": "double",
    "work_elements": "int64",
    "work_bytes": "int64",
    "work_flops": "int64",
    "working_set_bytes": "int64",
    "roof_bytes_per_s": "double",
    "roof_flops_per_s": "double",
    "node_profile": "string",
}

# The columns of a visit that later formats added.
_SINCE_2 = {
    "settle_s": "double",
    "settled": "bool",
    "woken_s": "double",
    "calling_s": "double",
    "copy_s": "double",
    "run_deviation": "double",
}

_SINCE_3 = {
    "build_hash": "string",
    "earlier_build_of": "string",
}

_SINCE_4 = {
    "relative_error": "double",
    "cosine": "double",
    "disputed_by": "string",
    "variant": "string",
    "made_up_inputs": "string",
    "row_flags": "string",
    "times_collect": "bool",
}

_SINCE_5 = {
    "caller_count": "int64",
    "cpu_count": "int64",
    "calls_per_s": "double",
    "busy_cpus": "double",
    "idle_cpu_s": "double",
    "alone_of": "string",
    "memory_growth_bytes": "int64",
}

_SINCE_6 = {
    "cache_s": "double",
    "free_cache_s": "double",
}

_SINCE_7 = {
    "call_cpu_s": "double",
    "denormals_in": "string",
}

# Null on the one row of a visit that has no sample.
OF_EVERY_SAMPLE = {
    "round": "int64",
    "seconds": "double",
    "clock_before": "double",
    "contention_before": "double",
    "clock_after": "double",
    "contention_after": "double",
}
OF_SAMPLE = OF_EVERY_SAMPLE | {"handover_s": "double"}  # null too where it was not read. Format 1 lacks it

_ADDED = (_SINCE_1, _SINCE_2, _SINCE_3, _SINCE_4, _SINCE_5, _SINCE_6, _SINCE_7)
OF_VISIT_IN = dict(enumerate(itertools.accumulate(_ADDED, operator.or_), start=1))  # by format version
OF_VISIT = OF_VISIT_IN[len(_ADDED)]
OF_SAMPLE_IN = dict.fromkeys(OF_VISIT_IN, OF_SAMPLE) | {1: OF_EVERY_SAMPLE}

# No axis may have these names. The list cannot grow, since that would refuse scenarios that once ran.
RESERVED = frozenset(_SINCE_1 | OF_EVERY_SAMPLE)
