"""Plumbing that every layer shares: errors, array types, compilation, threads and files."""
