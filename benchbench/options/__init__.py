"""Declares the options of the commands. Each is declared once, as a field of a dataclass with a `Flag`.

The keyword of the Python function, the command's flag and its help all follow from that declaration. Nothing
heavy is imported here, since `--help` needs this package.
"""
