"""Expected outputs, and what a worker's outputs were checked against."""
