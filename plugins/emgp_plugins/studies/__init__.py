"""The analyses of the three papers."""
