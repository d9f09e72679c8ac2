"""Expected outputs and their comparison with a worker's, for `run` and `check` alike."""
