"""Lists what benchbench refuses before it allocates anything. docs/scenarios.md states the same figures."""

SCENARIO_BYTES = 1 << 20
NESTING = 24
CASES = 20_000
RANK = 32
ROTATE = 10_000
FOREST_NODES = 20_000_000
FOREST_DEPTH = 64
MODEL_BYTES = 2**31 - 1  # protobuf's own limit, for a model that benchbench builds
THREADS = 4096
CALLERS = 256
