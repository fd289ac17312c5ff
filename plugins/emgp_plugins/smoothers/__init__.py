"""Stages that calm a stream of probabilities."""
