"""Bayesian linear models: their posterior, and the short formulas."""
