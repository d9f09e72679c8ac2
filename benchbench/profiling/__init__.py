"""Finds where a runtime's machine code spends its time, by stopping its worker now and then."""
