"""Hand-written loops over each runtime, and the work that they are raced on."""
