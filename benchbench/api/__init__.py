"""The public functions, a file for each command, and the objects that they return."""
