"""Fit each model of a list: by least squares, or from there on by maximum likelihood."""
