"""Lays out documents and tables, for a terminal or as Markdown."""
