import pytest
from synthetic import calm

from benchbench.results.metadata import Claim

T = 1e-5


@pytest.mark.parametrize(
    ("mine", "claim", "verdict", "statuses"),
    [
        (T / 2, {}, "passed", (0, 0)),
        (T * 2, {}, "failed", (1, 1)),
        (T, {}, "undecided", (0, 3)),
        ("unavailable", {}, "skipped", (0, 3)),
        (T * 2, {"where": {"size": [9]}}, "skipped", (0, 3)),
        (T / 2, {"kind": "median_speedup", "limit": 1.5}, "passed", (0, 0)),
        (T / 2, {"kind": "median_speedup", "limit": 3}, "failed", (1, 1)),
        (T, {"kind": "max_p95", "limit": 2 * T}, "passed", (0, 0)),
        (T, {"kind": "max_p95", "limit": T / 2}, "failed", (1, 1)),
    ],
)
def test_gates(mine, claim, verdict, statuses):
    gate = Claim(**({"runtime": "mine", "where": {}, "kind": "min_speedup", "limit": 1} | claim))
    settings = {"latency": gate.kind == "max_p95"}
    results = calm({"base": T, "mine": mine}, gates=[gate], settings=settings, rounds=60, seed=1)
    assert [g.verdict for g in results.gates] == [verdict]
    assert (results.exit_status(), results.exit_status(strict=True)) == statuses
