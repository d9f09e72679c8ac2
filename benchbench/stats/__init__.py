"""Estimates, speedups, verdicts and gates: pure functions of a recording. See docs/method.md."""
