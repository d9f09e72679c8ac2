"""The schedule: which process is awake when, for how long, and when to stop."""
