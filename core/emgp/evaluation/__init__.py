"""Splitting data, fitting on one side and scoring on the other."""
