"""Deals with the operating system: CPUs, placement, containers, and the lock."""
