"""A results file in; estimates, verdicts, gates and history out."""
