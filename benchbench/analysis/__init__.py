"""Turns a results file into estimates, verdicts, gates and a history."""
