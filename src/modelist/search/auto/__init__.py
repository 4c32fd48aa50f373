"""The default search: lists of several kinds, blended by their errors on held-out rows."""
