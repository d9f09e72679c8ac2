"""Defines the exit statuses of every command. A command's `Conclusion` chooses among 0, 1 and 3."""

SUCCESS = 0
NEGATIVE_VERDICT = 1
BAD_INPUT = 2
INCOMPLETE = 3
INTERRUPTED = 130
