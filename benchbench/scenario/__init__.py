"""Reads a TOML file into a validated Scenario, and expands that into its Cases."""
