"""The operating system: CPUs, placement, containers, and the lock."""
