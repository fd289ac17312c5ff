"""Fitting a model to a new session."""
