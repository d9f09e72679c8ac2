"""Computes statistics from arrays. It knows none of benchbench's records. See docs/method.md."""
