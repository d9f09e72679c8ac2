"""Turns a runtime spec into a paused process that can load a case."""
