"""Benchmarks of modelist beside its peers."""
