"""The code of a runtime at other commits: finding them, checking them out, and building them."""
