"""Passes, rounds and turns; warm-up, waiting and stopping."""
