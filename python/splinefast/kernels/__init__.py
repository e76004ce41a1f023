"""The public array functions, which need only NumPy."""
