"""From a TOML file to a validated Scenario, and from that to its Cases."""
