"""Races earlier builds against later ones, for `--against`, `--rerun`, `bisect` and `history`."""
