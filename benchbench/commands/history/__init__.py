"""Measures a range of commits, and finds the steps in its times."""
