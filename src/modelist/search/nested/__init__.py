"""Lists in which each model adds one term to the model before it."""
