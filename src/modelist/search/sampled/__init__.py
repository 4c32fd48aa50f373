"""A list of posterior draws, each a sum of products of atoms."""
