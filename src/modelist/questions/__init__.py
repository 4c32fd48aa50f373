"""What a model says: contrasts, sensitivity, the best settings, the next runs, its equation."""
