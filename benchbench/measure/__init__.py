"""Measuring: worker processes, their placement, the checks of their outputs, and the schedule."""
