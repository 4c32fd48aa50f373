"""Gaussian processes in a learnt metric, cut down to some centres."""
