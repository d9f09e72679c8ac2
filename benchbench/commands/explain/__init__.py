"""Traces a difference between two runtimes to the nodes that cause it."""
