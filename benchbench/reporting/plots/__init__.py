"""Figures. `drawings` gives them by name, ready to be drawn one at a time."""
