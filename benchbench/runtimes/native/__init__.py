"""A C or C++ function as a runtime: its library, its declaration, and the loop that calls it."""
