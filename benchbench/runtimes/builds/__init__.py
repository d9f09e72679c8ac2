"""Identifies the code that a runtime loads by its content, keeps it in the cache, and runs it again."""
