"""A gesture decoder that does not flicker."""
