"""Has the Python function of each command, and the object that it returns."""
