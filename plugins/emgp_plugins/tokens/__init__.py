"""SPAR, codebooks and the recipes that send tokens."""
