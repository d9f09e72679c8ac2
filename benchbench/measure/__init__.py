"""The schedule, its effort, and the control."""
