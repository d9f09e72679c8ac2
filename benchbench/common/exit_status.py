"""The exit statuses of every command. A command's `Conclusion` chooses among the first, second and fourth."""

SUCCESS = 0
NEGATIVE_VERDICT = 1
BAD_INPUT = 2
INCOMPLETE = 3
INTERRUPTED = 130
