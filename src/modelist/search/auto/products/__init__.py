"""Sums of products of atoms, sampled by Markov chains."""
