"""Finds the expected outputs and compares a worker's with them, for `run` and `check` alike."""
