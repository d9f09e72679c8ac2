"""Makes a runtime of a C or C++ function, from its library, its declaration, and a loop that calls it."""
