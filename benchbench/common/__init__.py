"""Holds what several packages share: words, units, errors, and the rules for writing and sharing files."""
