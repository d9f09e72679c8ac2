"""Searches for the best runtime, options, threads and callers."""
