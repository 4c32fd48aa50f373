"""Thin scikit-learn classes over the searches."""
