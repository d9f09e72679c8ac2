"""Has the report of each command that is not a package of its own."""
