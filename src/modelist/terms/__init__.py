"""Atoms, which are functions of one column, and the terms that are built from them."""
