"""Estimates, speedups, verdicts and gates: pure functions of a recording. docs/method.md gives the reasons."""
