"""Puts figures, failures and findings into words."""
