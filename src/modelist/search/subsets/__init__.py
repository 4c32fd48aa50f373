"""Average over subsets of candidates: all of them, a sample of them, or a given list."""
