"""The ways to find a list of models."""
