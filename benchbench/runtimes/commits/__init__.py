"""Finds, checks out and builds the code of a runtime at other commits."""
