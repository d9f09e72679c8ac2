"""What is found by many runs."""
