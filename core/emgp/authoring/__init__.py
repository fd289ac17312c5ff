"""For plugin authors: a new package to start from, and the checks that a plugin must pass."""
