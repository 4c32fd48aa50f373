"""A model's score from its size and fit, and priors over models."""
