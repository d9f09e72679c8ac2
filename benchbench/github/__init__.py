"""Holds the logic of action.yml: a pull request against its merge base, and one comment on it."""
