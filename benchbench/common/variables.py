"""Finds the environment variables among a runtime's options."""

from collections.abc import Mapping

PREFIX = "env."  # starts the name of an option that sets one


def set_by(options: Mapping[str, str]) -> dict[str, str]:
    """Return the environment variables that a runtime's options set."""
    return {name.removeprefix(PREFIX): text for name, text in options.items() if name.startswith(PREFIX)}
