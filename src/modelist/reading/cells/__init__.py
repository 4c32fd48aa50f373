"""Decide what each column holds, and read its cells as that."""
