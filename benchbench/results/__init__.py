"""Defines the results format, which is all that measuring and reporting share."""
