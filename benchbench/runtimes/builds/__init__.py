"""Builds: the code that a runtime loads, known by its content, kept in the cache, and run again."""
