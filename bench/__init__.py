"""Benchmarks: `python -m bench [pattern]`."""
