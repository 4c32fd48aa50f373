"""Score every model, in a tree of rotations or one by one, and keep the best and a sample."""
