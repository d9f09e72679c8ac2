"""Reads a model that the user wrote or exported, without its weights."""

from .source import Source, from_file, from_text, parse_text

__all__ = ["Source", "from_file", "from_text", "parse_text"]
