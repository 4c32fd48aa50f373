"""Figures of the studies, drawn from their tables."""
