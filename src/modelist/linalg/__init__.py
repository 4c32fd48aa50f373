"""Factorisations that several searches use. They know arrays, and nothing of tables."""
