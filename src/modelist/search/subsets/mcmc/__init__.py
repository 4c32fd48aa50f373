"""Sample the models by Markov chains: on a sweep tableau, or by fitting each in full."""
